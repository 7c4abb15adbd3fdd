// Tables for labelfuse/_encoder.py. A lookup finds positions, at which a numpy array has the
// values, so a string value is one Python object however often it occurs.

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <type_traits>
#include <vector>

#include "column_reader.hpp"
#include "columns.hpp"

namespace labelfuse::python {
namespace {

// A thread of its own would cost a small table more than the work does.
template <class Work>
auto build_table(std::size_t entries, const Work& work) {
  return entries < 100'000 ? without_gil(work) : interruptibly(work);
}

// The position of each key in a table. An unknown key gives the position after the last.
class key_positions {
 public:
  explicit key_positions(const any_encoder& table)
      : key_type_(table.key_type()), unknown_(static_cast<std::int64_t>(table.size())) {
    std::vector<std::int64_t> positions(table.size());
    std::iota(positions.begin(), positions.end(), 0);
    if (key_type_ == data_type::string) {
      texts_.emplace(table.keys().as<std::string>(), std::move(positions), unknown_);
      return;
    }
    // Keys of the type that blocks have are the fastest to look up.
    const bool is_float = key_type_ == data_type::float32 || key_type_ == data_type::float64;
    const bool stays = is_float || key_type_ == data_type::uint64;
    numbers_.emplace(table.keys().to(stays ? key_type_ : data_type::int64), positions, unknown_);
  }

  // Any object that is no key of the table is unknown, whatever its type.
  [[nodiscard]] std::int64_t find(nb::handle key) const {
    if (texts_) {
      nb::object encoded;
      const std::optional<std::string_view> text = bytes_of(key.ptr(), encoded);
      return text ? (*texts_)(*text) : unknown_;
    }
    if (PyFloat_Check(key.ptr())) return find_number(PyFloat_AS_DOUBLE(key.ptr()));
    if (!PyLong_Check(key.ptr())) return unknown_;
    const nb::int_ whole(key);
    if (std::int64_t number = 0; nb::try_cast(whole, number)) return find_number(number);
    if (std::uint64_t number = 0; nb::try_cast(whole, number)) return find_number(number);
    double real = 0;
    return nb::try_cast(whole, real) && nb::float_(real).equal(whole) ? find_number(real)
                                                                      : unknown_;
  }

  // Sets each item of `out` to the item of `answers` at its key's position. Both have one dtype.
  void look_up(const column_reader& keys, const nb::ndarray<nb::ro, nb::c_contig>& answers,
               const nb::ndarray<nb::c_contig>& out) const {
    const auto copy_as = [&]<class Bits>(Bits /*zero*/) {
      if (out.itemsize() != sizeof(Bits)) return;
      const auto* by_position = static_cast<const Bits*>(answers.data());
      this->transform(keys, std::span(static_cast<Bits*>(out.data()), out.size()),
                      [by_position](std::int64_t position) { return by_position[position]; });
    };
    copy_as(std::uint8_t{});
    copy_as(std::uint16_t{});
    copy_as(std::uint32_t{});
    copy_as(std::uint64_t{});
  }

  [[nodiscard]] nb::object locate(const column_reader& keys) const {
    auto positions = new_array<std::int64_t>(keys.size());
    transform(keys, std::span(positions.data(), keys.size()),
              [](std::int64_t position) { return position; });
    return positions.cast();
  }

 private:
  [[nodiscard]] std::int64_t find_number(const any_value& number) const {
    return numbers_ ? (*numbers_)(number).as<std::int64_t>() : unknown_;
  }

  // A null counts as NaN, which only a table of floats can have as a key.
  template <class Out, class Answer>
  void transform(const column_reader& keys, std::span<Out> out, const Answer& answer) const {
    std::vector<std::int64_t> positions;
    keys.transform(out, answer(find_number(std::numeric_limits<double>::quiet_NaN())),
                   [&](const item_block& block, std::span<Out> results) {
                     positions.resize(results.size());
                     locate_block(block, keys.type(), positions);
                     std::ranges::transform(positions, results.begin(), answer);
                   });
  }

  void locate_block(const item_block& block, data_type given, std::span<std::int64_t> out) const {
    std::visit(
        [&]<class Item>(const std::vector<Item>& items) {
          std::size_t absent = block.missing.size();
          if constexpr (std::is_same_v<Item, std::string_view>) {
            if (texts_) return texts_->apply(items, out);
          } else if (numbers_) {
            std::ranges::copy(numbers_->apply(items).template as<std::int64_t>(), out.begin());
            return;
          } else {
            // A column with nothing but missing strings often arrives as floats.
            for (const Item item : items) absent += std::isnan(item) ? 1U : 0U;
          }
          if (absent != items.size()) refuse_kind(given);
          std::ranges::fill(out, unknown_);
        },
        block.items);
  }

  [[noreturn]] void refuse_kind(data_type given) const {
    refuse_argument("the keys are " + std::string(type_name(key_type_)) + ", not " +
                        std::string(type_name(given)),
                    texts_ ? "convert the numbers to strings" : "convert the strings to numbers");
  }

  data_type key_type_;
  std::int64_t unknown_;
  std::optional<encoder<std::string, std::int64_t>> texts_;
  std::optional<any_encoder> numbers_;
};

any_encoder make_table(nb::handle keys, nb::handle values, nb::handle fallback, on_repeat policy) {
  const any_column key_column = to_column(keys);
  const any_column value_column = to_column(values);
  const any_value last = to_column(fallback)[0];
  return build_table(key_column.size(),
                     [=] { return any_encoder(key_column, value_column, last, policy); });
}

nb::object first_keys(const any_encoder& table, std::size_t count) {
  any_column::builder first(table.key_type());
  for (std::size_t at = 0; at < std::min(count, table.size()); ++at)
    first.push_back(table.keys()[at]);
  return to_array(first.finish());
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
      .def("first_keys", &first_keys)
      .def("values", [](const any_encoder& table) { return to_array(table.values()); })
      .def("fallback",
           [](const any_encoder& table) {
             any_column::builder one(table.value_type());
             one.push_back(table.fallback());
             return to_array(one.finish());
           })
      .def("equals", [](const any_encoder& a, const any_encoder& b) { return a == b; })
      .def("then",
           [](const any_encoder& a, const any_encoder& b) {
             return build_table(a.size(), [=] { return compose(a, b); });
           })
      .def("merged",
           [](const any_encoder& base, const any_encoder& patch) {
             return build_table(base.size() + patch.size(), [=] { return merge(base, patch); });
           })
      .def("header", [](const any_encoder& table, std::string_view name) {
        return build_table(
            table.size(), [table, own = std::string(name)] { return generate_header(table, own); });
      });
  nb::class_<key_positions>(core, "KeyPositions")
      .def(nb::new_([](const any_encoder& table) {
        return build_table(table.size(), [table] { return key_positions(table); });
      }))
      .def("find", &key_positions::find, nb::arg().none())
      .def("look_up", &key_positions::look_up)
      .def("locate", &key_positions::locate);
}

}  // namespace labelfuse::python
