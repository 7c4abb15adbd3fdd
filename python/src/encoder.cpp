// Tables for labelfuse/_encoder.py. A lookup gives rows, from which numpy takes the values, so a
// string value is one Python object however often it occurs.

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "columns.hpp"

namespace labelfuse::python {
namespace {

class key_rows {
 public:
  explicit key_rows(const any_encoder& table) : rows_(numbered(table.keys())) {
    if (table.key_type() == data_type::string) texts_ = rows_.as<std::string, std::int64_t>();
  }

  // An unknown or missing key gives the row after the last.
  [[nodiscard]] nb::object locate(nb::handle keys) const {
    if (texts_ && text_array::holds_objects(keys)) return locate_texts(*texts_, text_array(keys));
    const any_column numbers = to_column(keys);
    return to_array(without_gil([&] { return rows_.apply(numbers); }));
  }

 private:
  static any_encoder numbered(const any_column& keys) {
    std::vector<std::int64_t> rows(keys.size());
    std::iota(rows.begin(), rows.end(), 0);
    return {keys, rows, static_cast<std::int64_t>(keys.size())};
  }

  // Another thread may drop a string once the GIL is released, so each block is copied first.
  static nb::object locate_texts(const encoder<std::string, std::int64_t>& table, text_array keys) {
    constexpr std::size_t block = 32768;
    auto rows = new_array<std::int64_t>(keys.size());
    std::string bytes;
    std::vector<std::size_t> ends;
    std::vector<std::size_t> missing;
    std::vector<std::string_view> views;
    for (std::size_t begin = 0; begin < keys.size(); begin += block) {
      ends.assign(std::min(block, keys.size() - begin) + 1, 0);
      views.resize(ends.size() - 1);
      bytes.clear();
      for (std::size_t at = 0; at < views.size(); ++at) {
        const std::optional<std::string_view> key = keys.at(begin + at);
        key ? static_cast<void>(bytes += *key) : missing.push_back(begin + at);
        ends[at + 1] = bytes.size();
      }
      const auto look_up = [&] {
        for (std::size_t at = 0; at < views.size(); ++at)
          views[at] = {bytes.data() + ends[at], ends[at + 1] - ends[at]};
        table.apply(views, std::span(rows.data() + begin, views.size()));
      };
      views.size() == block ? without_gil(look_up) : look_up();
    }
    for (const std::size_t row : missing) rows.data()[row] = table.fallback();
    return rows.cast();
  }

  any_encoder rows_;
  std::optional<encoder<std::string, std::int64_t>> texts_;
};

any_encoder make_table(nb::handle keys, nb::handle values, nb::handle fallback, on_repeat policy) {
  const any_column key_column = to_column(keys);
  const any_column value_column = to_column(values);
  const any_value last = to_column(fallback)[0];
  return without_gil([&] { return any_encoder(key_column, value_column, last, policy); });
}

}  // namespace

void bind_encoder(nb::module_& core) {
  nb::enum_<on_repeat>(core, "OnRepeat")
      .value("reject", on_repeat::reject)
      .value("first", on_repeat::keep_first)
      .value("last", on_repeat::keep_last);
  nb::class_<any_encoder>(core, "Table")
      .def(nb::new_(&make_table))
      .def("__len__", &any_encoder::size)
      .def("keys", [](const any_encoder& table) { return to_array(table.keys()); })
      .def("values", [](const any_encoder& table) { return to_array(table.values()); })
      .def("fallback",
           [](const any_encoder& table) {
             any_column::builder one(table.value_type());
             one.push_back(table.fallback());
             return to_array(one.finish());
           })
      .def("equals", [](const any_encoder& a, const any_encoder& b) { return a == b; })
      .def("then", [](const any_encoder& a,
                      const any_encoder& b) { return without_gil([&] { return compose(a, b); }); })
      .def("header", [](const any_encoder& table, std::string_view name) {
        return generate_header(table, name);
      });
  nb::class_<key_rows>(core, "KeyRows")
      .def(nb::init<const any_encoder&>(), nb::call_guard<nb::gil_scoped_release>())
      .def("locate", &key_rows::locate);
}

}  // namespace labelfuse::python
