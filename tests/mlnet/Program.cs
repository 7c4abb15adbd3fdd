// usage: MlNetTests LABELFUSE FOLDER
// FOLDER holds what write_models wrote, and gets the exports.

using Microsoft.ML;

var trial = new Trial(new MLContext(seed: 1), args[0], args[1]);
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
