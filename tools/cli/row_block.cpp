#include "row_block.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <deque>
#include <limits>
#include <type_traits>

#include "log_cells.hpp"

namespace labelfuse::cli {
namespace {

// Calls visit(T{}) with the type of a port's items.
template <class Visit>
void with_item_type(data_type type, const Visit& visit) {
  const auto visit_own = [&](auto... zeros) {
    ((any_value(zeros).type() == type ? visit(zeros) : void()), ...);
  };
  visit_own(std::string_view(), float{}, double{}, bool{}, std::int8_t{}, std::int16_t{},
            std::int32_t{}, std::int64_t{}, std::uint8_t{}, std::uint16_t{}, std::uint32_t{},
            std::uint64_t{});
}

template <class T>
void append_item(std::string& out, const void* items, std::size_t at) {
  const T item = static_cast<const T*>(items)[at];
  if constexpr (std::is_same_v<T, std::string_view>) {
    append_cell(out, item);
  } else if constexpr (std::is_same_v<T, bool>) {
    out += item ? "true" : "false";
  } else {
    std::array<char, 32> digits{};
    out.append(digits.data(),
               std::to_chars(digits.data(), digits.data() + digits.size(), item).ptr);
  }
}

bool is_number(std::string_view text) {
  return number_in(text, data_type::float64, ';').has_value() &&
         text.find_first_of("0123456789") != std::string_view::npos;
}

// As R, pandas, spreadsheets and databases write a null. Any of them can be a category too.
bool may_be_null(std::string_view text) {
  constexpr std::array<std::string_view, 11> words{"NA",   "N/A",  "n/a",  "#N/A", "NaN", "nan",
                                                   "NULL", "null", "None", "<NA>", "\\N"};
  return text.size() <= 4 && std::ranges::find(words, text) != words.end();
}

// A spreadsheet saves True as TRUE, so a boolean that is no key gets the table's spelling.
std::string_view as_key(const text_keys& table, std::string_view text) {
  constexpr std::array<std::array<std::string_view, 3>, 2> booleans{
      {{"True", "true", "TRUE"}, {"False", "false", "FALSE"}}};
  for (const auto& spellings : booleans) {
    if (text.size() != spellings[0].size() || std::ranges::count(spellings, text) == 0) continue;
    for (const std::string_view each : spellings) {
      if (table.contains(each)) return each;
    }
  }
  return text;
}

}  // namespace

text_keys text_keys_of(const any_encoder& table) {
  return {table.keys().as<std::string>(), std::vector<std::uint8_t>(table.size(), 1), 0,
          on_repeat::unchecked};
}

void append_cell(std::string& out, std::string_view text) {
  const auto is_special = [](char each) {
    return each == ',' || each == '"' || each == ';' || each == '|' ||
           static_cast<unsigned char>(each) < ' ';
  };
  if (text.empty()) return;
  if (is_formula(text) && !is_number(text)) {
    out += quoted_cell(concat({"'", text}));
  } else if (text.front() == ' ' || text.back() == ' ' || std::ranges::any_of(text, is_special)) {
    out += quoted_cell(std::string(text));
  } else {
    out += text;
  }
}

class row_block::scorer {
 public:
  explicit scorer(const row_block& block)
      : block_(&block),
        plan_(block.plan_),
        rows_(block.lines_.size()),
        given_(plan_->model.inputs().size()),
        wanted_(plan_->model.outputs().size()),
        refused_(rows_),
        reasons_(rows_) {
    std::size_t column = plan_->kept;
    for (const std::size_t at : plan_->inputs) {
      const port& own = plan_->model.inputs()[at];
      with_item_type(own.type, [&]<class T>(T /*type*/) { given_[at] = read<T>(own, column); });
      column += own.width;
    }
    for (const std::size_t at : plan_->outputs) {
      const port& own = plan_->model.outputs()[at];
      with_item_type(own.type, [&]<class T>(T /*type*/) {
        if (wanted_[at].data() == nullptr)
          wanted_[at] = {own.type, room_for<T>(rows_ * own.width), rows_ * own.width};
        results_.push_back(
            {.items = wanted_[at].data(), .width = own.width, .append = &append_item<T>});
      });
    }
    // A point before three digits parts thousands if a comma is the decimal mark.
    for (const auto& [row, place] : doubtful_) {
      if (has_decimal_comma_) refuse(row, place, "may have a thousands separator");
    }
    plan_->model.try_run(rows_, given_, wanted_, refused_);
  }

