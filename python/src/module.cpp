#include "bindings.hpp"
#include "labelfuse/error.hpp"

// NOLINTNEXTLINE: nanobind's macro
NB_MODULE(_core, core) {
  const nanobind::exception<labelfuse::error> error(core, "Error");
  error.attr("__module__") = "labelfuse";
  error.attr("__doc__") =
      "The one exception type. Its message is the cause, and then what to do about it.";
  core.attr("version") = LABELFUSE_VERSION_TEXT;
  labelfuse::python::bind_encoder(core);
  labelfuse::python::bind_models(core);
}
