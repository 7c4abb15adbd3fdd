#include "labelfuse/graph/coverage.hpp"

#include <array>
#include <map>

#include "column_text.hpp"
#include "command.hpp"
#include "labelfuse/graph/inspect.hpp"
#include "labelfuse/graph/text.hpp"
#include "log_reader.hpp"
#include "table_options.hpp"

namespace labelfuse::cli {
namespace {

// One column's cells, gathered so that they are looked up in batches.
class cell_batch {
 public:
  cell_batch(const column_info& column, char separator)
      : counter(column),
        type_(column.table.key_type()),
        values_(type_),
        has_decimal_comma_(separator != ',' && is_real(type_)) {}

  void add(const std::string& cell) {
    if (type_ == data_type::string) {
      values_.push_back(cell);
    } else if (const std::optional<any_value> number = number_in(cell)) {
      values_.push_back(*number);
    } else if (is_missing(cell)) {
      counter.add_nulls(1);
    } else {
      others_.push_back(cell);
    }
  }

  void flush() {
    counter.add(values_.finish());
    counter.add(others_.finish());
  }

  coverage_counter counter;

 private:
  [[nodiscard]] std::optional<any_value> number_in(const std::string& cell) const {
    if (type_ == data_type::boolean) {
      const std::string word = CLI::detail::to_lower(std::string(trim(cell)));
      if (word == "true" || word == "false") return word == "true";
    }
    if (!has_decimal_comma_) return parse_cell(type_, cell);
    std::string digits = cell;
    std::ranges::replace(digits, ',', '.');
    return parse_cell(type_, digits);
  }

  // As pandas, R, databases and spreadsheets write a missing number.
  static bool is_missing(std::string_view cell) {
    constexpr std::array<std::string_view, 9> marks{"",     "na",   "n/a",  "#n/a", "nan",
                                                    "null", "none", "<na>", "\\n"};
    return std::ranges::count(marks, CLI::detail::to_lower(std::string(trim(cell)))) > 0;
  }

  data_type type_;
  any_column::builder values_;
  any_column::builder others_{data_type::string};  // what is no number, among numbers
  bool has_decimal_comma_;
};

class covering : public command {
 public:
  explicit covering(CLI::App& program)
      : command(program, "coverage",
                "Count the values in a CSV file that the model does not know") {
    takes_input();
    options->add_option("LOG", log_, "A CSV file with a header, or - for standard input")
        ->required();
    options
        ->add_option("--max-unknown", limit_,
                     "Exit with status 1 if a column has a greater share of unknown values, such "
                     "as 0.01 or 1%")
        ->type_name("SHARE");
    options->add_option("--column", chosen_, "Only this column of the model; may be repeated")
        ->allow_extra_args(false);
    options->add_option("--map", pairs_, "COLUMN=NAME, if the log has another name for a column")
        ->allow_extra_args(false);
    options->add_option("--top", top_, "How many of the commonest unknown values to list")
        ->check(CLI::NonNegativeNumber)
        ->capture_default_str();
    options->add_option("--separator", separator_, separator_help);
    options->add_option("--encoding", encoding_, encoding_help)->capture_default_str();
    offers_json();
  }

 private:
  int run() override {
    const double most = share_limit();
    const std::string separators = separators_for(separator_);
    if (input == "-" && log_ == "-")
      throw CLI::ValidationError("LOG", "only one file can come from standard input");
    const std::vector<column_info> wanted = wanted_columns(coverage_columns(load()));
    std::vector<column_coverage> results;
    try {
      results = count(wanted, separators);
    } catch (const error& problem) {
      fail(errc::io_error, {shown_path(log_), ": ", problem.cause()}, {problem.mend()});
    }
    status.finish();
    if (!order_notice_.empty()) notice({order_notice_});
    fusion_warnings warnings("values that it was trained on may count as unknown");
    json_value list = json_value::array();
    std::vector<std::string> failed;
    for (std::size_t at = 0; at < results.size(); ++at) {
      if (wanted[at].note.keys_dropped) warnings.add(wanted[at]);
      warn_of_spaces(results[at], wanted[at]);
      if (results[at].share() > most) failed.push_back(results[at].column);
      list.push_back(to_json(results[at]));
      if (!json) std::cout << to_text(results[at], {.truncation_hint = "--top lists more"});
    }
    warnings.finish();
    if (json) print_json({{"columns", list}});
    if (failed.empty()) return 0;
    notice({"more than ", percent(most), " of the values are unknown in ", quote_all(failed)});
    return 1;
  }

