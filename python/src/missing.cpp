// What nulls mean in a model, for labelfuse/_missing.py.

#include "labelfuse/graph/missing.hpp"

#include <nanobind/stl/string.h>

#include "columns.hpp"
#include "labelfuse/proto/model_file.hpp"

namespace labelfuse::python {

nb::tuple missing_fields(const missing_rule& rule) {
  const char* kind = rule.kind == on_missing::value ? "value" : "unknown";
  return nb::make_tuple(rule.kind == on_missing::error ? "error" : kind,
                        rule.value ? to_item(*rule.value) : nb::none(), to_str(rule.reason));
}

void bind_missing(nb::module_& core) {
  core.def("missing_rules", [](const model_file& file) {
    nb::dict all;
    for (const auto& [input, rules] : without_gil([&] { return missing_rules(file); })) {
      nb::list own;
      for (const missing_rule& each : rules) own.append(missing_fields(each));
      all[to_str(input)] = own;
    }
    return all;
  });
  // Each pair is a column's name, and None or an array of one item.
  core.def("record_missing", [](model_file& file, const nb::list& pairs) {
    missing_choices choices;
    for (const nb::handle each : pairs) {
      auto& choice = choices[nb::cast<std::string>(each[0])];
      if (!each[1].is_none()) choice = to_column(each[1])[0];
    }
    record_missing(file, choices);
  });
}

}  // namespace labelfuse::python
