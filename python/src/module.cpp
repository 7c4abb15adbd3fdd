#include <exception>

#include "bindings.hpp"

namespace labelfuse::python {
namespace {

const char* code_name(errc code) {
  switch (code) {
    case errc::invalid_argument:
      break;
    case errc::repeated_key:
      return "repeated_key";
    case errc::invalid_model:
      return "invalid_model";
    case errc::unsupported:
      return "unsupported";
    case errc::not_found:
      return "not_found";
    case errc::limit_exceeded:
      return "limit_exceeded";
    case errc::io_error:
      return "io_error";
  }
  return "invalid_argument";
}

void raise_in_python(const std::exception_ptr& thrown, void* error_type) {
  try {
    std::rethrow_exception(thrown);
  } catch (const error& problem) {
    const nb::handle type(static_cast<PyObject*>(error_type));
    const nb::object raised = type(to_str(problem.what()));
    raised.attr("code") = code_name(problem.code());
    raised.attr("cause") = to_str(problem.cause());
    raised.attr("mend") = to_str(problem.mend());
    PyErr_SetObject(type.ptr(), raised.ptr());
  }
}

}  // namespace
}  // namespace labelfuse::python

// NOLINTNEXTLINE: nanobind's macro
NB_MODULE(_core, core) {
  const nanobind::object error = nanobind::module_::import_("labelfuse._errors").attr("Error");
  core.attr("Error") = error;
  nanobind::register_exception_translator(labelfuse::python::raise_in_python, error.ptr());
  core.attr("version") = LABELFUSE_VERSION_TEXT;
  labelfuse::python::bind_column_reader(core);
  labelfuse::python::bind_encoder(core);
  labelfuse::python::bind_log_file(core);
  labelfuse::python::bind_models(core);
  labelfuse::python::bind_column_reports(core);
  labelfuse::python::bind_missing(core);
  labelfuse::python::bind_predictor(core);
}
