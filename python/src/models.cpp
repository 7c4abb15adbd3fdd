// The functions on models, for labelfuse/_models.py. Reports go as tuples, in the order of the
// fields in labelfuse/_reports.py.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <sstream>

#include "columns.hpp"
#include "labelfuse/graph.hpp"
#include "labelfuse/proto/detail/external_data.hpp"

namespace labelfuse::python {
namespace {

using strings = std::vector<std::string>;
using table_ref = const any_encoder&;

// Gives work(file), which Ctrl-C can leave behind. The work then keeps the model, so after any
// exception `file` is empty.
template <class Work>
auto interruptibly_on(model_file& file, const Work& work) {
  const auto lent = std::make_shared<model_file>(std::move(file));
  auto result = interruptibly([lent, work] { return work(*lent); });
  file = std::move(*lent);
  return result;
}

nb::bytes to_bytes(model_view model) {
  const std::string bytes = without_gil([&] {
    std::ostringstream out;
    save_model(model, out);
    return std::move(out).str();
  });
  return nb::bytes(bytes.data(), bytes.size());
}

// Calls take(field_path, bytes) for each external tensor of `content`, a model whose data is that
// of `file`. One message could not bring them all, since they may be past 2 GB.
void read_external(const model_file& file, const nb::bytes& content, const nb::callable& take) {
  const std::span memory(static_cast<const std::byte*>(content.data()), content.size());
  const model_file model = without_gil([&] { return model_file::from_memory(memory); });
  const auto read = [&](const onnx::TensorProto& tensor, const detail::field_path& path) {
    const detail::data_range range = detail::data_range_of(tensor.external_data());
    std::uintmax_t room = UINTMAX_MAX;
    const std::optional<std::string> bytes = without_gil([&] {
      return detail::read_data_range(detail::shared::model_access::path(file), range, room);
    });
    if (!bytes) {
      detail::fail(
          errc::io_error,
          {"the external data ", detail::quote(range.location), " is not beside the model"},
          {"put it there"});
    }
    take(path, nb::bytes(bytes->data(), bytes->size()));
  };
  detail::external_walk::over(detail::message_of(model_view(model)), read);
}

template <class Item, class Convert>
nb::list list_of(const std::vector<Item>& items, const Convert& convert) {
  nb::list all;
  for (const Item& each : items) all.append(convert(each));
  return all;
}

nb::tuple size_tuple(const model_size& size) {
  return nb::make_tuple(size.nodes, size.encoders, size.entries, size.one_hots, size.widest_matrix);
}
nb::tuple rewrite_tuple(const rewrite_record& each) {
  return nb::make_tuple(each.rule, list_of(each.nodes, to_str), each.reason, each.rounds);
}
nb::tuple annotation_tuple(const annotation_info& each) {
  return nb::make_tuple(to_str(each.column), to_str(each.kind), type_name(each.item_type),
                        each.size);
}
nb::tuple tensor_tuple(const tensor_info& each) {
  return nb::make_tuple(to_str(each.name), each.type, each.shape, each.is_zipped);
}

nb::tuple optimize_model(model_file& file, bool allow_rounding, semantics reading,
                         const strings& disabled, unsigned thread_count) {
  const optimize_report report = interruptibly_on(file, [=](model_file& lent) {
    return optimize(lent, {.semantics = reading,
                           .disabled_rules = disabled,
                           .threads = threads(thread_count),
                           .allow_rounding = allow_rounding});
  });
  return nb::make_tuple(size_tuple(report.before), size_tuple(report.after),
                        list_of(report.applied, rewrite_tuple),
                        list_of(report.declined, rewrite_tuple), to_text(report));
}

nb::tuple inspect_model(model_file& file) {
  const model_summary summary =
      interruptibly_on(file, [](const model_file& lent) { return inspect(lent); });
  return nb::make_tuple(
      list_of(summary.inputs, tensor_tuple), list_of(summary.outputs, tensor_tuple),
      list_of(summary.tables, [](const table_info& each) {
        return nb::make_tuple(to_str(each.name), to_str(each.column), each.is_one_hot, each.table,
                              each.problem, each.refuses_unknown);
      }));
}

nb::tuple describe_model(model_file& file) {
  const auto found = interruptibly_on(file, [](const model_file& lent) {
    const std::vector<column_info> all = columns(lent);
    return std::pair(all, to_text(inspect(lent), all));
  });
  return nb::make_tuple(found.first, found.second);
}

nb::tuple detach_model(model_file& file, bool allow_rounding) {
  const detach_report report = interruptibly_on(file, [=](model_file& lent) {
    return detach_tables(lent, {.allow_rounding = allow_rounding});
  });
  return nb::make_tuple(
      to_bytes(report.front),
      list_of(report.tables,
              [](const detached_table& each) {
                return nb::make_tuple(to_str(each.column), to_str(each.input), each.table);
              }),
      report.strings_left, list_of(report.declined, rewrite_tuple), report.fusion_warnings,
      to_text(report));
}

std::string detached_header(
    const std::vector<std::tuple<std::string, std::string, any_encoder>>& tables,
    std::string_view name) {
  detach_report report;
  for (const auto& [column, input, table] : tables)
    report.tables.push_back({.column = column, .input = input, .table = table});
  return generate_header(report, name);
}

// Each finding is whether it is an error, its problem and its mend.
std::string findings_text(const std::vector<std::tuple<bool, std::string, std::string>>& given) {
  std::vector<finding> findings;
  findings.reserve(given.size());
  for (const auto& [is_error, problem, mend] : given)
    findings.push_back({.severity = is_error ? severity::error : severity::warning,
                        .node = {},
                        .problem = problem,
                        .mend = mend});
  return to_text(findings);
}

void save_files(const std::vector<std::pair<std::filesystem::path, nb::bytes>>& contents,
                const std::vector<std::filesystem::path>& inputs) {
  file_set files;
  for (const std::filesystem::path& input : inputs) files.protect(input);
  for (const auto& content : contents) {
    const std::string_view bytes(content.second.c_str(), content.second.size());
    const nb::gil_scoped_release no_gil;
    save_text(bytes, content.first, files);
  }
  files.commit();
}

template <class Item>
void write_as(model_file& file, const std::string& column, const std::string& kind,
              const any_column& items) {
  const auto typed = items.as<Item>();
  write_annotation(file, annotation<Item>{column, kind, {typed.begin(), typed.end()}});
}

void annotate_model(model_file& file, const std::string& column, const std::string& kind,
                    nb::handle array) {
  const any_column items = to_column(array);
  switch (items.type()) {
    case data_type::string:
      write_as<std::string>(file, column, kind, items);
      break;
    case data_type::float32:
      write_as<float>(file, column, kind, items);
      break;
    case data_type::float64:
      write_as<double>(file, column, kind, items);
      break;
    default:
      write_as<std::int64_t>(file, column, kind, items);
      break;
  }
}

void bind_outputs(nb::class_<model_file>& model) {
  const nb::call_guard<nb::gil_scoped_release> no_gil;
  model
      .def(
          "select",
          [](model_file& file, const strings& keep) { return select_outputs(file, keep).warnings; },
          no_gil)
      .def(
          "rename",
          [](model_file& file, const decltype(rename_options::map)& map, bool restore,
             bool drop_echoes) {
            std::vector<std::pair<std::string, std::string>> kept;
            for (const auto& [name, reason] :
                 rename_outputs(file, {.restore = restore, .map = map, .drop_echoes = drop_echoes})
                     .kept)
              kept.emplace_back(name, reason);
            return kept;
          },
          no_gil)
      .def(
          "recode",
          [](model_file& file, std::string_view column, std::int64_t add,
             const decltype(recode_options::map)& map, std::uint8_t type, bool unchecked) {
            recode_output(file, column,
                          recode_options{.add = add,
                                         .map = map,
                                         .type = static_cast<data_type>(type),
                                         .unchecked = unchecked});
          },
          no_gil)
      .def("unzip",
           [](model_file& file, bool stores_labels) {
             return list_of(
                 without_gil([&] { return unzip_outputs(file, {.slot_names = stores_labels}); }),
                 [](const unzipped_output& each) {
                   return nb::make_tuple(to_str(each.name), to_array(each.labels));
                 });
           })
      .def("annotations",
           [](const model_file& file) { return list_of(list_annotations(file), annotation_tuple); })
      .def("read_annotation",
           [](const model_file& file, std::string_view column, std::string_view kind) {
             return to_array(read_annotation_items(file, column, kind));
           })
      .def("write_annotation", &annotate_model)
      .def("remove_annotation",
           [](model_file& file, std::string_view column, std::string_view kind) {
             return remove_annotation(file, column, kind);
           });
}

// An array of one item, or None.
using maybe_item = std::optional<nb::object>;

std::optional<any_value> only_item(const maybe_item& array) {
  return array ? std::optional(to_column(*array)[0]) : std::nullopt;
}

void bind_tables(nb::class_<model_file>& model) {
  const nb::call_guard<nb::gil_scoped_release> no_gil;
  model
      .def(
          "table",
          [](const model_file& file, std::string_view name) { return find_encoder(file, name); },
          no_gil)
      .def(
          "split",
          [](model_file& file, std::string_view input, const strings& names) {
            split_input(file, input, names);
          },
          no_gil)
      .def(
          "input_type",
          [](const model_file& file, std::string_view input) {
            return type_name(input_type(file, input));
          },
          no_gil)
      .def(
          "splice_before",
          [](model_file& file, std::string_view input, table_ref table, const maybe_item& fallback,
             bool every_column) {
            const splice_options chosen{.fallback = only_item(fallback),
                                        .every_column = every_column};
            return without_gil([&] { return splice_before(file, input, table, chosen).warnings; });
          },
          nb::arg(), nb::arg(), nb::arg().none(), nb::arg() = false)
      .def(
          "splice_after",
          [](model_file& file, std::string_view output, table_ref table) {
            splice_after(file, output, table);
          },
          no_gil)
      .def(
          "replace",
          [](model_file& file, std::string_view name, const std::optional<any_encoder>& entries,
             const maybe_item& fallback, bool add, std::optional<on_unknown> unknown,
             const maybe_item& unknown_as, std::optional<bool> aliases) {
            const replace_options change{.entries = entries,
                                         .fallback = only_item(fallback),
                                         .add = add,
                                         .unknown = unknown,
                                         .unknown_as = only_item(unknown_as),
                                         .aliases = aliases};
            const replace_report report =
                interruptibly_on(file, [own = std::string(name), change](model_file& lent) {
                  return replace_table(lent, own, change);
                });
            return nb::make_tuple(to_array(report.added), to_array(report.removed),
                                  to_array(report.changed), report.warnings, to_text(report));
          },
          nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg().none(),
          nb::arg().none(), nb::arg().none())
      .def("detach", &detach_model);
}

}  // namespace

void bind_models(nb::module_& core) {
  nb::enum_<semantics>(core, "Semantics")
      .value("both", semantics::both)
      .value("runtime", semantics::runtime)
      .value("spec", semantics::spec);
  nb::enum_<on_unknown>(core, "OnUnknown")
      .value("error", on_unknown::error)
      .value("zeros", on_unknown::zeros);
  core.def("detached_header", &detached_header);
  core.def("findings_text", &findings_text);
  core.def("save_files", &save_files);
  core.def("rule_names", &rule_names);
  core.def("make_model", [](table_ref table, const std::string& input, const std::string& output,
                            std::int64_t ml_opset) {
    return to_bytes(without_gil([&] {
      return make_model(table, {.input = input, .output = output, .ml_opset = ml_opset});
    }));
  });
  nb::class_<model_file> model(core, "Model");
  model
      .def_static("open",
                  [](const std::filesystem::path& path) {
                    return interruptibly([path] { return model_file(path); });
                  })
      .def_static("parse",
                  [](const nb::bytes& bytes) {
                    const std::span memory(static_cast<const std::byte*>(bytes.data()),
                                           bytes.size());
                    return without_gil([&] { return model_file::from_memory(memory); });
                  })
      .def("bytes", [](const model_file& file) { return to_bytes(file); })
      .def("data_files", &model_file::data_files)
      .def("read_external", &read_external)
      .def("edit_warnings", [](const model_file& file) { return edit_warnings(file); })
      .def("optimize", &optimize_model)
      .def("inspect", &inspect_model)
      .def("describe", &describe_model)
      .def("check", [](model_file& file) {
        const auto findings =
            interruptibly_on(file, [](const model_file& lent) { return check(lent); });
        return list_of(findings, [](const finding& each) {
          return nb::make_tuple(each.severity == severity::error ? "error" : "warning",
                                to_str(each.node), each.problem, each.mend);
        });
      });
  bind_outputs(model);
  bind_tables(model);
}

}  // namespace labelfuse::python
