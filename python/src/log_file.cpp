// The command's CSV reader, for labelfuse/_verify/files.py.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "bindings.hpp"
#include "log_cells.hpp"
#include "log_reader.hpp"

namespace labelfuse::python {
namespace {

// None for a null. A cell that is no number stays text, for the caller to name.
nb::object cell_as(data_type type, const std::string& cell, char separator) {
  if (type == data_type::string) return cell.empty() ? nb::none() : to_str(cell);
  if (cli::is_missing_number(cell)) return nb::none();
  const std::optional<any_value> number = cli::number_in(cell, type, separator);
  if (!number) return to_str(cell);
  if (type == data_type::float64) return nb::cast(number->as<double>());
  return type == data_type::uint64 ? nb::cast(number->as<std::uint64_t>())
                                   : nb::cast(number->as<std::int64_t>());
}

// `types` has ONNX's number for the type of each column: string, double, int64 or uint64.
nb::list read_rows(cli::log_reader& log, const std::vector<std::uint8_t>& types) {
  if (types.size() != log.header().size()) refuse_argument("each column needs a type");
  nb::list rows;
  log.read([&](const cli::csv_row& row) {
    nb::list cells;
    for (std::size_t at = 0; at < types.size(); ++at)
      cells.append(cell_as(static_cast<data_type>(types[at]), row.cells[at], log.separator()));
    rows.append(cells);
    check_interrupt();
    return true;
  });
  return rows;
}

}  // namespace

void bind_log_file(nb::module_& core) {
  nb::class_<cli::log_reader>(core, "LogFile")
      .def("__init__",
           [](cli::log_reader* self, const std::filesystem::path& path, const std::string& encoding,
              const std::vector<std::string>& names) {
             new (self)
                 cli::log_reader(path.string(), encoding, cli::table_format().separators, names);
           })
      .def("header",
           [](const cli::log_reader& log) {
             nb::list names;
             for (const std::string& each : log.header()) names.append(to_str(each));
             return names;
           })
      .def("read", &read_rows);
}

}  // namespace labelfuse::python
