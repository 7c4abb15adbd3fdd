#pragma once

#include <nanobind/nanobind.h>

namespace labelfuse::python {

namespace nb = nanobind;

void bind_encoder(nb::module_& core);
void bind_models(nb::module_& core);

template <class Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release others_may_run;
  return work();
}

}  // namespace labelfuse::python
