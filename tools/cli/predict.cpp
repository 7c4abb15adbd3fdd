#include <deque>
#include <future>
#include <map>
#include <numeric>
#include <set>
#include <thread>
#include <utility>

#include "command.hpp"
#include "json.hpp"
#include "log_options.hpp"
#include "row_block.hpp"
#include "score_columns.hpp"
#include "terminal.hpp"

namespace labelfuse::cli {
namespace {

class predicting : public command {
 public:
  explicit predicting(CLI::App& program)
      : command(program, "predict", "Score the rows of a CSV file, without a runtime") {
    takes_input();
    options->add_option("ROWS", log_.path, "A CSV file with a header, or - for standard input")
        ->required();
    takes_output("The CSV file to write, or - for standard output");
    options->add_option("--keep", kept_, "A column of ROWS to copy, such as an id; may be repeated")
        ->allow_extra_args(false);
    options->add_option("--only", chosen_, "Only this output of the model; may be repeated")
        ->allow_extra_args(false);
    add_share_option(*options, "--max-refused", most_refused_,
                     "Fail, and leave OUT as it was, if a greater share of the rows is refused, "
                     "such as 0.01 or 1%; by default 0");
    options->add_option("--threads", threads_, "By default, or with 0, one for each core")
        ->check(CLI::Range(0, 1024));
    options
        ->add_option(
            "--null", nulls_,
            "A word for a missing value, such as NA, or '' if there is none; may be repeated")
        ->allow_extra_args(false);
    log_.add_to(*options);
    offers_json();
  }

 private:
  int run() override {
    log_.check(input);
    refuse_to_overwrite_input();
    protect(log_.path);
    scoring_plan plan{.model = compile(load(), {.missing = log_.missing}), .nulls = nulls_};
    choose_ports(plan);
    const std::vector<std::string> names = input_columns(plan);
    std::unique_ptr<log_reader> rows;
    log_.reading([&] {
      rows = log_.open(names);
      find_columns(plan, *rows, names);
    });
    const std::string header = header_of(plan);
    const stream_writer write = [&](std::ostream& out) {
      status.stage("scoring");
      out << header;
      log_.reading([&] { score(plan, *rows, out); });
    };
    save({{.path = output, .content = write}});
    if (const std::string empty = rows->empty_rows_notice(); !empty.empty()) notice({empty});
    for (const auto& [column, unknown] : total_.unknown) {
      notice({quote(plan.header[plan.places[column]]), " is no key of the model in ", unknown.rows,
              " of ", counted(total_.rows, "row"), ", such as ", quote(unknown.first), " in line ",
              unknown.line});
    }
    if (json) {
      print_json({{"rows", total_.rows}, {"refused", total_.refused}});
    } else {
      print({"scored ", counted(total_.rows - total_.refused, "row"),
             total_.refused > 0 ? concat({", and refused ", total_.refused}) : ""});
    }
    return 0;
  }

  void choose_ports(scoring_plan& plan) const {
    for (const std::string& name : chosen_) plan.outputs.push_back(output_named(plan.model, name));
    if (chosen_.empty()) plan.outputs = usual_outputs(plan.model);
    std::set<std::size_t> needed;
    for (const std::size_t at : plan.outputs) {
      const std::vector<std::size_t>& own = plan.model.outputs()[at].needed_inputs;
      needed.insert(own.begin(), own.end());
    }
    plan.inputs.assign(needed.begin(), needed.end());
  }

  // The file's name for each item of the inputs. The plan gets their keys.
  [[nodiscard]] std::vector<std::string> input_columns(scoring_plan& plan) {
    std::map<std::string, any_encoder> tables;
    for (const column_info& each : columns(file())) {
      if (each.table.key_type() == data_type::string)
        tables.insert_or_assign(each.name, each.table);
    }
    // One table may read a whole matrix, so each is indexed once.
    std::map<std::string, std::optional<text_keys>> keys;
    const auto keys_of = [&](const std::string& name) {
      const auto [entry, is_new] = keys.try_emplace(name);
      if (is_new && tables.contains(name))
        entry->second = text_keys_of(tables_.emplace_back(tables.at(name)));
      return entry->second;
    };
    plan.keys.resize(kept_.size());
    std::vector<std::string> names;
    for (const std::size_t input_at : plan.inputs) {
      const port& own = plan.model.inputs()[input_at];
      for (std::size_t at = 0; at < own.width; ++at) {
        names.push_back(own.width == 1 ? own.name : concat({own.name, "[", at, "]"}));
        plan.keys.push_back(keys_of(tables.contains(own.name) ? own.name : names.back()));
      }
    }
    log_.expect_mapped_among(names, "the outputs need no column ");
    for (std::string& each : names) each = log_.name_of(each);
    return names;
  }

