#pragma once

// The public entry to the compiler, and the predictor.

#include <cstddef>
#include <memory>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/compile/c_source.hpp"
#include "labelfuse/compile/entry.hpp"
#include "labelfuse/compile/header.hpp"
#include "labelfuse/graph/compile.hpp"
#include "labelfuse/predict/runner.hpp"
#include "labelfuse/proto/detail/external_data.hpp"
#include "labelfuse/proto/model_file.hpp"

#ifndef LABELFUSE_COMPILED
#include "labelfuse/graph/detail/api/lowering.hpp"
#endif

namespace labelfuse {
namespace detail::inline LABELFUSE_BUILD::flat {

// A stored predictor is this line and then its model, which is compiled again. So it does not
// depend on how this release lays out its steps.
inline constexpr std::string_view stored_mark = "labelfuse predictor ";
inline constexpr std::string_view stored_format = "1\n";

// A predictor holds its weights, so those in data files move into the message.
inline onnx::ModelProto with_weights(const model_file& file) {
  if (!file.missing_data().empty()) {
    fail(errc::io_error,
         {"the model's external data ", quote_all(file.missing_data()), " is not beside it"},
         {"copy it there"});
  }
  onnx::ModelProto whole = file.proto();
  std::uintmax_t room = max_model_bytes;
  change_external_tensors(whole, [&](onnx::TensorProto& tensor) {
    load_tensor(tensor, shared::model_access::path(file), room);
  });
  return whole;
}

// Items of a type that is known at run time, as they lie in an array.
struct item_array {
  item_array(data_type type, std::size_t count)
      : numbers(type == data_type::string ? 0 : count),
        texts(count - numbers.size()),
        room(type, texts.empty() ? static_cast<void*>(numbers.data()) : texts.data(), count) {}

  [[nodiscard]] input_items holding(const raw_column& items) const {
    with_items(room, [&]<class T>(T* to) {
      for (std::size_t at = 0; at < items.size(); ++at) {
        if constexpr (text<T>) {
          to[at] = items.strings[at].empty() ? "" : items.strings[at];  // a null would be missing
        } else {
          to[at] = from_word<T>(items.words[at]);
        }
      }
    });
    return {room.type(), room.data(), room.size()};
  }

  [[nodiscard]] raw_column items() const {
    if (room.type() == data_type::string) return column_of(texts);
    return with_number_type(room.type(), [&]<class T>(T /*type*/) {
      return make_words(room.type(), room.size(),
                        [&](std::size_t at) { return static_cast<T*>(room.data())[at]; });
    });
  }

  std::vector<word> numbers;  // enough for any type
  std::vector<std::string_view> texts;
  output_items room;
};

}  // namespace detail::inline LABELFUSE_BUILD::flat

struct predictor::parts {
  // Lowering is left to the caller, whose symbol depends on the build's flags; see platform.hpp.
  parts(std::string_view model, detail::flat::program code,
        std::size_t vector_bytes = detail::flat::vector_widths().back())
      : bytes(model), engine(std::move(code), vector_bytes) {}

