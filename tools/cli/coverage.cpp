#include "labelfuse/graph/columns.hpp"

#include "column_text.hpp"
#include "command.hpp"
#include "labelfuse/graph/inspect.hpp"
#include "labelfuse/graph/text.hpp"
#include "log_cells.hpp"
#include "log_options.hpp"

namespace labelfuse::cli {
namespace {

// One column's cells, gathered so that they are looked up in batches.
class cell_batch {
 public:
  cell_batch(const column_info& column, char separator)
      : counter(column), type_(column.table.key_type()), values_(type_), separator_(separator) {}

  void add(const std::string& cell, std::size_t line) {
    if (type_ == data_type::string && !cell.empty()) {
      values_.push_back(cell);
    } else if (is_missing_number(cell)) {
      in_line(line, [&] { counter.add_nulls(1); });
    } else if (const std::optional<any_value> number = number_in(cell, type_, separator_)) {
      if (may_be_thousands(cell) && is_known_as_thousands(cell, *number)) refuse(cell, line);
      values_.push_back(*number);
    } else {
      in_line(line, [&] { counter.add(std::vector{cell}); });
    }
  }

  void flush() { counter.add(values_.finish()); }

  coverage_counter counter;

 private:
  template <class Action>
  static void in_line(std::size_t line, const Action& action) {
    try {
      action();
    } catch (const error& problem) {
      fail_at(line, {problem.cause()}, {problem.mend()});
    }
  }

  [[nodiscard]] bool is_known_as_thousands(std::string cell, const any_value& number) const {
    if (counter.column().table.contains(number)) return false;
    std::erase_if(cell, [](char each) { return each == ',' || each == '.'; });
    const std::optional<any_value> whole = parse_cell(type_, cell);
    return whole && counter.column().table.contains(*whole);
  }

  [[noreturn]] void refuse(const std::string& cell, std::size_t line) const {
    fail_at(line,
            {quote(counter.column().name), " knows ", quote(cell),
             " only as a number with a thousands separator"},
            {"write the numbers without them"});
  }

  data_type type_;
  any_column::builder values_;
  char separator_;
};

class covering : public command {
 public:
  explicit covering(CLI::App& program)
      : command(program, "coverage",
                "Count the values in a CSV file that the model does not know") {
    takes_input();
    options->add_option("LOG", log_.path, "A CSV file with a header, or - for standard input")
        ->required();
    add_share_option(
        *options, "--max-unknown", most_unknown_,
        "Exit with status 1 if a column has a greater share of unknown values, such as 0.01 or 1%");
    options->add_option("--column", chosen_, "Only this column of the model; may be repeated")
        ->allow_extra_args(false);
    options->add_option("--top", top_, "How many of the commonest unknown values to list")
        ->check(CLI::NonNegativeNumber)
        ->capture_default_str();
    log_.add_to(*options);
    offers_json();
  }

 private:
  int run() override {
    log_.check(input);
    record_missing(load(), log_.missing);
    const std::vector<column_info> wanted = wanted_columns(coverage_columns(file()));
    std::vector<cell_batch> batches;
    log_.reading([&] { batches = count(wanted); });
    status.finish();
    std::vector<column_coverage> results;
    results.reserve(batches.size());
    for (const cell_batch& each : batches) results.push_back(each.counter.result(top_));
    if (!empty_rows_notice_.empty()) notice({empty_rows_notice_});
    json_value list = json_value::array();
    std::vector<std::string> failed;
    for (std::size_t at = 0; at < results.size(); ++at) {
      warn_of_spaces(results[at], wanted[at]);
      if (results[at].share() > most_unknown_) failed.push_back(results[at].column);
      list.push_back(to_json(results[at]));
      if (!json) std::cout << to_text(results[at], {.truncation_hint = "--top lists more"});
    }
    json_value unread = json_value::array();
    for (const column_info& each :
         chosen_.empty() ? unreadable_columns(file()) : std::vector<column_info>()) {
      unread.push_back(column_json(each));
      if (!json) std::cout << to_text(each);
    }
    if (json) print_json({{"columns", list}, {"unread", unread}});
    if (failed.empty()) return 0;
    notice({"more than ", percent(most_unknown_), " of the values are unknown in ",
            quote_all(failed)});
    return 1;
  }

  std::vector<column_info> wanted_columns(std::vector<column_info> all) {
    if (all.empty()) fail(errc::not_found, {"the model looks up none of its input columns"});
    std::vector<std::string> names;
    names.reserve(all.size());
    for (const column_info& each : all) names.push_back(each.name);
    log_.expect_mapped_among(names, "the model looks up no column ");
    for (const std::string& name : chosen_) {
      if (std::ranges::count(names, name) > 0) continue;
      fail(errc::not_found, {"the model looks up no column ", quote(name)},
           {"choose from ", quote_all(names)});
    }
    std::erase_if(all, [&](const column_info& each) {
      return !chosen_.empty() && std::ranges::count(chosen_, each.name) == 0;
    });
    for (const column_info& each : all) {
      if (each.problem.empty()) continue;
      fail(errc::unsupported, {"the column ", quote(each.name), " cannot be read: ", each.problem},
           {"choose the others with --column"});
    }
    return all;
  }