  void find_columns(scoring_plan& plan, const log_reader& rows,
                    const std::vector<std::string>& names) const {
    plan.header = rows.header();
    plan.separator = rows.separator();
    plan.places = rows.places_of(kept_, "give --keep one of those");
    plan.kept = plan.places.size();
    std::vector<std::size_t> places(plan.header.size());
    if (log_.in_order) {
      if (plan.inputs.size() != 1)
        throw CLI::ValidationError("--in-order", "the model does not take one matrix");
      std::iota(places.begin(), places.end(), 0);
      // Columns that are kept may stand beside the matrix's.
      if (places.size() > names.size())
        std::erase_if(places,
                      [&](std::size_t each) { return std::ranges::count(plan.places, each) > 0; });
      // pandas writes its row numbers under no name.
      if (places.size() == names.size() + 1 && plan.header[places[0]].empty())
        places.erase(places.begin());
      rows.expect_header(tables_);
      if (places.size() != names.size())
        rows.expect_width(plan.model.inputs()[plan.inputs[0]].name, names.size());
    } else {
      const bool is_matrix = plan.inputs.size() == 1 && names.size() > 1;
      places = rows.places_of(
          names,
          is_matrix
              ? "give --in-order if the file's columns are the matrix's, or name each with --map"
              : "give its name there with --map, or choose outputs with --only");
    }
    plan.places.insert(plan.places.end(), places.begin(), places.end());
  }

  // No name comes twice, so a kept column named like an output gives way.
  [[nodiscard]] std::string header_of(const scoring_plan& plan) const {
    std::vector<std::string> names(plan.kept);
    for (const std::size_t at : plan.outputs) {
      for (std::string& each : column_names(file(), plan.model, plan.model.outputs()[at]))
        names.push_back(std::move(each));
    }
    for (std::size_t at = 0; at < plan.kept; ++at) names[at] = plan.header[plan.places[at]];
    std::map<std::string, std::size_t> uses{{"refused", 1}};
    for (std::size_t step = 0; step < names.size(); ++step) {
      std::string& name = names[(step + plan.kept) % names.size()];
      const std::string own = name;
      while (uses[name]++ > 0) name = concat({own, "_", uses[own]++});
    }
    std::string line;
    for (const std::string& each : names) {
      append_cell(line, each);
      line += ',';
    }
    return line + "refused\n";
  }

  // This thread reads and writes, and others score a few blocks ahead.
  void score(const scoring_plan& plan, log_reader& rows, std::ostream& out) {
    const unsigned count =
        threads_ != 0 ? threads_ : std::max(1U, std::thread::hardware_concurrency());
    std::deque<std::future<scored_rows>> pending;
    const auto write_first = [&] {
      take(pending.front().get(), out);
      pending.pop_front();
    };
    row_block block(plan);
    const auto start = [&] {
      if (pending.size() >= count) write_first();
      pending.push_back(
          std::async(count > 1 ? std::launch::async | std::launch::deferred : std::launch::deferred,
                     &row_block::score, std::exchange(block, row_block(plan))));
    };
    rows.read([&](const csv_row& row) {
      block.add(row);
      if (block.is_full()) start();
      return out.good();
    });
    if (!block.is_empty()) start();
    while (!pending.empty()) write_first();
    if (!out.good() ||
        static_cast<double>(total_.refused) <= most_refused_ * static_cast<double>(total_.rows))
      return;
    fail(errc::invalid_argument, {"the model refuses ", total_.refused, " of ",
                                  counted(total_.rows, "row"), ", which is more than ",
                                  percent(most_refused_), "; the first is ", total_.first_refusal});
  }

  void take(const scored_rows& scored, std::ostream& out) {
    if (total_.refused == 0) total_.first_refusal = scored.first_refusal;
    total_.rows += scored.rows;
    total_.refused += scored.refused;
    if (total_.refused > 0 && most_refused_ == 0) {
      fail(errc::invalid_argument, {"the model refuses ", total_.first_refusal},
           {"to score the other rows, give --max-refused"});
    }
    for (const auto& [column, unknown] : scored.unknown) {
      const auto [sum, is_new] = total_.unknown.try_emplace(column, unknown);
      if (!is_new) sum->second.rows += unknown.rows;
    }
    out << scored.text;
    status.count_rows(total_.rows);
  }

  log_options log_;
  std::vector<std::string> kept_;
  std::vector<std::string> chosen_;
  std::vector<std::string> nulls_;
  std::vector<any_encoder> tables_;  // those that look up text of the inputs
  double most_refused_ = 0;
  unsigned threads_ = 0;
  scored_rows total_;
};

}  // namespace

std::unique_ptr<command> predict_command(CLI::App& program) {
  return std::make_unique<predicting>(program);
}

}  // namespace labelfuse::cli
