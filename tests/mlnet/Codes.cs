using Microsoft.ML;
using Microsoft.ML.OnnxRuntime;
using Microsoft.ML.OnnxRuntime.Tensors;
using Order = Microsoft.ML.Transforms.ValueToKeyMappingEstimator.KeyOrdinality;

// Our encoders beside ML.NET's own transforms.
static class Codes
{
    // As in write_models.cpp.
    static readonly string[] Words = ["zebra", "café", "😀", "Apple", "café", "apple"];

    static IDataView Rows(Trial trial, IEnumerable<string> texts) => trial.Context.Data.LoadFromEnumerable(texts.Select(text => new Row { Text = text }));

    static string Run<T>(Trial trial, string model, string[] texts, params int[] shape)
    {
        using var session = new InferenceSession(trial.PathOf(model));
        using var outputs = session.Run([NamedOnnxValue.CreateFromTensor(session.InputNames[0], new DenseTensor<string>(texts, shape))]);
        return string.Join(" ", outputs[0].AsEnumerable<T>());
    }

    public static void CheckOrdinal(Trial trial)
    {
        string[] asked = [.. Words, "cafe", ""];
        foreach (var (model, order) in new[] { ("first_seen.onnx", Order.ByOccurrence), ("sorted.onnx", Order.ByValue) })
        {
            var keys = trial.Context.Transforms.Conversion.MapValueToKey("Key", "Text", keyOrdinality: order).Fit(Rows(trial, Words));
            Trial.Same(model, Trial.Values(keys.Transform(Rows(trial, asked)), "Key"), Run<long>(trial, model, asked, asked.Length).Split(' '));
        }
    }

    public static void CheckCharacters(Trial trial)
    {
        string[] texts = ["plain", "café 日本", "e\u0301", "", "a😀b"];
        IDataView rows = Rows(trial, texts);
        var tokenizer = trial.Context.Transforms.Text.TokenizeIntoCharactersAsKeys("Codes", "Text").Fit(rows);
        string[] own = Trial.Values(tokenizer.Transform(rows), "Codes");
        using (FileStream file = File.Create(trial.PathOf("their_tokenizer.onnx"))) trial.Context.Model.ConvertToOnnx(tokenizer, rows, file);
        string[] ours = [.. texts.Select(text => Run<ushort>(trial, "tokenizer.onnx", [text], 1, 1))];
        Trial.Same("beside its export", Trial.Values(trial.Apply("their_tokenizer.onnx", rows), "Codes"), ours);
        Trial.Same("beside its transform", own[..^1], ours[..^1]);
        // The transform counts UTF-16 units, and ONNX Runtime's Tokenizer whole characters.
        Trial.Same("an emoji", ["2 97 55357 56832 98 3", "2 97 65535 98 3"], [own[^1], ours[^1]]);
        string[] units = [.. "\u0002café 日本\u0003".Select(unit => unit.ToString())];
        Trial.Same("the encoder", [own[1]], [Run<ushort>(trial, "character_encoder.onnx", units, units.Length)]);
    }
}
