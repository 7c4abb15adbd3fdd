#pragma once

// The strings of some rows of a predictor's inputs, as one array of views. They view copies,
// because another thread may drop Python's own strings once the GIL is released.

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "column_reader.hpp"
#include "labelfuse/graph/compile.hpp"

namespace labelfuse::python {

class text_batch {
 public:
  // Makes room for this many strings in all.
  void reset(std::size_t count) {
    views_.resize(count);
    places_.resize(count);
    bytes_.clear();
    taken_ = 0;
  }

  // Each `add` returns where the input's views will be after `finish`.
  // As in ONNX Runtime, an object that is no string counts as its str(), such as "nan".
  const std::string_view* add_objects(const port& input, PyObject* const* objects,
                                      std::size_t first, std::size_t rows) {
    nb::object encoded;
    for (std::size_t at = 0; at < rows * input.width; ++at) {
      const nb::handle item = objects[at] != nullptr ? objects[at] : Py_None;
      std::optional<std::string_view> text = bytes_of(item.ptr(), encoded);
      nb::object spelled;
      if (!text) {
        spelled = nb::str(nb::handle(nb::borrow(item)));
        text = bytes_of(spelled.ptr(), encoded);
      }
      if (!text) {
        refuse_argument(where(input, (first * input.width) + at) +
                            " has a lone surrogate, which UTF-8 cannot hold",
                        "remove it");
      }
      put(taken_ + at, *text);
    }
    return take(rows * input.width);
  }

  // Either one reader holds all the items, row after row, or each holds one column of them.
  const std::string_view* add_columns(const port& input,
                                      std::span<const column_reader* const> columns,
                                      std::string_view null_text, std::size_t first,
                                      std::size_t rows) {
    const std::size_t per_row = input.width / columns.size();
    for (std::size_t column = 0; column < columns.size(); ++column) {
      columns[column]->read(first * per_row, rows * per_row, block_);
      auto& texts = std::get<std::vector<std::string_view>>(block_.items);
      for (const std::size_t at : block_.missing) texts[at] = null_text;
      for (std::size_t at = 0; at < texts.size(); ++at)
        put(taken_ + (at * columns.size()) + column, texts[at]);
    }
    return take(rows * input.width);
  }

  void finish() {
    for (std::size_t at = 0; at < views_.size(); ++at)
      views_[at] = {bytes_.data() + places_[at].begin, places_[at].size};
  }

 private:
  struct place {
    std::size_t begin = 0;
    std::size_t size = 0;
  };

  static std::string where(const port& input, std::size_t item) {
    const std::string column =
        input.width > 1 ? "[" + std::to_string(item % input.width) + "]" : std::string();
    return "in row " + std::to_string(item / input.width) + ", '" + input.name + "'" + column;
  }

  void put(std::size_t at, std::string_view text) {
    places_[at] = {.begin = bytes_.size(), .size = text.size()};
    bytes_ += text;
  }

  const std::string_view* take(std::size_t count) {
    taken_ += count;
    return views_.data() + (taken_ - count);
  }

  std::vector<std::string_view> views_;
  std::vector<place> places_;
  std::string bytes_;
  std::size_t taken_ = 0;
  item_block block_;
};

}  // namespace labelfuse::python
