// usage: MlNetTests LABELFUSE FOLDER [C_LIBRARY [--race]]
// FOLDER holds what write_models wrote, and gets the exports. --race only times the C library.

using System.Runtime.InteropServices;
using Microsoft.ML;

var trial = new Trial(new MLContext(seed: 1), args[0], args[1]);
if (args.Length > 2)
{
    NativeLibrary.SetDllImportResolver(typeof(CompiledModel).Assembly, (_, _, _) => NativeLibrary.Load(args[2]));
    bool races = args is [.., "--race"];
    Action<Trial, Pipeline> check = races ? Compiled.Race : Compiled.Check;
    foreach (Pipeline pipeline in Compiled.All(trial.Context))
    {
        trial.Run(pipeline.Name, () => check(trial, pipeline));
    }
    if (races) return trial.Failures == 0 ? 0 : 1;
}
foreach (Pipeline pipeline in Pipelines.All(trial.Context))
{
    trial.Run(pipeline.Name, () => Exports.Check(trial, pipeline));
}
trial.Run("slots of a fixed matrix", () => Exports.CheckMatrixSlots(trial));
trial.Run("numeric classes", () => Exports.CheckNumericClasses(trial));
trial.Run("ordinal codes", () => Codes.CheckOrdinal(trial));
trial.Run("character codes", () => Codes.CheckCharacters(trial));
foreach (string inputs in Directory.GetFiles(trial.Folder, "*.inputs.onnx").Order())
{
    trial.Run(Path.GetFileName(inputs), () => Runtime.Compare(trial, inputs));
}
return trial.Failures == 0 ? 0 : 1;
