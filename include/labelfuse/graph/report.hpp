#pragma once

// What the functions on models return.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "labelfuse/dynamic/any_encoder.hpp"

namespace labelfuse {

/// Counts over a whole model, subgraphs and functions included. Annotations are nodes only.
struct model_size {
  std::size_t nodes = 0;
  std::size_t encoders = 0;
  std::size_t entries = 0;
  /// OneHotEncoders, and the TfIdfVectorizers that Azure AutoML writes for them.
  std::size_t one_hots = 0;
  /// The most columns in a row of any tensor that a node computes, where its shape is certain.
  std::size_t widest_matrix = 0;
};

/// One rewrite that was made or declined.
struct rewrite_record {
  std::string rule;
  /// Each node's name, or without one its first output's, as in the original model.
  std::vector<std::string> nodes;
  /// Why it was declined; empty if it was made.
  std::string reason;
  /// It can change the last bits of an answer, which only `allow_rounding` permits.
  bool rounds = false;
};

struct optimize_report {
  model_size before;
  model_size after;
  std::vector<rewrite_record> applied;
  /// What still could not be done at the end.
  std::vector<rewrite_record> declined;
  std::vector<std::string> warnings{};  ///< see `edit_warnings`
};

/// One annotation of a model.
struct annotation_info {
  std::string column;
  std::string kind;
  data_type item_type = data_type::string;
  std::size_t size = 0;
};

/// An input or output of a model, as it is declared.
struct tensor_info {
  std::string name;
  /// As `type_name` gives it, a container such as "sequence<map<int64,float>>", or "other".
  std::string type;
  /// -1 for an extent that is left open; nothing if no shape is declared.
  std::optional<std::vector<std::int64_t>> shape;
  std::vector<annotation_info> annotations;
  /// A ZipMap makes it, so `unzip_outputs` would make the model faster.
  bool is_zipped = false;
};

/// One table of a model.
struct table_info {
  /// What chooses it in `find_encoder`.
  std::string name;
  /// The input column that it reads, such as "colour" or "X[3]"; empty if it reads none.
  std::string column;
  /// A OneHotEncoder, as a table from category to position, with -1 for any other key.
  bool is_one_hot = false;
  /// As ONNX Runtime reads it; nothing if it cannot be read, and then `problem` says why.
  std::optional<any_encoder> table;
  std::string problem;
  /// A one-hot that fails the run on any other key.
  bool refuses_unknown = false;
};

struct model_summary {
  std::vector<tensor_info> inputs;
  std::vector<tensor_info> outputs;
  std::vector<table_info> tables;
};

struct select_report {
  std::vector<std::string> outputs;  ///< the full names of those that were kept
  std::vector<std::string> dropped_inputs;
  std::size_t dropped_nodes = 0;
  std::vector<std::string> warnings{};  ///< see `edit_warnings`
};

struct recode_report {
  /// An encoder gives the new codes, rather than nodes that were added after the column.
  bool folded = false;
  /// Every code that the column can hold is known to fit the new type.
  bool checked = false;
  std::vector<std::string> warnings{};  ///< see `edit_warnings`
};

struct rename_report {
  struct change {
    std::string from;
    std::string to;
  };
  struct kept_name {
    std::string name;
    std::string reason;
  };

  std::vector<change> renamed;
  /// Outputs whose column name could not be restored.
  std::vector<kept_name> kept;
  /// Outputs that only copy an input; they are gone if `drop_echoes` was set.
  std::vector<std::string> echoes;
  std::vector<std::string> warnings{};  ///< see `edit_warnings`
};

/// An output that was a ZipMap's.
struct unzipped_output {
  std::string name;
  /// The class of each column of the tensor.
  any_column labels;
};

/// What a key does that a table does not know.
enum class on_unknown : std::uint8_t {
  error,     ///< it fails the run
  zeros,     ///< it sets no column of a one-hot
  fallback,  ///< it becomes the table's fallback; an edit names that value instead
};

/// What `splice_before` did.
struct splice_report {
  /// What unknown keys give, in the type that the input had.
  any_value fallback = 0;
  /// That an embedding got a row, or that a value is no category of a one-hot; and the
  /// `edit_warnings`.
  std::vector<std::string> warnings{};
};

/// How a table's entries changed, by their keys.
struct replace_report {
  any_column added;
  any_column removed;
  any_column changed;
  /// What unknown keys now give.
  std::optional<any_value> fallback{};
  /// What they do in its place, if the table is a one-hot or leads to one.
  std::optional<on_unknown> unknown{};
  std::vector<std::string> warnings{};  ///< see `edit_warnings`
  /// The key that unknown ones now act as, if the edit named one.
  std::optional<any_value> unknown_as{};
};

/// A lookup that `detach` has taken out of a model.
struct detached_table {
  /// The column of the original model that it reads, such as "colour" or "X[3]".
  std::string column;
  /// The input of the rest that takes its values.
  std::string input;
  any_encoder table;
};

enum class severity : std::uint8_t {
  error,    ///< ONNX Runtime refuses the model or every row, or reads outside a row
  warning,  ///< it runs, but perhaps not as it was meant to
};

struct finding {
  labelfuse::severity severity = labelfuse::severity::error;
  /// The node's name, or without one its output's; empty if no one node is at fault.
  std::string node;
  std::string problem;
  std::string mend;
};

}  // namespace labelfuse
