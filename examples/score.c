/* Scores three rows with models/pump.onnx, a scikit-learn pipeline.
 *   cc score.c $(pkg-config --cflags --libs labelfuse_c) -o score && ./score models/pump.onnx */

#include <labelfuse/c.h>
#include <stdio.h>

enum { rows = 3, classes = 2 };

static int has(const labelfuse_port* port, int type, size_t width) {
  return port != NULL && port->type == type && port->width == width;
}

/* A model that was trained again can have other ports, and the buffers must fit them. */
static int is_as_expected(const labelfuse_model* model) {
  return labelfuse_input_count(model) == 2 && labelfuse_output_count(model) == 2 &&
         has(labelfuse_input(model, 0), LABELFUSE_TYPE_TEXT, 1) &&
         has(labelfuse_input(model, 1), LABELFUSE_TYPE_FLOAT, 1) &&
         has(labelfuse_output(model, 0), LABELFUSE_TYPE_TEXT, 1) &&
         has(labelfuse_output(model, 1), LABELFUSE_TYPE_FLOAT, classes) &&
         labelfuse_output(model, 1)->label_type == LABELFUSE_TYPE_TEXT;
}

static int score(const labelfuse_model* model) {
  const labelfuse_text modes[rows] = {{"drain", 5}, {"rinse", 5}, {"fill", 4}};
  const float currents[rows] = {3.5F, 1.0F, 1.0F};
  const void* const inputs[] = {modes, currents};
  labelfuse_text verdicts[rows];
  float probabilities[rows][classes];
  void* const outputs[] = {verdicts, probabilities};
  unsigned char refused[rows];
  labelfuse_error error;
  if (labelfuse_run(model, rows, inputs, outputs, refused, &error) != 0) {
    fprintf(stderr, "%s\n", error.message);
    return 1;
  }

  const labelfuse_text* labels = labelfuse_output(model, 1)->labels;
  for (size_t row = 0; row < rows; ++row) {
    if (refused[row]) {
      labelfuse_why_refused(model, row, inputs, NULL, &error);
      printf("refused: %s\n", error.message);
    } else {
      printf("%.*s; %.*s has %.2f\n", (int)verdicts[row].size, verdicts[row].data,
             (int)labels[0].size, labels[0].data, probabilities[row][0]);
    }
  }
  return 0;
}

int main(int argc, char** argv) {
  labelfuse_error error;
  labelfuse_model* model = labelfuse_open(argc > 1 ? argv[1] : "pump.onnx", &error);
  int status = 1;
  if (model == NULL) {
    fprintf(stderr, "%s\n", error.message);
  } else if (!is_as_expected(model)) {
    fprintf(stderr, "this is not the pump's model\n");
  } else {
    status = score(model);
  }
  labelfuse_close(model);
  return status;
}
