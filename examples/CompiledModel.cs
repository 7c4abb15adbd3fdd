// Scores one row at a time with liblabelfuse_c. The project needs <AllowUnsafeBlocks>true</AllowUnsafeBlocks>.
//
//     using var model = new CompiledModel("returns.onnx", "Probability");
//     int colour = model.Input("Colour"), price = model.Input("Price");
//     float probability = model.Set(colour, "grün").Set(price, 0.5f).Predict()[0];

using System;
using System.Runtime.InteropServices;
using System.Text;

// Like a PredictionEngine, an instance is for one thread at a time.
public sealed unsafe class CompiledModel : IDisposable
{
    const string Library = "labelfuse_c";
    const int FloatType = 1, TextType = 8;

    readonly Handle model;
    readonly nint[] inputs, outputs;  // a null input is left out, and a null output is not wanted
    readonly Port[] ports;
    readonly byte[]?[] buffers;
    readonly float[] scores;

    // `output` names a column of floats, such as Score or Probability.
    public CompiledModel(string path, string output)
    {
        Error error;
        fixed (byte* name = Encoding.UTF8.GetBytes(output + '\0'))
        {
            byte* kept = name;
            model = labelfuse_open_with_options(path, new Options(Outputs: (nint)(&kept), OutputCount: 1), out error);
        }
        if (model.IsInvalid) throw new ArgumentException(error.ToString());
        inputs = new nint[labelfuse_input_count(model)];
        buffers = new byte[inputs.Length][];
        ports = new Port[inputs.Length];
        for (int input = 0; input < ports.Length; ++input) ports[input] = *labelfuse_input(model, input);
        int at = labelfuse_find_output(model, output);
        if (at < 0 || labelfuse_output(model, at)->Type != FloatType) throw new ArgumentException($"{output} is not a column of floats");
        scores = GC.AllocateArray<float>((int)labelfuse_output(model, at)->Width, pinned: true);
        outputs = new nint[labelfuse_output_count(model)];
        outputs[at] = Marshal.UnsafeAddrOfPinnedArrayElement(scores, 0);
    }

    public int Input(string name) => labelfuse_find_input(model, name) is >= 0 and int at ? at : throw new ArgumentException($"the model has no input named {name}");

    // A value stays until it is set again. Null text and NaN are missing.
    public CompiledModel Set(int input, float number) => Set(input, new ReadOnlySpan<float>(in number));

    public CompiledModel Set(int input, ReadOnlySpan<float> numbers)
    {
        MemoryMarshal.AsBytes(numbers).CopyTo(Room(input, FloatType, numbers.Length, numbers.Length * sizeof(float)));
        return this;
    }

    public CompiledModel Set(int input, string? text)
    {
        Span<byte> room = Room(input, TextType, 1, sizeof(Text) + Encoding.UTF8.GetMaxByteCount(text?.Length ?? 0));
        *(Text*)inputs[input] = text is null ? default : new(inputs[input] + sizeof(Text), Encoding.UTF8.GetBytes(text, room[sizeof(Text)..]));
        return this;
    }

    // The next call overwrites the result. Throws if the model refuses the row.
    [System.Runtime.CompilerServices.SkipLocalsInit]
    public ReadOnlySpan<float> Predict() => labelfuse_run(model, 1, inputs, outputs, null, out Error error) == 0 ? scores : throw new ArgumentException(error.ToString());

    public void Dispose() => model.Dispose();

    Span<byte> Room(int input, int type, int width, int bytes)
    {
        if (ports[input].Type != type || ports[input].Width != width) throw new ArgumentException($"input {input} has another type or width");
        if (buffers[input] is { } kept && kept.Length >= bytes) return kept;
        byte[] made = buffers[input] = GC.AllocateArray<byte>(2 * bytes, pinned: true);
        inputs[input] = Marshal.UnsafeAddrOfPinnedArrayElement(made, 0);
        return made;
    }

    // From labelfuse/c.h.
    record struct Text(nint Data, nint Size);
    record struct Port(nint Name, nint Width, int Type);
    record struct Options(nint Outputs, nint OutputCount, nint Missing = 0, nint MissingCount = 0, uint Threads = 0);
    struct Error
    {
        public int Code;
        fixed byte message[512];
        public override string ToString() { fixed (byte* text = message) return Marshal.PtrToStringUTF8((nint)text)!; }
    }
    sealed class Handle() : Microsoft.Win32.SafeHandles.SafeHandleZeroOrMinusOneIsInvalid(true)
    {
        protected override bool ReleaseHandle() { labelfuse_close(handle); return true; }
    }
    [DllImport(Library)] static extern Handle labelfuse_open_with_options([MarshalAs(UnmanagedType.LPUTF8Str)] string path, in Options options, out Error error);
    [DllImport(Library)] static extern void labelfuse_close(nint model);
    [DllImport(Library)] static extern nint labelfuse_input_count(Handle model);
    [DllImport(Library)] static extern nint labelfuse_output_count(Handle model);
    [DllImport(Library)] static extern Port* labelfuse_input(Handle model, nint at);
    [DllImport(Library)] static extern Port* labelfuse_output(Handle model, nint at);
    [DllImport(Library)] static extern int labelfuse_find_input(Handle model, [MarshalAs(UnmanagedType.LPUTF8Str)] string name);
    [DllImport(Library)] static extern int labelfuse_find_output(Handle model, [MarshalAs(UnmanagedType.LPUTF8Str)] string name);
    [DllImport(Library)] static extern int labelfuse_run(Handle model, nint rows, nint[] inputs, nint[] outputs, byte* refused, out Error error);
}
