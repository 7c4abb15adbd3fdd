#pragma once

// Goes over the main graph once, and collects for each input column the tables that it ends in and
// the nodes that fail on some of its values.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "labelfuse/analysis/key_analysis.hpp"
#include "labelfuse/analysis/outcomes.hpp"
#include "labelfuse/ir/categories.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

struct column_reads {
  struct table {
    const node* holder;
    key_function way;
  };

  input_column column;
  std::vector<table> tables;
  std::set<const node*> passed;      // tables that only lead to a later one, or to an imputer
  std::vector<key_function> checks;  // only their marks count
  std::string problem;
};

inline bool is_dict_vectorizer(const node& each) {
  return each.op == opcode::other && each.proto->op_type() == "DictVectorizer";
}

class column_survey {
 public:
  static constexpr std::int64_t most_columns_traced = 1 << 16;

  // It has read nothing, and only traces.
  column_survey() = default;

  // Precondition: the index's facts are derived.
  explicit column_survey(model_index& index) {
    for (const node* each : index.main().nodes) {
      if (each->is(family::lookup) || each->op == opcode::one_hot) add_table(*each);
      if (each->op == opcode::tf_idf) add_token_counts(*each);
      if (is_dict_vectorizer(*each)) add_dictionary(*each);
      if (each->op == opcode::where) add_imputer(*each);
      if (each->op == opcode::cast && each->in().known.type == data_type::string)
        add_check(*each, 0);
      if (is_any_of(each->op, {opcode::gather, opcode::gather_nd})) add_index_check(*each);
    }
    spread_whole_matrices();
    for (auto& each : reads) {
      std::erase_if(each.second.tables, [&](const column_reads::table& table) {
        return each.second.passed.contains(table.holder);
      });
    }
  }

  // The functions of the tensor's columns that no table has read yet.
  std::vector<const key_function*> raw_columns_in(const value& tensor) {
    std::vector<const key_function*> found;
    for (const row_position position : positions_in(tensor)) {
      const attempt<key_function>& way = paths_.of(tensor, position);
      if (way && way->follows) found.push_back(&*way);
    }
    return found;
  }

  // In the order of the inputs and their columns.
  std::map<std::pair<std::size_t, row_position>, column_reads> reads;
  std::set<const node*> tokenizers;  // that hand whole values to a table

 private:
  column_reads& reads_of(const input_column& column) {
    column_reads& found = reads[{column.input->id, column.position}];
    found.column = column;
    return found;
  }

  // The whole tensor if one function gives all of it, and otherwise each of its columns.
  std::vector<row_position> positions_in(const value& tensor) {
    const std::int64_t width = row_width(tensor);
    if (width <= 1 || width > most_columns_traced || paths_.of(tensor, {})) return {std::nullopt};
    std::vector<row_position> positions;
    positions.reserve(static_cast<std::size_t>(width));
    for (std::int64_t at = 0; at < width; ++at) positions.emplace_back(at);
    return positions;
  }

  void add_result(const node& holder, const attempt<key_function>& before,
                  const attempt<key_function>& after) {
    if (!after) {
      // A later table that cannot be read leaves the earlier one as the column's last.
      const std::optional<input_column> column =
          before ? std::optional(before->column) : column_in(holder.in());
      if (column && (!before || before->follows)) {
        reads_of(*column).problem =
            after.declined() ? after.why().reason : "its values cannot be followed to its table";
      }
      return;
    }
    column_reads& found = reads_of(after->column);
    found.passed.insert(before->behind.begin(), before->behind.end());
    found.tables.push_back({.holder = &holder, .way = *after});
  }

  void add_table(const node& holder) {
    for (const row_position position : positions_in(holder.in())) {
      const attempt<key_function>& before = paths_.of(holder.in(), position);
      if (before && holder.op == opcode::one_hot) {
        add_result(holder, before, through_one_hot(*before, holder));
      } else {
        add_result(holder, before, before ? paths_.of(holder.out(), position) : before);
      }
    }
  }

  static attempt<key_function> through_one_hot(const key_function& way, const node& one_hot) {
    attempt<key_function> after = after_table(as_run, way, one_hot);
    if (!after) return after;
    const word rare = first_infrequent(one_hot);
    const word dropped = dropped_position(one_hot, category_count(one_hot));
    const raw_column positions = after->outcomes();
    after->table = after->table.with_outcomes(
        make_words(data_type::int64, positions.size(), [&](std::size_t at) {
          const word position = std::min(positions.words[at], rare);
          if (position == dropped) return word{-1};
          return position > dropped ? position - 1 : position;
        }));
    return after;
  }

  // For `drop`, scikit-learn picks all of a one-hot's columns but one.
  static word dropped_position(const node& one_hot, std::size_t categories) {
    constexpr word none = std::numeric_limits<word>::max();
    const value& hot = look_ahead(one_hot.out(), keeps_columns);
    const node* pick = hot.sole_reader();
    if (pick == nullptr || hot.uses[0].slot != 0 || row_width(one_hot.in()) != 1) return none;
    const std::optional<selection> kept = selection_of(*pick);
    const auto width = static_cast<std::int64_t>(categories);
    if (!kept || kept->count() != width - 1 || kept->runs.size() > 2 ||
        row_width(pick->out()) != width - 1)
      return none;
    const interval first = kept->runs.front();
    if (kept->runs.size() == 1) return first.begin == 0 ? first.end : 0;
    return first.begin == 0 && kept->runs.back().begin == first.end + 1 ? first.end : none;
  }