  // For each column of the model, those of the log. One table may read a whole matrix.
  std::vector<std::pair<std::size_t, std::size_t>> in_order(const std::vector<column_info>& wanted,
                                                            const log_reader& log) {
    const std::vector<tensor_info> inputs = inspect(file()).inputs;
    if (inputs.size() != 1 || inputs[0].shape.value_or(std::vector<std::int64_t>()).size() != 2)
      throw CLI::ValidationError("--in-order", "the model does not take one matrix");
    const std::size_t width = log.header().size();
    const std::int64_t declared = inputs[0].shape.value_or(std::vector<std::int64_t>{-1}).back();
    if (declared >= 0) log.expect_width(inputs[0].name, static_cast<std::size_t>(declared));
    std::vector<std::pair<std::size_t, std::size_t>> pairs;
    for (std::size_t at = 0; at < wanted.size(); ++at) {
      const std::size_t first = wanted[at].position.value_or(0);
      if (first >= width) log.expect_width(inputs[0].name, first + 1);
      for (std::size_t place = first; place < (wanted[at].position ? first + 1 : width); ++place)
        pairs.emplace_back(at, place);
    }
    return pairs;
  }

  std::vector<cell_batch> count(const std::vector<column_info>& wanted) {
    std::vector<std::string> names;
    names.reserve(wanted.size());
    for (const column_info& each : wanted) names.push_back(log_.name_of(each.name));
    status.stage("reading the log");
    const std::unique_ptr<log_reader> opened = log_.open(names);
    log_reader& log = *opened;
    std::vector<std::pair<std::size_t, std::size_t>> pairs;
    if (log_.in_order) {
      pairs = in_order(wanted, log);
      std::vector<any_encoder> tables;
      tables.reserve(wanted.size());
      for (const column_info& each : wanted) tables.push_back(each.table);
      log.expect_header(tables);
    } else {
      const std::string mend =
          concat({"give its name there with --map, ",
                  wanted[0].position ? "or --in-order if the log's columns are the matrix's, " : "",
                  "or choose other columns with --column"});
      for (const std::size_t place : log.places_of(names, mend))
        pairs.emplace_back(pairs.size(), place);
    }
    std::vector<cell_batch> batches;
    batches.reserve(wanted.size());
    for (const column_info& each : wanted) batches.emplace_back(each, log.separator());
    std::uint64_t rows = 0;
    log.read([&](const csv_row& row) {
      for (const auto& [column, place] : pairs) batches[column].add(row.cells[place], row.line);
      if (++rows % rows_in_batch != 0) return true;
      for (cell_batch& each : batches) each.flush();
      status.count_rows(rows);
      return true;
    });
    if (rows == 0) fail(errc::invalid_argument, {"the log has a header, but no rows"});
    for (cell_batch& each : batches) each.flush();
    empty_rows_notice_ = log.empty_rows_notice();
    return batches;
  }

  // The spaces may be the log's, as after each comma, and not what the model was given.
  static void warn_of_spaces(const column_coverage& result, const column_info& column) {
    if (column.table.key_type() != data_type::string) return;
    for (const value_count& each : result.commonest) {
      const std::string text = each.value.to_string();
      if (each.is_missing || !known_key(column, trim(text))) continue;
      notice({quote(column.name), " knows ", quote(text),
              " only without the spaces at its ends; cells are taken as written"});
      return;
    }
  }

  static json_value to_json(const column_coverage& result) {
    json_value commonest = json_value::array();
    for (const value_count& each : result.commonest) {
      commonest.push_back({{"value", json_item(each.value)}, {"count", each.count}});
      if (each.is_missing) commonest.back()["missing"] = true;
    }
    return {{"column", json_text(result.column)},
            {"rows", result.rows},
            {"unknown", result.unknown},
            {"share", result.share()},
            {"distinct_unknown", result.distinct_unknown},
            {"commonest", commonest},
            {"refuses_unknown", result.refuses_unknown}};
  }

  static constexpr std::uint64_t rows_in_batch = 2048;

  log_options log_;
  double most_unknown_ = 1;
  std::vector<std::string> chosen_;
  std::size_t top_ = 5;
  std::string empty_rows_notice_;
};

}  // namespace

std::unique_ptr<command> coverage_command(CLI::App& program) {
  return std::make_unique<covering>(program);
}

}  // namespace labelfuse::cli
