using Microsoft.ML.OnnxRuntime;
using Microsoft.ML.OnnxRuntime.Tensors;

// Models before and after `optimize`, in the ONNX Runtime that ML.NET's users get.
static class Runtime
{
    // The outputs of the model `inputs` are the inputs of the one beside it.
    public static void Compare(Trial trial, string inputs)
    {
        string before = inputs.Replace(".inputs.", ".before.");
        string after = inputs.Replace(".inputs.", ".after.");
        trial.Labelfuse("optimize", before, "-o", after);
        using var source = new InferenceSession(inputs);
        using var values = source.Run(new RunOptions(), new Dictionary<string, OrtValue>(), source.OutputNames);
        var feed = source.OutputNames.Zip(values).ToDictionary();
        foreach (var level in new[] { GraphOptimizationLevel.ORT_DISABLE_ALL, GraphOptimizationLevel.ORT_ENABLE_ALL })
        {
            Trial.Same(level.ToString(), Answers(before, level, feed), Answers(after, level, feed));
        }
    }

    static string[] Answers(string model, GraphOptimizationLevel level, Dictionary<string, OrtValue> feed)
    {
        using var options = new SessionOptions { GraphOptimizationLevel = level, IntraOpNumThreads = 1, LogSeverityLevel = OrtLoggingLevel.ORT_LOGGING_LEVEL_FATAL };
        using var session = new InferenceSession(model, options);
        using var outputs = session.Run(new RunOptions(), feed, session.OutputNames);
        return [.. outputs.Select(Text)];
    }

    static string Text(OrtValue value)
    {
        if (!value.IsTensor)
        {
            return string.Join(",", Enumerable.Range(0, value.GetValueCount()).Select(at => Text(value.GetValue(at, OrtAllocator.DefaultInstance))));
        }
        var tensor = value.GetTensorTypeAndShape();
        return string.Join("x", tensor.Shape) + ":" + (tensor.ElementDataType == TensorElementType.String ? string.Join("|", value.GetStringTensorAsArray()) : Convert.ToHexString(value.GetTensorMutableRawData()));
    }
}