  std::string bytes;
  detail::flat::runner engine;
};

LABELFUSE_FUNCTION const std::vector<port>& predictor::inputs() const {
  return parts_->engine.code.inputs;
}

LABELFUSE_FUNCTION const std::vector<port>& predictor::outputs() const {
  return parts_->engine.code.outputs;
}

LABELFUSE_FUNCTION const std::vector<std::string>& predictor::constant_inputs() const {
  return parts_->engine.code.constant_inputs;
}

LABELFUSE_FUNCTION void predictor::run(std::size_t rows, std::span<const input_items> given,
                                       std::span<const output_items> wanted, threads use) const {
  parts_->engine.run(rows, given, wanted, use);
}

LABELFUSE_FUNCTION std::size_t predictor::try_run(std::size_t rows,
                                                  std::span<const input_items> given,
                                                  std::span<const output_items> wanted,
                                                  std::span<std::uint8_t> refused,
                                                  threads use) const {
  return parts_->engine.try_run(rows, given, wanted, refused, use);
}

LABELFUSE_FUNCTION std::string predictor::why_refused(std::size_t row,
                                                      std::span<const input_items> given) const {
  return parts_->engine.why_refused(row, given);
}

LABELFUSE_FUNCTION std::vector<predictor>
detail::shared::predictor_access::for_each_instruction_set(const predictor& given) {
  std::vector<predictor> all;
  for (const std::size_t width : flat::vector_widths()) {
    all.emplace_back(given).parts_ = std::make_shared<const predictor::parts>(
        given.parts_->bytes, given.parts_->engine.code, width);
  }
  return all;
}

LABELFUSE_FUNCTION std::vector<any_column> predictor::run(
    const std::vector<any_column>& given) const {
  std::vector<detail::flat::item_array> arrays;
  arrays.reserve(given.size() + outputs().size());
  std::vector<input_items> sources(given.size());
  std::size_t rows = given.empty() ? 1 : given[0].size();
  for (std::size_t at = 0; at < (std::min)(given.size(), inputs().size()); ++at) {
    const port& own = inputs()[at];
    if (!own.is_used) continue;
    if (arrays.empty()) rows = given[at].size() / own.width;
    const bool converts = own.type != data_type::string && given[at].type() != data_type::string;
    const any_column items = converts ? given[at].to(own.type) : given[at];
    sources[at] = arrays.emplace_back(items.type(), items.size()).holding(detail::raw_of(items));
  }
  const std::size_t first_output = arrays.size();
  std::vector<output_items> targets;
  for (const port& own : outputs())
    targets.push_back(arrays.emplace_back(own.type, rows * own.width).room);
  run(rows, sources, targets);
  std::vector<any_column> results;
  for (std::size_t at = first_output; at < arrays.size(); ++at)
    results.push_back(detail::to_any_column(arrays[at].items()));
  return results;
}

LABELFUSE_FUNCTION std::string predictor::to_header(std::string_view name) const {
  return detail::flat::cpp_header(parts_->engine.code, name);
}

LABELFUSE_FUNCTION c_source predictor::to_c_source(std::string_view name) const {
  return detail::flat::c_files(parts_->engine.code, name);
}

LABELFUSE_FUNCTION std::string predictor::to_bytes() const {
  return detail::concat({detail::flat::stored_mark, detail::flat::stored_format, parts_->bytes});
}

LABELFUSE_FUNCTION predictor predictor::from_bytes(std::string_view bytes) {
  using detail::flat::stored_format;
  using detail::flat::stored_mark;
  if (!bytes.starts_with(stored_mark))
    detail::fail(errc::invalid_argument, {"these bytes are not a stored predictor"});
  bytes.remove_prefix(stored_mark.size());
  if (!bytes.starts_with(stored_format)) {
    detail::fail(errc::unsupported,
                 {"the predictor is stored in a format that this release cannot read"},
                 {"upgrade labelfuse, or compile the model again"});
  }
  predictor made;
  bytes.remove_prefix(stored_format.size());
  made.parts_ =
      std::make_shared<const parts>(bytes, detail::flat::lower(bytes, /*is_stored=*/true));
  return made;
}

LABELFUSE_FUNCTION predictor compile(model_view model, const compile_options& options) {
  std::ostringstream stored;
  const model_file* file = detail::shared::model_access::file(model);
  if (file != nullptr && !(file->data_files().empty() && file->missing_data().empty())) {
    save_model(detail::flat::with_weights(*file), stored);
  } else {
    save_model(model, stored);
  }
  const std::string bytes = std::move(stored).str();
  if (!options.missing.empty()) {
    // The stored model records them, so a stored predictor keeps them.
    model_file copy = model_file::from_memory(std::as_bytes(std::span(bytes)));
    record_missing(copy, options.missing);
    return compile(copy);
  }
  predictor made;
  made.parts_ = std::make_shared<const predictor::parts>(bytes, detail::flat::lower(bytes));
  return made;
}

}  // namespace labelfuse