  [[nodiscard]] double share_limit() const {
    const bool is_percent = limit_.ends_with('%');
    const std::optional<any_value> number =
        parse_cell(data_type::float64, limit_.substr(0, limit_.size() - (is_percent ? 1 : 0)));
    const double share = number ? number->as<double>() / (is_percent ? 100 : 1) : -1;
    if (share >= 0 && share <= 1) return share;
    throw CLI::ValidationError("--max-unknown",
                               quote(limit_) + " is not a share from 0 to 1, or from 0% to 100%");
  }

  std::vector<column_info> wanted_columns(std::vector<column_info> all) {
    if (all.empty()) fail(errc::not_found, {"the model looks up none of its input columns"});
    std::vector<std::string> names;
    names.reserve(all.size());
    for (const column_info& each : all) names.push_back(each.name);
    std::vector<std::string> given = chosen_;
    for (const std::string& pair : pairs_)
      given.push_back(log_names_.insert(split_pair(pair)).first->first);
    for (const std::string& name : given) {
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

  // A matrix's columns have no names, so a log of exactly its width is taken in order.
  bool goes_by_order(const std::vector<column_info>& wanted, const log_reader& log) {
    if (!wanted[0].position) return false;
    const std::vector<tensor_info> graph = inspect(file()).inputs;
    const auto matrix = std::ranges::find(graph, wanted[0].input, &tensor_info::name);
    const auto is_unnamed = [&](const column_info& each) {
      return each.position && each.input == wanted[0].input && !log.has(each.name);
    };
    if (!log_names_.empty() || matrix == graph.end() || !std::ranges::all_of(wanted, is_unnamed))
      return false;
    const auto shape = matrix->shape.value_or(std::vector<std::int64_t>());
    if (shape.size() != 2 || std::cmp_not_equal(shape[1], log.header().size())) return false;
    order_notice_ = concat({"the columns of ", quote(matrix->name), " are taken to be ",
                            quote_all(log.header()), " in this order; if not, give --map"});
    return true;
  }

  std::vector<column_coverage> count(const std::vector<column_info>& wanted,
                                     const std::string& separators) {
    std::vector<std::string> names;
    names.reserve(wanted.size());
    for (const column_info& each : wanted)
      names.push_back(log_names_.contains(each.name) ? log_names_.at(each.name) : each.name);
    status.stage("reading the log");
    log_reader log(log_, encoding_, separators, names);
    const bool by_order = goes_by_order(wanted, log);
    std::vector<std::size_t> places;
    std::vector<cell_batch> batches;
    for (std::size_t at = 0; at < wanted.size(); ++at) {
      places.push_back(by_order ? wanted[at].position.value_or(0) : log.place_of(names[at]));
      batches.emplace_back(wanted[at], log.separator());
    }
    std::uint64_t rows = 0;
    log.read([&](const csv_row& row) {
      for (std::size_t at = 0; at < places.size(); ++at) batches[at].add(row.cells[places[at]]);
      if (++rows % rows_in_batch != 0) return;
      for (cell_batch& each : batches) each.flush();
      status.count_rows(rows);
    });
    if (rows == 0) fail(errc::invalid_argument, {"the log has a header, but no rows"});
    std::vector<column_coverage> results;
    for (cell_batch& each : batches) {
      each.flush();
      results.push_back(each.counter.result(top_));
    }
    return results;
  }

  // The spaces may be the log's, as after each comma, and not what the model was given.
  static void warn_of_spaces(const column_coverage& result, const column_info& column) {
    if (column.table.key_type() != data_type::string) return;
    for (const value_count& each : result.commonest) {
      const std::string text = each.value.to_string();
      if (!known_key(column, trim(text))) continue;
      notice({quote(column.name), " knows ", quote(text),
              " only without the spaces at its ends; cells are taken as written"});
      return;
    }
  }

  static json_value to_json(const column_coverage& result) {
    json_value commonest = json_value::array();
    for (const value_count& each : result.commonest)
      commonest.push_back({{"value", json_item(each.value)}, {"count", each.count}});
    return {{"column", json_text(result.column)},
            {"rows", result.rows},
            {"unknown", result.unknown},
            {"share", result.share()},
            {"distinct_unknown", result.distinct_unknown},
            {"commonest", commonest},
            {"refuses_unknown", result.refuses_unknown}};
  }

  static constexpr std::uint64_t rows_in_batch = 2048;

  std::string log_;
  std::string limit_ = "1";
  std::vector<std::string> chosen_;
  std::vector<std::string> pairs_;
  std::map<std::string, std::string> log_names_;
  std::size_t top_ = 5;
  std::string separator_;
  std::string encoding_ = "UTF-8";
  std::string order_notice_;
};

}  // namespace

std::unique_ptr<command> coverage_command(CLI::App& program) {
  return std::make_unique<covering>(program);
}

}  // namespace labelfuse::cli
