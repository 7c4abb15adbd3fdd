#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <future>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "labelfuse/error.hpp"

namespace labelfuse::python {

namespace nb = nanobind;

void bind_column_reader(nb::module_& core);
void bind_encoder(nb::module_& core);
void bind_log_file(nb::module_& core);
void bind_models(nb::module_& core);
void bind_column_reports(nb::module_& core);
void bind_missing(nb::module_& core);
void bind_predictor(nb::module_& core);

[[noreturn]] inline void refuse_argument(const std::string& cause, const std::string& mend = {}) {
  throw error(errc::invalid_argument, cause, mend);
}

// Bytes that are not UTF-8 survive the round trip, as they do in Python's file names.
inline nb::object to_str(std::string_view text) {
  return nb::steal(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "surrogateescape"));
}

template <class Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release others_may_run;
  return work();
}

// Raises KeyboardInterrupt after Ctrl-C. It needs the GIL.
inline void check_interrupt() {
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

// For a long call into the library, which has no way to stop. It runs on a thread of its own, and
// Ctrl-C leaves it to finish unheard. So `work` must own all that it uses, and nothing of Python's.
template <class Work>
auto interruptibly(Work work) {
  std::packaged_task<decltype(work())()> task(std::move(work));
  auto result = task.get_future();
  std::thread worker(std::move(task));
  const auto wait = [&] { return result.wait_for(std::chrono::milliseconds(50)); };
  while (without_gil(wait) != std::future_status::ready) {
    if (PyErr_CheckSignals() == 0) continue;
    worker.detach();
    throw nb::python_error();
  }
  worker.join();
  return result.get();
}

}  // namespace labelfuse::python
