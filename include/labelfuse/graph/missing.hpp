#pragma once

// What a null means. It is one thing however it arrives, and its meaning belongs to the model's
// column. In order, that is:
//
// 1. what the caller states, or the model has recorded;
// 2. among floats, NaN; otherwise the marker of the column's imputer, or else its key "nan";
// 3. an error if it has the key "None" or "<NA>", which may be a real category;
// 4. an unknown key, but an error in an integer that is used as a number.

#include <map>
#include <string>
#include <vector>

#include "labelfuse/predict/ports.hpp"
#include "labelfuse/proto/model_ref.hpp"

namespace labelfuse {

/// By the name of each input of strings or numbers, a rule for each item of a row, or a single one
/// if they are all alike. Throws `error` if the graph is malformed.
///
///     bool refuses = missing_rules(model).at("finish")[0].kind == on_missing::error;
LABELFUSE_FUNCTION std::map<std::string, std::vector<missing_rule>> missing_rules(model_view model);

/// Records these choices in the model's metadata, in place of earlier ones for the same columns.
/// Throws `error`, with the model unchanged, if there is no such column, its type cannot hold the
/// value, or the model only looks the column up and has no such key. A number may be given as its
/// text.
///
///     record_missing(model, {{"finish", "None"}});
LABELFUSE_FUNCTION void record_missing(model_ref model, const missing_choices& choices);

}  // namespace labelfuse

#ifndef LABELFUSE_COMPILED
#include "labelfuse/graph/detail/api/missing.hpp"
#endif
