#pragma once

// A column of numpy, pandas, polars or pyarrow, read where it lies and with its nulls. Python gets
// one from `read_column` in labelfuse/_column_reader.py, and a bound function takes it as
// `const column_reader&`.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "item_array.hpp"

namespace labelfuse::python {

class column_reader {
 public:
  // A flat, contiguous numpy array, and None or an array of bools that marks its nulls.
  static column_reader from_numpy(nb::handle array, nb::handle is_missing = nb::none());
  // A numpy array of integers that index the categories; -1 is a null.
  static column_reader from_codes(nb::handle codes, const column_reader& categories);
  // A reader of an object with `__arrow_c_array__` or `__arrow_c_stream__`. For an extension type,
  // whose storage is not its meaning, that type's name. None if its type is not a string, a binary,
  // a bool, an integer, float32, float64, or a dictionary of those.
  static nb::object from_arrow(nb::handle source);

  [[nodiscard]] std::size_t size() const { return size_; }
  // The items' type; for a categorical, the categories'. A column with no type has only nulls, and
  // counts as strings.
  [[nodiscard]] data_type type() const { return type_; }

  // Fills the block with these rows, with or without the GIL. Throws `error` on an object that is
  // no string among strings. Precondition: `begin + count <= size()`.
  void read(std::size_t begin, std::size_t count, item_block& block) const;

  // As `item_array::view_texts`, also of a categorical. It may be false where `read` is as fast.
  [[nodiscard]] bool view_texts(std::size_t begin, std::span<std::string_view> out) const;

  // Rounds these rows into `out`, if they are plain floats or doubles that lie side by side.
  template <class T>
  [[nodiscard]] bool copy_floats(std::size_t begin, std::span<T> out) const {
    if (chunks_.size() != 1 || chunks_[0].codes) return false;
    const item_array& all = chunks_[0].items;
    if (all.valid_bits != nullptr || all.null_bytes != nullptr) return false;
    const auto copy = [&]<class From>(From /*type*/) {
      const char* from = static_cast<const char*>(all.data) + ((all.offset + begin) * sizeof(From));
      if constexpr (std::is_same_v<From, T>) {
        std::memcpy(out.data(), from, out.size_bytes());
      } else {
        for (std::size_t at = 0; at < out.size(); ++at)
          out[at] = static_cast<T>(item_array::load<From>(from, at));
      }
      return true;
    };
    return type_ == data_type::float32 ? copy(float{})
                                       : type_ == data_type::float64 && copy(double{});
  }

  // Sets each row's item of `out` to a function of its item, or to `if_missing`.
  // `convert(block, results)` is that function for many items; it is called without the GIL, and of
  // a categorical it sees only the categories. The caller holds the GIL, and Ctrl-C stops this.
  template <class Out, class Convert>
  void transform(std::span<Out> out, Out if_missing, const Convert& convert) const {
    item_block block;
    const auto convert_all = [&](const chunk& part, std::span<Out> results) {
      in_steps(results.size(), [&](std::size_t begin, std::size_t count) {
        block.reset(type_);
        part.append_to(block, begin, count);
        convert(block, results.subspan(begin, count));
        for (const std::size_t row : block.missing) results[begin + row] = if_missing;
      });
    };
    std::vector<Out> by_code;
    for (const chunk& part : chunks_) {
      const std::span<Out> results = out.subspan(part.first_row, part.size());
      if (!part.codes || part.items.size > part.size()) {
        convert_all(part, results);
        continue;
      }
      by_code.assign(part.items.size + 1, if_missing);
      convert_all({.items = part.items}, std::span(by_code).first(part.items.size));
      in_steps(results.size(), [&](std::size_t begin, std::size_t count) {
        pick<Out>(*part.codes, begin, by_code, results.subspan(begin, count));
      });
    }
  }

  // Calls visit(block, counts) until it has seen all rows, without the GIL. Of a categorical it
  // sees the categories and a null, with how many rows have each; otherwise `counts` is empty.
  template <class Visit>
  void tally(const Visit& visit) const {
    item_block block;
    for (const chunk& part : chunks_) {
      const bool by_code = part.codes && part.items.size <= part.size();
      const std::vector<std::uint64_t> counts =
          by_code ? count_codes(*part.codes, part.items.size) : std::vector<std::uint64_t>();
      const chunk source = by_code ? chunk{.items = part.items} : part;
      in_steps(by_code ? counts.size() : part.size(), [&](std::size_t begin, std::size_t count) {
        block.reset(type_);
        source.append_to(block, begin, count);
        visit(block, std::span(counts).subspan(by_code ? begin : 0, by_code ? count : 0));
      });
    }
  }

 private:
  struct chunk {
    item_array items;
    std::optional<item_array> codes{};  // if there are any, the items are the categories
    std::size_t first_row = 0;

    [[nodiscard]] std::size_t size() const { return codes ? codes->size : items.size; }
    void append_to(item_block& block, std::size_t begin, std::size_t count) const;
  };

  void add(chunk part);
  // How many rows have each category, and last how many are null.
  static std::vector<std::uint64_t> count_codes(const item_array& codes, std::size_t categories);

  // A step fits in the cache. To take the GIL back can mean a wait, so many steps share one
  // release.
  template <class Work>
  static void in_steps(std::size_t count, const Work& work) {
    constexpr std::size_t step = 8192;
    for (std::size_t begin = 0; begin < count;) {
      check_interrupt();
      const std::size_t end = std::min(count, begin + (64 * step));
      const auto run = [&] {
        for (; begin < end; begin = std::min(end, begin + step))
          work(begin, std::min(step, end - begin));
      };
      count < step ? run() : without_gil(run);
    }
  }

  // The last item of `by_code` is for nulls.
  template <class Out>
  static void pick(const item_array& codes, std::size_t begin, std::span<const Out> by_code,
                   std::span<Out> out) {
    with_integer_type(codes.type, [&]<class Code>(Code /*zero*/) {
      const char* from =
          static_cast<const char*>(codes.data) + ((codes.offset + begin) * sizeof(Code));
      const Out* values = by_code.data();
      const std::size_t last = by_code.size() - 1;
      for (Out& result : out) {
        const auto code = static_cast<std::size_t>(item_array::load<Code>(from, 0));
        result = values[code < last ? code : last];
        from += sizeof(Code);
      }
    });
    if (codes.valid_bits == nullptr) return;
    for (std::size_t row = 0; row < out.size(); ++row) {
      if (codes.is_null(begin + row)) out[row] = by_code.back();
    }
  }

  std::vector<chunk> chunks_;
  std::size_t size_ = 0;
  data_type type_ = data_type::string;
  // What keeps the chunks' memory alive. So to copy or destroy a reader needs the GIL.
  std::vector<nb::object> owners_;
};

}  // namespace labelfuse::python
