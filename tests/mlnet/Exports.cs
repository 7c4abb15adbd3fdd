using Microsoft.ML;
using Microsoft.ML.Data;

// An export goes through each command, and back into ML.NET.
static class Exports
{
    public static void Check(Trial trial, Pipeline pipeline)
    {
        MLContext context = trial.Context;
        IDataView training = context.Data.LoadFromEnumerable(Pipelines.Rows(12000, withUnknown: false));
        IDataView labelled = context.Data.LoadFromEnumerable(Pipelines.Rows(60, withUnknown: true));
        IDataView unlabelled = context.Transforms.DropColumns(Pipelines.Labels).Fit(labelled).Transform(labelled);
        string original = $"{pipeline.Name}.onnx";
        string selected = Path.Combine("selected", $"mlnet_{original}");
        string edited = $"{pipeline.Name}.edited.onnx";
        ITransformer trained = pipeline.Steps.Fit(training);
        using (FileStream file = File.Create(trial.PathOf(original))) context.Model.ConvertToOnnx(trained, training, file);
        IDataView before = trial.Apply(original, labelled);
        // ML.NET takes the suffix off some names itself.
        string Exported(string column) => before.Schema.GetColumnOrNull(column + ".output") is null ? column : column + ".output";

        Directory.CreateDirectory(trial.PathOf("selected"));
        trial.Labelfuse(["select", original, "-o", selected, "--keep", .. pipeline.Outputs]);
        trial.Labelfuse("rename", selected, "-o", edited, "--restore");
        trial.Labelfuse("optimize", edited, "-o", edited);
        IDataView after = trial.Apply(edited, unlabelled);
        Trial.Same("the new columns", pipeline.Outputs.Order(), after.Schema.Skip(unlabelled.Schema.Count).Select(column => column.Name).Order());
        foreach (string column in pipeline.Outputs)
        {
            Trial.Same(column, Trial.Values(before, Exported(column)), Trial.Values(after, column));
            Trial.Same($"{column}'s slot names", Trial.SlotNames(before.Schema[Exported(column)]), Trial.SlotNames(after.Schema[column]));
        }
        if (pipeline.Name.StartsWith("classes", StringComparison.Ordinal))
        {
            Trial.Same("the classes", ["A", "B", "C"], Trial.SlotNames(after.Schema["Score"]).Order());
        }

        string last = pipeline.Outputs[^1];
        var type = (VectorDataViewType)after.Schema[last].Type;
        if (type.IsKnownSize)
        {
            string[] names = [.. Enumerable.Range(0, type.Size).Select(at => $"é {at}")];
            File.WriteAllLines(trial.PathOf("names.txt"), names);
            trial.Labelfuse("annotate", edited, "-o", edited, "--column", last, "--names", "names.txt");
            Trial.Same("new slot names", names, Trial.SlotNames(trial.Apply(edited, unlabelled).Schema[last]));
        }

        // Codes count from 0, as in NimbusML. Scores only become wider.
        bool isCode = type.ItemType != NumberDataViewType.Single;
        trial.Labelfuse(["recode", edited, "-o", edited, "--column", last, .. isCode ? new[] { "--add", "-1", "--type", "int32", "--unchecked" } : ["--type", "double"]]);
        IEnumerable<float> Numbers(IDataView rows) => Trial.Values(rows, last).SelectMany(row => row.Split(' ')).Select(item => float.Parse(item, System.Globalization.CultureInfo.InvariantCulture));
        Trial.Same("recoded", Numbers(after).Select(number => isCode ? number - 1 : number), Numbers(trial.Apply(edited, unlabelled)));
    }

    // Score has no slot names then, so the recipe's last line finds the classes from PredictedLabel.
    public static void CheckNumericClasses(Trial trial)
    {
        var steps = trial.Context.Transforms;
        var trainers = trial.Context.MulticlassClassification.Trainers;
        string[] classes = ["20", "3", "7"];
        IDataView rows = trial.Context.Data.LoadFromEnumerable(Enumerable.Range(0, 300).Select(at => new Row { Grade = classes[at % 3], Price = at % 3 }));
        foreach (DataKind kind in new[] { DataKind.Single, DataKind.Int32, DataKind.Double })
        {
            foreach (var trainer in new IEstimator<ITransformer>[] { trainers.LbfgsMaximumEntropy(), trainers.LightGbm(numberOfIterations: 2) })
            {
                ITransformer trained = steps.Conversion.ConvertType("Class", "Grade", kind).Append(steps.Conversion.MapValueToKey("Label", "Class"))
                    .Append(steps.Concatenate("Features", "Price")).Append(trainer).Append(steps.Conversion.MapKeyToValue("PredictedLabel")).Fit(rows);
                using (FileStream file = File.Create(trial.PathOf("numeric.onnx"))) trial.Context.Model.ConvertToOnnx(trained, rows, file);
                trial.Labelfuse("select", "numeric.onnx", "-o", "numeric.edited.onnx", "--keep", "PredictedLabel", "Score");
                trial.Labelfuse("rename", "numeric.edited.onnx", "-o", "numeric.edited.onnx", "--restore");
                trial.Labelfuse("optimize", "numeric.edited.onnx", "-o", "numeric.edited.onnx");
                foreach (string model in new[] { "numeric.onnx", "numeric.edited.onnx" })
                {
                    Trial.Same($"{kind} classes", [.. classes, ""], trial.Labelfuse("annotations", model, "--column", "Score").Split('\n'));
                }
            }
        }
    }

    // ML.NET counts every element of a fixed shape as a slot.
    public static void CheckMatrixSlots(Trial trial)
    {
        string[] names = ["a", "b", "c", "d", "e", "f"];
        IDataView rows = trial.Context.Data.LoadFromEnumerable(Pipelines.Rows(1, withUnknown: false));
        Trial.Same("the slots", [6], [((VectorDataViewType)trial.Apply("matrix.onnx", rows).Schema["Matrix"].Type).Size]);
        File.WriteAllLines(trial.PathOf("names.txt"), names);
        trial.Labelfuse("annotate", "matrix.onnx", "-o", "named.onnx", "--column", "Matrix", "--names", "names.txt");
        Trial.Same("their names", names, Trial.SlotNames(trial.Apply("named.onnx", rows).Schema["Matrix"]));
    }
}
