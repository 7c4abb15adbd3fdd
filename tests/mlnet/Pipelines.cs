using Microsoft.ML;
using Microsoft.ML.Data;
using Kind = Microsoft.ML.Transforms.OneHotEncodingEstimator.OutputKind;

sealed class Row
{
    public string Colour { get; set; } = "";
    public string Shop { get; set; } = "";
    public string Text { get; set; } = "";
    public float Price { get; set; }
    public bool Returned { get; set; }
    public string Grade { get; set; } = "";
    public float Days { get; set; }
}

// Outputs are the columns that a user would keep. The last is the one that gets slot names.
sealed record Pipeline(string Name, IEstimator<ITransformer> Steps, params string[] Outputs);

// Pipelines with default settings, and made-up rows for them.
static class Pipelines
{
    public static readonly string[] Labels = ["Returned", "Grade", "Days"];

    public static IEnumerable<Row> Rows(int count, bool withUnknown)
    {
        string[] colours = withUnknown ? ["red", "grün", "blue", "white", "never seen", ""] : ["red", "grün", "blue", "white"];
        string[] words = ["good", "bad", "late", "café", "fine"];
        var random = new Random(count);
        return [.. Enumerable.Range(0, count).Select(_ =>
        {
            int colour = random.Next(colours.Length);
            int shop = random.Next(withUnknown ? 1200 : 1000);
            float price = random.NextSingle();
            float days = colour + (shop % 7) + price;
            return new Row
            {
                Colour = colours[colour], Shop = $"shop {shop}", Price = price, Days = days, Returned = days > 5,
                Text = $"{words[colour % 5]} {words[random.Next(5)]} parcel", Grade = "ABC"[(int)days % 3].ToString(),
            };
        })];
    }

    public static IEnumerable<Pipeline> All(MLContext context)
    {
        var steps = context.Transforms;
        IEstimator<ITransformer> Features(string column) => steps.Categorical.OneHotEncoding("Hot", column).Append(steps.Concatenate("Features", "Hot", "Price"));
        IEstimator<ITransformer> Hashed(string column) => steps.Categorical.OneHotHashEncoding("Hot", column).Append(steps.Concatenate("Features", "Hot", "Price"));
        IEstimator<ITransformer> Classes(IEstimator<ITransformer> trainer) =>
            steps.Conversion.MapValueToKey("Label", "Grade").Append(Features("Colour")).Append(trainer).Append(steps.Conversion.MapKeyToValue("PredictedLabel"));

        yield return new("keys", steps.Conversion.MapValueToKey("Key", "Colour").Append(steps.Conversion.MapKeyToValue("Back", "Key")), "Back", "Key");
        yield return new("map_value", steps.Conversion.MapValue("Rate", new Dictionary<string, float> { ["red"] = 0.5f, ["grün"] = 2 }, "Colour"), "Rate");
        // ML.NET cannot export the kind Binary.
        foreach (Kind kind in new[] { Kind.Indicator, Kind.Bag, Kind.Key })
        {
            yield return new($"one_hot_{kind}".ToLowerInvariant(), steps.Categorical.OneHotEncoding("Hot", "Colour", kind), "Hot");
        }
        yield return new("characters", steps.Text.TokenizeIntoCharactersAsKeys("Characters", "Text"), "Characters");
        // Nor the removal of diacritics, which FeaturizeText does by default.
        yield return new("text", steps.Text.FeaturizeText("Features", new() { KeepDiacritics = true }, "Text").Append(context.BinaryClassification.Trainers.LbfgsLogisticRegression("Returned")), "PredictedLabel", "Score");
        yield return new("binary_linear", Features("Colour").Append(context.BinaryClassification.Trainers.LbfgsLogisticRegression("Returned")), "PredictedLabel", "Probability", "Score");
        yield return new("binary_fast_tree", Features("Shop").Append(context.BinaryClassification.Trainers.FastTree("Returned")), "PredictedLabel", "Probability", "Score");
        yield return new("hash_linear", Hashed("Shop").Append(context.BinaryClassification.Trainers.LbfgsLogisticRegression("Returned")), "PredictedLabel", "Probability", "Score");
        yield return new("hash_fast_tree", Hashed("Shop").Append(context.BinaryClassification.Trainers.FastTree("Returned")), "PredictedLabel", "Probability", "Score");
        yield return new("classes_linear", Classes(context.MulticlassClassification.Trainers.LbfgsMaximumEntropy()), "PredictedLabel", "Score");
        yield return new("classes_lightgbm", Classes(context.MulticlassClassification.Trainers.LightGbm()), "PredictedLabel", "Score");
        yield return new("regression_linear", Features("Shop").Append(context.Regression.Trainers.LbfgsPoissonRegression("Days")), "Score");
        yield return new("regression_fast_tree", Features("Shop").Append(context.Regression.Trainers.FastTree("Days")), "Score");
    }
}
