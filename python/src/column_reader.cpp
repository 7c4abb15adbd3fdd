#include "column_reader.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <numeric>

#include "columns.hpp"

namespace labelfuse::python {
namespace {

item_array view_of_numpy(nb::handle array) {
  if (nb::cast<bool>(array.attr("dtype").attr("hasobject"))) {
    const auto address = nb::cast<std::uintptr_t>(array.attr("__array_interface__")["data"][0]);
    return {.layout = item_layout::objects,
            .size = nb::len(array),
            // NOLINTNEXTLINE(performance-no-int-to-ptr): numpy gives the address as a number
            .data = reinterpret_cast<const void*>(address)};
  }
  // No conversion, since a copy would not outlive this call.
  const auto numbers = nb::cast<nb::ndarray<nb::ro, nb::c_contig>>(array, /*convert=*/false);
  item_array view{.layout = item_layout::numbers, .size = numbers.size(), .data = numbers.data()};
  for_each_number_type([&]<class T>(T zero) {
    if (numbers.dtype() == nb::dtype<T>()) view.type = any_value(zero).type();
  });
  if (view.type == data_type::string)
    refuse_argument("the numbers are not bools, integers, float32 or float64", "convert them");
  return view;
}

template <class Visit>
void for_each_block(const column_reader& column, const Visit& visit) {
  constexpr std::size_t step = 32768;
  item_block block;
  for (std::size_t begin = 0; begin < column.size(); begin += step) {
    check_interrupt();
    column.read(begin, std::min(step, column.size() - begin), block);
    visit(begin, block);
  }
}

// Any nulls stay as 0 or "", and `on_missing(row)` hears of each.
template <class OnMissing>
any_column copy_of(const column_reader& column, const OnMissing& on_missing) {
  std::optional<any_column::builder> all;
  for_each_block(column, [&](std::size_t begin, const item_block& block) {
    for (const std::size_t row : block.missing) on_missing(begin + row);
    std::visit(
        [&]<class Item>(const std::vector<Item>& items) {
          if (!all) all.emplace(any_value(Item()).type());
          for (const Item& item : items) all->push_back(item);
        },
        block.items);
  });
  return all ? all->finish().to(column.type()) : any_column::builder(column.type()).finish();
}

nb::tuple to_numpy(const column_reader& column) {
  auto is_missing = new_array<bool>(column.size());
  std::fill_n(is_missing.data(), column.size(), false);
  const any_column items = copy_of(column, [&](std::size_t row) { is_missing.data()[row] = true; });
  return nb::make_tuple(to_array(items), is_missing.cast());
}

}  // namespace

any_column to_column(nb::handle array) {
  return copy_of(column_reader::from_numpy(array), [](std::size_t row) {
    refuse_argument("item " + std::to_string(row) +
                        " is missing, and a table cannot hold None or NaN among strings",
                    "drop it, or replace it with a string");
  });
}

column_reader column_reader::from_numpy(nb::handle array, nb::handle is_missing) {
  item_array items = view_of_numpy(array);
  if (!is_missing.is_none()) items.null_bytes = view_of_numpy(is_missing).data;
  column_reader column;
  column.type_ = items.type;
  column.owners_ = {nb::borrow(array), nb::borrow(is_missing)};
  column.add({.items = items});
  return column;
}

column_reader column_reader::from_codes(nb::handle codes, const column_reader& categories) {
  const std::vector<chunk>& parts = categories.chunks_;
  if (parts.size() > 1 || (!parts.empty() && parts[0].codes)) {
    const nb::tuple plain = to_numpy(categories);
    return from_codes(codes, from_numpy(plain[0], plain[1]));
  }
  column_reader column;
  column.type_ = parts.empty() ? data_type::string : categories.type_;
  column.owners_ = categories.owners_;
  column.owners_.push_back(nb::borrow(codes));
  column.add(
      {.items = parts.empty() ? item_array() : parts[0].items, .codes = view_of_numpy(codes)});
  return column;
}

void column_reader::add(chunk part) {
  if (part.size() == 0) return;
  part.first_row = size_;
  size_ += part.size();
  chunks_.push_back(part);
}

std::vector<std::uint64_t> column_reader::count_codes(const item_array& codes,
                                                      std::size_t categories) {
  std::vector<std::uint64_t> counts(categories + 1);
  with_integer_type(codes.type, [&]<class Code>(Code /*zero*/) {
    for (std::size_t row = 0; row < codes.size; ++row) {
      const auto code =
          static_cast<std::size_t>(item_array::load<Code>(codes.data, codes.offset + row));
      ++counts[codes.is_null(row) ? categories : std::min(code, categories)];
    }
  });
  return counts;
}

void column_reader::chunk::append_to(item_block& block, std::size_t begin,
                                     std::size_t count) const {
  std::vector<std::size_t> positions(count);
  std::iota(positions.begin(), positions.end(), begin);
  if (codes) {
    const item_array& all = *codes;
    with_integer_type(all.type, [&]<class Code>(Code /*zero*/) {
      for (std::size_t& at : positions) {
        at = all.is_null(at)
                 ? items.size
                 : static_cast<std::size_t>(item_array::load<Code>(all.data, all.offset + at));
      }
    });
  }
  items.append_to(block, positions);
}

void column_reader::read(std::size_t begin, std::size_t count, item_block& block) const {
  block.reset(type_);
  if (count == 0) return;
  auto part = std::ranges::upper_bound(chunks_, begin, {}, &chunk::first_row) - 1;
  for (const std::size_t end = begin + count; begin < end; ++part) {
    const std::size_t taken = std::min(end, part->first_row + part->size()) - begin;
    part->append_to(block, begin - part->first_row, taken);
    begin += taken;
  }
}

bool column_reader::view_texts(std::size_t begin, std::span<std::string_view> out) const {
  if (out.empty()) return true;
  const chunk& part = *(std::ranges::upper_bound(chunks_, begin, {}, &chunk::first_row) - 1);
  const std::size_t start = begin - part.first_row;
  if (start + out.size() > part.size()) return false;
  if (!part.codes) return part.items.view_texts(start, out);
  if (part.items.size > out.size()) return false;
  std::vector<std::string_view> by_code(part.items.size + 1);
  if (!part.items.view_texts(0, std::span(by_code).first(part.items.size))) return false;
  pick<std::string_view>(*part.codes, start, by_code, out);
  return true;
}

void bind_column_reader(nb::module_& core) {
  nb::class_<column_reader>(core, "ColumnReader")
      .def_static("from_numpy", &column_reader::from_numpy, nb::arg(), nb::arg().none())
      .def_static("from_codes", &column_reader::from_codes)
      .def_static("from_arrow", &column_reader::from_arrow)
      .def("__len__", &column_reader::size)
      .def("holds_strings",
           [](const column_reader& own) { return own.type() == data_type::string; })
      .def("to_numpy", &to_numpy);
}

}  // namespace labelfuse::python
