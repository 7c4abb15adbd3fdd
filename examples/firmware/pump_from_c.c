/* The model of pump.cpp, called from C. CMake writes pump.h, and the source file behind it. */

#include <string.h>

#include "pump.h"
#include "run.h"

/* This stands in for a device's register, so that the model runs at run time. */
static volatile float measured_current = 3.5F;

static int says(labelfuse_text text, const char* word) {
  return text.size == strlen(word) && memcmp(text.data, word, text.size) == 0;
}

int run(void) {
  const pump_row now = {.mode = {"drain", 5}, .current = measured_current};
  pump_result verdict;
  if (pump_predict(&now, &verdict) != 0 || !says(verdict.output_label, "blocked")) return 1;
  if (!says(pump_labels_of_output_probability()[0], "blocked")) return 1;
  if (verdict.output_probability[0] < 0.99F) return 1;

  /* The encoder was fitted to refuse an unknown mode. */
  const pump_row history[2] = {{{"fill", 4}, 1.0F}, {{"rinse", 5}, 1.0F}};
  pump_result verdicts[2];
  unsigned char refused[2];
  if (pump_predict_batch(2, history, verdicts, refused) != 1) return 1;
  return says(verdicts[0].output_label, "fine") && refused[1] ? 0 : 1;
}