  scored_rows write() {
    scored_rows all;
    all.rows = rows_;
    all.unknown = std::move(unknown_);
    for (std::size_t row = 0; row < rows_; ++row) {
      std::string& reason = reasons_[row];
      if (reason.empty() && refused_[row] != 0) reason = plan_->model.why_refused(row, given_);
      write_row(all.text, row);
      if (!reason.empty() && all.refused++ == 0)
        all.first_refusal = concat({"line ", block_->lines_[row], ", where ", reason});
    }
    return all;
  }

 private:
  struct result {
    const void* items;
    std::size_t width;
    void (*append)(std::string&, const void*, std::size_t);
  };

  [[nodiscard]] std::string_view cell(std::size_t row, std::size_t column) const {
    return block_->cell(row, column);
  }

  template <class T>
  T* room_for(std::size_t count) {
    auto& words = memory_.emplace_back(((count * sizeof(T)) / sizeof(std::uint64_t)) + 1);
    return reinterpret_cast<T*>(words.data());
  }

  void refuse(std::size_t row, std::size_t column, std::string_view cause) {
    if (!reasons_[row].empty()) return;
    reasons_[row] = concat({quote(plan_->header[plan_->places[column]]), " is ",
                            quote(cell(row, column)), ", which ", cause});
  }

  template <class T>
  input_items read(const port& own, std::size_t first_column) {
    const std::size_t count = rows_ * own.width;
    T* items = room_for<T>(count);
    if constexpr (std::is_same_v<T, std::string_view>) {
      for (std::size_t at = 0; at < own.width; ++at) {
        read_texts(first_column + at, own.missing[own.missing.size() > 1 ? at : 0]);
        for (std::size_t row = 0; row < rows_; ++row) items[(row * own.width) + at] = texts_[row];
      }
      return {own.type, items, count};
    } else {
      auto* is_missing = room_for<std::uint8_t>(count);
      for (std::size_t at = 0, row = 0; row < rows_; ++row) {
        for (std::size_t column = first_column; column < first_column + own.width; ++column, ++at) {
          if (read_number(row, column, own.type, items[at])) continue;
          items[at] = std::numeric_limits<T>::quiet_NaN();
          is_missing[at] = 1;
        }
      }
      return {own.type, items, count, {is_missing, std::is_integral_v<T> ? count : 0}};
    }
  }

  // Into `texts_`. One batch of lookups finds the few cells that need a closer look.
  void read_texts(std::size_t column, const missing_rule& missing) {
    texts_.resize(rows_);
    is_key_.assign(rows_, 1);
    for (std::size_t row = 0; row < rows_; ++row) texts_[row] = cell(row, column);
    const std::optional<text_keys>& keys = plan_->keys[column];
    if (keys) keys->apply(texts_, is_key_);
    for (std::size_t row = 0; row < rows_; ++row) {
      if (texts_[row].empty()) {
        texts_[row] = {};
      } else if (keys && is_key_[row] == 0) {
        texts_[row] = read_unknown(row, column, *keys, missing);
      }
    }
  }

  // Spaces may be part of a key, or padding, as after each comma.
  std::string_view read_unknown(std::size_t row, std::size_t column, const text_keys& keys,
                                const missing_rule& missing) {
    const std::string_view text = cell(row, column);
    if (const std::string_view key = as_key(keys, text); key.data() != text.data()) return key;
    if ((text.front() == ' ' || text.back() == ' ') && keys.contains(trim(text)))
      refuse(row, column, "is a key only without the spaces at its ends");
    if (plan_->nulls.empty() && missing.kind != on_missing::unknown && may_be_null(text))
      refuse(row, column, "may be missing or an unknown key (say which with --null)");
    unknown_text& seen = unknown_[column];
    if (seen.rows++ == 0)
      seen = {.rows = 1, .first = std::string(text), .line = block_->lines_[row]};
    return text;
  }