  // scikit-learn lists infrequent categories last, splits their columns off and adds them up.
  static word first_infrequent(const node& one_hot) {
    constexpr word none = std::numeric_limits<word>::max();
    const node* split = look_ahead(one_hot.out(), keeps_columns).sole_reader();
    if (split == nullptr || split->op != opcode::split || split->outputs.size() != 2 ||
        split->outputs[1] == nullptr || row_width(one_hot.in()) != 1)
      return none;
    const node* sum = split->outputs[1]->sole_reader();
    const bool adds_up = sum != nullptr && sum->op == opcode::reduce_sum &&
                         row_width(sum->out()) == 1 && row_width(split->out()) > 0;
    return adds_up ? row_width(split->out()) : none;
  }

  void add_token_counts(const node& tf_idf) {
    const node* tokenizer = whole_value_tokenizer(tf_idf);
    const attempt<lookup_table> words = tokenizer != nullptr ? counted_words(tf_idf) : refusal{};
    if (!words) return;
    const attempt<key_function>& before = paths_.of(tokenizer->in(), {});
    if (!before || (before->keys().is_text() && !has_unlikely_separators(*tokenizer))) return;
    add_result(tf_idf, before, after_lookup(as_run, *before, tf_idf, *words));
    tokenizers.insert(tokenizer);
  }

  // Its input is a map, whose keys are the raw values.
  void add_dictionary(const node& holder) {
    raw_column keys = items_of(*holder.proto, "string_vocabulary");
    if (keys.size() == 0) keys = items_of(*holder.proto, "int64_vocabulary");
    const value& input = before_identities(holder.in(), holder.home);
    if (keys.size() == 0 || !input.is_input) return;
    const key_function before(as_run, {.input = &input, .position = {}}, keys.type);
    const lookup_table positions(keys, join(count_from(0, keys.size()), one_item(word{-1})),
                                 key_rules::version2);
    add_result(holder, before, after_lookup(as_run, before, holder, positions));
  }

  // An imputer's test for missing values is a table, but no vocabulary.
  void add_imputer(const node& where) {
    for (const key_function* way : raw_columns_in(where.out()))
      reads_of(way->column).passed.insert(way->behind.begin(), way->behind.end());
  }

  // fails(outcomes) tells on which outcomes of `tensor` the run fails.
  template <class Fails>
  void add_check(const value& tensor, const Fails& fails) {
    for (const row_position position : positions_in(tensor)) {
      const attempt<key_function>& way = paths_.of(tensor, position);
      if (!way || way->first == nullptr) continue;
      const std::vector<bool> failing = fails(way->outcomes());
      key_function& check = reads_of(way->column).checks.emplace_back(*way);
      for (std::size_t at = 0; at < check.marks.size(); ++at)
        check.marks[at].fails = at < failing.size() && failing[at];
    }
  }

  void add_check(const node& reader, std::size_t slot) {
    add_check(*reader.inputs[slot], [&](const raw_column& outcomes) {
      return failures_at(reader, slot, outcomes).fails;
    });
  }

  void add_index_check(const node& gather) {
    if (!refuses_unknown(gather)) return;
    add_check(gather, 1);
    // For many columns `optimize` refuses by their sum, which an unknown key makes infinite.
    const node* encoder = look_back(*gather.inputs[1], gather.home, only_moves).producer;
    if (encoder == nullptr || !encoder->is(family::lookup)) return;
    const node* sum = look_back(encoder->in(), gather.home, only_moves).producer;
    if (sum == nullptr || sum->op != opcode::reduce_sum) return;
    const raw_column infinity = one_item(from_word<float>(0x7F800000));
    const attempt<lookup_table> table = table_in(*encoder);
    const attempt<raw_column> index =
        table ? table->look_up(infinity, semantics::runtime) : refusal{};
    if (!index || failures_at(gather, 1, *index).fails != std::vector{true}) return;
    add_check(sum->in(), [&](const raw_column& outcomes) {
      std::vector<bool> failing(outcomes.type == infinity.type ? outcomes.size() : 0);
      for (std::size_t at = 0; at < failing.size(); ++at)
        failing[at] = same_item(outcomes, at, infinity, 0);
      return failing;
    });
  }

  // Where some columns of a matrix go on alone, a table of the whole is listed under each column.
  void spread_whole_matrices() {
    std::vector<column_reads> wholes;
    for (auto at = reads.begin(); at != reads.end();) {
      const auto next = std::next(at);
      if (!at->first.second && next != reads.end() && next->first.first == at->first.first &&
          row_width(*at->second.column.input) <= most_columns_traced &&
          row_width(*at->second.column.input) > 0) {
        wholes.push_back(std::move(at->second));
        reads.erase(at);
      }
      at = next;
    }
    for (const column_reads& whole : wholes) {
      for (std::int64_t at = 0; at < row_width(*whole.column.input); ++at) {
        column_reads& own = reads_of({.input = whole.column.input, .position = at});
        own.passed.insert(whole.passed.begin(), whole.passed.end());
        own.checks.insert(own.checks.end(), whole.checks.begin(), whole.checks.end());
        own.tables.insert(own.tables.end(), whole.tables.begin(), whole.tables.end());
        if (own.problem.empty()) own.problem = whole.problem;
      }
    }
  }

  key_analysis paths_{as_run, [](const value& each) { return each.is_input; }};
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
