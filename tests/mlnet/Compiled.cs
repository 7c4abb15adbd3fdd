using System.Diagnostics;
using Microsoft.ML;
using Microsoft.ML.OnnxRuntime;

// examples/CompiledModel.cs on exports as ML.NET writes them, beside ML.NET itself.
static class Compiled
{
    sealed class Scored
    {
        public float Score { get; set; }
    }

    public static IEnumerable<Pipeline> All(MLContext context)
    {
        var steps = context.Transforms;
        var features = steps.Concatenate("Features", "Colours", "Shops", "Price");
        var oneHot = steps.Categorical.OneHotEncoding([new("Colours", "Colour"), new("Shops", "Shop")]).Append(features);
        var hashed = steps.Categorical.OneHotHashEncoding([new("Colours", "Colour"), new("Shops", "Shop")]).Append(features);
        var trainers = context.BinaryClassification.Trainers;
        yield return new("compiled_linear", oneHot.Append(trainers.LbfgsLogisticRegression("Returned")));
        yield return new("compiled_fast_tree", oneHot.Append(trainers.FastTree("Returned")));
        yield return new("compiled_hash_linear", hashed.Append(trainers.LbfgsLogisticRegression("Returned")));
    }

    // Each colour has scores of its own, so a wrong hash of one shows.
    static readonly string[] Colours = ["red", "grün", "", "日本", "café 😀", "white"];

    static Row[] Rows(int count, bool withUnknown) => [.. Pipelines.Rows(count, withUnknown).Select((row, at) =>
    {
        int colour = at % Colours.Length;
        row.Colour = withUnknown && at % 7 == 0 ? "jamais vu é" : Colours[colour];
        row.Returned = colour + row.Days > 7;
        return row;
    })];

    static PredictionEngine<Row, Scored> Export(Trial trial, Pipeline pipeline, string path)
    {
        IDataView training = trial.Context.Data.LoadFromEnumerable(Rows(3000, withUnknown: false));
        ITransformer trained = pipeline.Steps.Fit(training);
        using (FileStream file = File.Create(path)) trial.Context.Model.ConvertToOnnx(trained, training, file);
        return trial.Context.Model.CreatePredictionEngine<Row, Scored>(trained);
    }

    static Func<Row, float> Scorer(CompiledModel model)
    {
        int colour = model.Input("Colour"), shop = model.Input("Shop"), price = model.Input("Price");
        return row => model.Set(colour, row.Colour).Set(shop, row.Shop).Set(price, row.Price).Predict()[0];
    }

    public static void Check(Trial trial, Pipeline pipeline)
    {
        string path = trial.PathOf($"{pipeline.Name}.onnx");
        using var engine = Export(trial, pipeline, path);
        using var model = new CompiledModel(path, "Score");
        Func<Row, float> score = Scorer(model);
        Row[] rows = Rows(500, withUnknown: true);
        Trial.Same("whether the scores vary", [true], [rows.Select(score).Distinct().Count() > Colours.Length]);
        foreach (Row row in rows)
        {
            float own = engine.Predict(row).Score, ours = score(row);
            if (!(Math.Abs(own - ours) <= 1e-5 * Math.Max(1, Math.Abs(own)))) Trial.Same($"{row.Colour}, {row.Shop}", [own], [ours]);
        }
    }

    // Each side starts from a Row and ends with its Score. The runtime's model is trimmed and optimised first.
    public static void Race(Trial trial, Pipeline pipeline)
    {
        string path = trial.PathOf($"{pipeline.Name}.onnx"), trimmed = trial.PathOf("trimmed.onnx");
        using var engine = Export(trial, pipeline, path);
        using var model = new CompiledModel(path, "Score");
        trial.Labelfuse("select", path, "-o", trimmed, "--keep", "Score");
        trial.Labelfuse("optimize", trimmed, "-o", trimmed);
        using var options = new SessionOptions { IntraOpNumThreads = 1 };
        using var session = new InferenceSession(trimmed, options);
        using var run = new RunOptions();
        float[] price = [0], result = [0];
        OrtValue Text() => OrtValue.CreateTensorWithEmptyStrings(OrtAllocator.DefaultInstance, [1, 1]);
        string[] names = ["Colour", "Shop", "Price"];
        OrtValue[] inputs = [Text(), Text(), OrtValue.CreateTensorValueFromMemory(price, [1, 1])];
        OrtValue[] outputs = [OrtValue.CreateTensorValueFromMemory(result, [1, 1])];
        var scored = new Scored();
        Func<Row, float>[] sides =
        [
            Scorer(model),
            row => { engine.Predict(row, ref scored); return scored.Score; },
            row =>
            {
                inputs[0].StringTensorSetElementAt(row.Colour.AsSpan(), 0);
                inputs[1].StringTensorSetElementAt(row.Shop.AsSpan(), 0);
                price[0] = row.Price;
                session.Run(run, names, inputs, session.OutputNames, outputs);
                return result[0];
            },
        ];
        Row[] rows = Rows(500, withUnknown: true);
        double[] best = [.. sides.Select(_ => double.MaxValue)];
        for (var clock = Stopwatch.StartNew(); clock.Elapsed.TotalSeconds < 4;)
        {
            for (int side = 0; side < sides.Length; ++side)
            {
                long start = Stopwatch.GetTimestamp();
                foreach (Row row in rows) sides[side](row);
                best[side] = Math.Min(best[side], Stopwatch.GetElapsedTime(start).TotalMicroseconds / rows.Length);
            }
        }
        Console.WriteLine($"µs a row: labelfuse {best[0]:F3}, PredictionEngine {best[1]:F3}, ONNX Runtime {best[2]:F3}; {Math.Min(best[1], best[2]) / best[0]:F1} times the faster");
    }
}