  // False if it is missing, or no number.
  template <class T>
  bool read_number(std::size_t row, std::size_t column, data_type type, T& item) {
    const std::string_view text = cell(row, column);
    if (plan_->separator != ',' && may_be_thousands(text) &&
        text.find('.') != std::string_view::npos)
      doubtful_.emplace_back(row, column);
    // Most cells need no more than this, which not every standard library has for floats.
    if constexpr (requires { std::from_chars(text.data(), text.data(), item); }) {
      const auto [stop, problem] = std::from_chars(text.data(), text.data() + text.size(), item);
      if (problem == std::errc() && stop == text.data() + text.size()) return true;
    }
    if (is_missing_number(text)) return false;
    // As in a frame, a double that is too small or large for a float is rounded.
    const data_type wide = is_real(type) ? data_type::float64 : type;
    const std::optional<any_value> number = number_in(text, wide, plan_->separator);
    if (!number) {
      const bool is_grouped =
          text.find_first_not_of("0123456789,.' \xC2\xA0", 1) == std::string_view::npos &&
          text.size() > 4 && text.find_first_of(",.' \xC2") != std::string_view::npos;
      refuse(
          row, column,
          concat({"is no ", type_name(type), is_grouped ? ", or has thousands separators" : ""}));
      return false;
    }
    has_decimal_comma_ = has_decimal_comma_ || text.find(',') != std::string_view::npos;
    item = static_cast<T>(number->as<std::conditional_t<std::is_floating_point_v<T>, double, T>>());
    return true;
  }

  void write_row(std::string& out, std::size_t row) const {
    for (std::size_t column = 0; column < plan_->kept; ++column) {
      append_cell(out, cell(row, column));
      out += ',';
    }
    for (const auto& [items, width, append] : results_) {
      for (std::size_t at = row * width; at < (row + 1) * width; ++at) {
        if (reasons_[row].empty()) append(out, items, at);
        out += ',';
      }
    }
    append_cell(out, reasons_[row]);
    out += '\n';
  }

  const row_block* block_;
  const scoring_plan* plan_;
  std::size_t rows_;
  std::deque<std::vector<std::uint64_t>> memory_;
  std::vector<input_items> given_;
  std::vector<output_items> wanted_;
  std::vector<result> results_;
  std::vector<std::uint8_t> refused_;
  std::vector<std::string> reasons_;
  std::vector<std::pair<std::size_t, std::size_t>> doubtful_;
  std::vector<std::string_view> texts_;
  std::vector<std::uint8_t> is_key_;
  std::map<std::size_t, unknown_text> unknown_;
  bool has_decimal_comma_ = false;
};

row_block::row_block(const scoring_plan& plan) : plan_(&plan) {
  std::size_t items = plan.places.size() + 1;
  for (const std::size_t at : plan.outputs) items += plan.model.outputs()[at].width;
  most_rows_ = std::clamp<std::size_t>((std::size_t{1} << 16U) / items, 1, 4096);
  ends_.reserve((most_rows_ * plan.places.size()) + 1);
}

void row_block::add(const csv_row& row) {
  for (std::size_t at = 0; at < plan_->places.size(); ++at) {
    const std::string& text = row.cells[plan_->places[at]];
    if (at < plan_->kept || std::ranges::find(plan_->nulls, text) == plan_->nulls.end())
      bytes_ += text;
    ends_.push_back(bytes_.size());
  }
  lines_.push_back(row.line);
}

bool row_block::is_full() const {
  return lines_.size() >= most_rows_ || bytes_.size() >= (std::size_t{1} << 22U);
}

scored_rows row_block::score() const { return scorer(*this).write(); }

std::string_view row_block::cell(std::size_t row, std::size_t column) const {
  const std::size_t* end = ends_.data() + (row * plan_->places.size()) + column;
  return {bytes_.data() + end[0], end[1] - end[0]};
}

}  // namespace labelfuse::cli
