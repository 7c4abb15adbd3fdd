#ifndef LABELFUSE_C_H
#define LABELFUSE_C_H

/* Scores an ONNX model from C99, or from any language that can call C. Link with -llabelfuse_c.
 *
 * Many threads may use one model at once. Text is UTF-8. Every `error` may be null; otherwise a
 * call sets its `code`, to 0 on success. No call keeps a pointer that it was given. */

/* NOLINTBEGIN: this is C */
#include <stddef.h>

#if defined(_WIN32) && defined(LABELFUSE_C_BUILDING)
#define LABELFUSE_C_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define LABELFUSE_C_API __attribute__((visibility("default")))
#else
#define LABELFUSE_C_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

#ifndef LABELFUSE_TEXT_DEFINED /* the headers of `compile --c-header` have it too */
#define LABELFUSE_TEXT_DEFINED
/* `size` bytes, with no need of a zero after them. A null `data` is missing. */
typedef struct {
  const char* data;
  size_t size;
} labelfuse_text;
#endif

/* The codes of errors. */
enum {
  LABELFUSE_OK = 0,
  LABELFUSE_INVALID_ARGUMENT = 1, /* also a row that the model refuses */
  LABELFUSE_REPEATED_KEY = 2,
  LABELFUSE_INVALID_MODEL = 3,
  LABELFUSE_UNSUPPORTED = 4,
  LABELFUSE_NOT_FOUND = 5,
  LABELFUSE_LIMIT_EXCEEDED = 6,
  LABELFUSE_IO_ERROR = 7,
  LABELFUSE_OUT_OF_MEMORY = 100,
  LABELFUSE_OTHER_ERROR = 101
};

typedef struct {
  int code;
  char message[512]; /* ends in a zero, and is safe to print */
} labelfuse_error;

/* The types of items, numbered as in ONNX. */
enum {
  LABELFUSE_TYPE_FLOAT = 1,
  LABELFUSE_TYPE_UINT8 = 2,
  LABELFUSE_TYPE_INT8 = 3,
  LABELFUSE_TYPE_UINT16 = 4,
  LABELFUSE_TYPE_INT16 = 5,
  LABELFUSE_TYPE_INT32 = 6,
  LABELFUSE_TYPE_INT64 = 7,
  LABELFUSE_TYPE_TEXT = 8, /* labelfuse_text */
  LABELFUSE_TYPE_BOOL = 9, /* one byte, which is 0 or 1 */
  LABELFUSE_TYPE_DOUBLE = 11,
  LABELFUSE_TYPE_UINT32 = 12,
  LABELFUSE_TYPE_UINT64 = 13
};

/* An input or an output. It belongs to its model. Later releases may add members at its end. */
typedef struct {
  const char* name;
  size_t width; /* how many items a row has */
  int type;
  int is_used;        /* 0 for an input that no answer depends on */
  const void* labels; /* for the output of a ZipMap, the class of each of a row's items; or null */
  int label_type;
} labelfuse_port;

/* What a null counts as in a column, which is an input's name or like "X[3]". A number is given as
 * its text. A null `value` makes it an unknown key. */
typedef struct {
  const char* column;
  const char* value;
} labelfuse_missing;

/* All zeros are the defaults, and so is a null pointer to options. */
typedef struct {
  /* If any are named, the model has only these outputs, in its own order, and the inputs that they
   * need. That saves much work in an ML.NET export, where every column is an output. */
  const char* const* outputs;
  size_t output_count;
  const labelfuse_missing* missing;
  size_t missing_count;
  unsigned threads; /* the most that share one long batch; 0 is the calling thread alone, like 1 */
} labelfuse_options;

typedef struct labelfuse_model labelfuse_model;

/* These compile an ONNX model, and return null on failure. */
LABELFUSE_C_API labelfuse_model* labelfuse_open(const char* path, labelfuse_error* error);
LABELFUSE_C_API labelfuse_model* labelfuse_open_with_options(const char* path,
                                                             const labelfuse_options* options,
                                                             labelfuse_error* error);
LABELFUSE_C_API labelfuse_model* labelfuse_open_bytes(const void* bytes, size_t size,
                                                      const labelfuse_options* options,
                                                      labelfuse_error* error);

/* No other call may be using the model. A null is ignored. */
LABELFUSE_C_API void labelfuse_close(labelfuse_model* model);

/* The ports, in the model's order. Past the last, or for a null model, the result is null or 0. */
LABELFUSE_C_API size_t labelfuse_input_count(const labelfuse_model* model);
LABELFUSE_C_API size_t labelfuse_output_count(const labelfuse_model* model);
LABELFUSE_C_API const labelfuse_port* labelfuse_input(const labelfuse_model* model, size_t at);
LABELFUSE_C_API const labelfuse_port* labelfuse_output(const labelfuse_model* model, size_t at);

/* The position of the port with this name, or -1. An output is also found by the name of its ML.NET
 * column, as "Score" for "Score.output". An input is also found by the name that its column had
 * before the export, as "Home Town" for "Home_Town", and in another letter case. */
LABELFUSE_C_API int labelfuse_find_input(const labelfuse_model* model, const char* name);
LABELFUSE_C_API int labelfuse_find_output(const labelfuse_model* model, const char* name);

/* Answers `rows` rows, and returns 0 or the error's code.
 *
 * `inputs` and `outputs` have a pointer for each port, to `rows * width` items of its type, row
 * after row. An output that is not wanted may be null, and so may an input that no wanted output
 * needs. Text in an output belongs to the model, or is a part of an input's text.
 *
 * `refused` gets a byte for each row. It is 1 if the model refuses the row, whose outputs are then
 * NaN, 0 or null text. If `refused` is null, such a row is an error of the whole call. */
LABELFUSE_C_API int labelfuse_run(const labelfuse_model* model, size_t rows,
                                  const void* const* inputs, void* const* outputs,
                                  unsigned char* refused, labelfuse_error* error);

/* The same where integers or booleans may be missing, as NaN and null text always are. `is_missing`
 * is null or has a pointer for each input: null, or to a byte for each item, not 0 if missing. */
LABELFUSE_C_API int labelfuse_run_with_missing(const labelfuse_model* model, size_t rows,
                                               const void* const* inputs,
                                               const unsigned char* const* is_missing,
                                               void* const* outputs, unsigned char* refused,
                                               labelfuse_error* error);

/* Returns 0 if the model answers this row of a batch. Otherwise `error` says why it does not, with
 * the column and its value. The arguments are those that the batch was run with. */
LABELFUSE_C_API int labelfuse_why_refused(const labelfuse_model* model, size_t row,
                                          const void* const* inputs,
                                          const unsigned char* const* is_missing,
                                          labelfuse_error* error);

/* The library's release, such as "1.3.0". */
LABELFUSE_C_API const char* labelfuse_version(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND */

#endif
