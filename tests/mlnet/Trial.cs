using System.Diagnostics;
using System.Globalization;
using Microsoft.ML;
using Microsoft.ML.Data;

// What every check needs: the command, ML.NET's view of a model, and a count of failures.
sealed class Trial(MLContext context, string command, string folder)
{
    public MLContext Context => context;
    public string Folder => folder;
    public int Failures { get; private set; }

    public void Run(string name, Action check)
    {
        try
        {
            check();
            Console.WriteLine($"ok {name}");
        }
        catch (Exception problem)
        {
            ++Failures;
            Console.WriteLine($"FAILED {name}: {problem.Message} {problem.InnerException?.Message}");
        }
    }

    public static void Same<T>(string what, IEnumerable<T> expected, IEnumerable<T> actual)
    {
        if (expected.SequenceEqual(actual)) return;
        throw new InvalidOperationException($"{what}: [{string.Join("|", expected.Take(8))}] became [{string.Join("|", actual.Take(8))}]");
    }

    public string PathOf(string name) => Path.Combine(folder, name);

    public string Labelfuse(params string[] arguments)
    {
        using var process = Process.Start(new ProcessStartInfo(command, arguments)
        {
            WorkingDirectory = folder,
            RedirectStandardOutput = true,
            RedirectStandardError = true,
        })!;
        Task<string> errors = process.StandardError.ReadToEndAsync();
        string output = process.StandardOutput.ReadToEnd();
        process.WaitForExit();
        if (process.ExitCode != 0) throw new InvalidOperationException(errors.Result);
        return output;
    }

    public IDataView Apply(string model, IDataView rows) => context.Transforms.ApplyOnnxModel(PathOf(model)).Fit(rows).Transform(rows);

    // Each row of a column as text, in which floats keep every bit.
    public static string[] Values(IDataView rows, string column) =>
        [.. rows.Preview(100).RowView.Select(row => Text(row.Values.Last(each => each.Key == column).Value))];

    static string Text(object value) => value.GetType().Name.StartsWith("VBuffer", StringComparison.Ordinal)
        ? string.Join(" ", ((System.Collections.IEnumerable)value.GetType().GetMethod("DenseValues")!.Invoke(value, null)!).Cast<object>().Select(Text))
        : Convert.ToString(value, CultureInfo.InvariantCulture)!;

    public static string[] SlotNames(DataViewSchema.Column column)
    {
        VBuffer<ReadOnlyMemory<char>> names = default;
        if (column.HasSlotNames()) column.GetSlotNames(ref names);
        return [.. names.DenseValues().Select(name => name.ToString())];
    }
}
