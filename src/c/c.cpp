// liblabelfuse_c, a front over `predictor`.

#define LABELFUSE_C_BUILDING
#include "labelfuse/c.h"

#include <algorithm>
#include <deque>
#include <exception>
#include <filesystem>
#include <new>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "batch.hpp"
#include "labelfuse/column_names.hpp"
#include "labelfuse/graph/outputs.hpp"
#include "labelfuse/proto/model_file.hpp"

namespace labelfuse::c {
namespace {

static_assert(static_cast<int>(errc::io_error) == LABELFUSE_IO_ERROR &&
              static_cast<int>(data_type::uint64) == LABELFUSE_TYPE_UINT64 && sizeof(bool) == 1);

// A message that is too long ends before a whole character, with "...".
int report(labelfuse_error* to, int code, std::string_view message) noexcept {
  if (to == nullptr) return code;
  to->code = code;
  std::string_view ending;
  if (message.size() >= sizeof to->message) {
    ending = "...";
    std::size_t size = sizeof to->message - 1 - ending.size();
    while (size > 0 && (static_cast<unsigned char>(message[size]) & 0xC0U) == 0x80U) --size;
    message = message.substr(0, size);
  }
  *std::ranges::copy(ending, std::ranges::copy(message, &to->message[0]).out).out = '\0';
  return code;
}

template <class Work>
int guarded(labelfuse_error* to, const Work& work) noexcept {
  try {
    work();
    return report(to, LABELFUSE_OK, "");
  } catch (const error& problem) {
    return report(to, static_cast<int>(problem.code()), problem.what());
  } catch (const std::bad_alloc&) {
    return report(to, LABELFUSE_OUT_OF_MEMORY, "there is not enough memory");
  } catch (const std::exception& problem) {
    return report(to, LABELFUSE_OTHER_ERROR, problem.what());
  } catch (...) {
    return report(to, LABELFUSE_OTHER_ERROR, "an exception of an unknown type");
  }
}

predictor compile_as_asked(model_file file, const labelfuse_options& options) {
  expect(options.missing != nullptr || options.missing_count == 0, "`missing` is null");
  missing_choices choices;
  for (const labelfuse_missing& each : std::span(options.missing, options.missing_count)) {
    expect(each.column != nullptr, "a column of `missing` is null");
    auto& choice = choices[each.column] = std::nullopt;
    if (each.value != nullptr) choice = std::string(each.value);
  }
  expect(options.outputs != nullptr || options.output_count == 0, "`outputs` is null");
  std::vector<std::string> kept;
  for (const char* name : std::span(options.outputs, options.output_count)) {
    expect(name != nullptr, "a name in `outputs` is null");
    kept.emplace_back(name);
  }
  // First, because a choice may name an input that the kept outputs do not need.
  if (!choices.empty()) record_missing(file, choices);
  if (!kept.empty()) select_outputs(file, kept);
  return compile(file);
}

int position_of(const std::vector<port>& ports, const char* name) {
  if (name == nullptr || *name == '\0') return -1;
  auto found = std::ranges::find(ports, std::string_view(name), &port::name);
  if (found == ports.end()) found = std::ranges::find(ports, std::string_view(name), &port::column);
  return found == ports.end() ? -1 : static_cast<int>(found - ports.begin());
}

// An exporter may have changed the name of the user's column.
int input_named(const std::vector<port>& ports, const char* name) noexcept {
  int found = position_of(ports, name);
  if (found >= 0 || name == nullptr || *name == '\0') return found;
  guarded(nullptr, [&] {
    std::vector<std::string> names(ports.size());
    std::ranges::transform(ports, names.begin(), &port::name);
    const auto matches = match_columns(names, std::vector<std::string>{name});
    const auto match = std::ranges::find_if(matches, [](const auto& own) { return !own.empty(); });
    if (match != matches.end()) found = static_cast<int>(match - matches.begin());
  });
  return found;
}

}  // namespace
}  // namespace labelfuse::c

struct labelfuse_model {
  labelfuse_model(labelfuse::model_file file, const labelfuse_options& options)
      : compiled(labelfuse::c::compile_as_asked(std::move(file), options)),
        use{(std::max)(options.threads, 1U)} {
    for (const labelfuse::port& each : compiled.inputs()) inputs.push_back(describe(each));
    for (const labelfuse::port& each : compiled.outputs()) outputs.push_back(describe(each));
  }

  labelfuse::predictor compiled;
  labelfuse::threads use;
  std::vector<labelfuse_port> inputs;
  std::vector<labelfuse_port> outputs;

 private:
  labelfuse_port describe(const labelfuse::port& own) {
    labelfuse_port made{};
    made.name = own.name.c_str();
    made.width = own.width;
    made.type = static_cast<int>(own.type);
    made.is_used = own.is_used ? 1 : 0;
    if (own.labels) keep_labels(*own.labels, made);
    return made;
  }

  // The keys of a ZipMap are strings or int64.
  void keep_labels(const labelfuse::any_column& labels, labelfuse_port& to) {
    if (labels.type() == labelfuse::data_type::string) {
      std::vector<labelfuse_text>& all = text_labels_.emplace_back();
      for (const std::string_view each : labels.as<std::string>())
        all.push_back({texts_.emplace_back(each).c_str(), each.size()});
      to.labels = all.data();
      to.label_type = LABELFUSE_TYPE_TEXT;
    } else {
      const auto numbers = labels.as<std::int64_t>();
      to.labels = number_labels_.emplace_back(numbers.begin(), numbers.end()).data();
      to.label_type = LABELFUSE_TYPE_INT64;
    }
  }

  std::deque<std::string> texts_;
  std::deque<std::vector<labelfuse_text>> text_labels_;
  std::deque<std::vector<std::int64_t>> number_labels_;
};

namespace labelfuse::c {
namespace {

template <class Read>
labelfuse_model* open_model(const labelfuse_options* options, labelfuse_error* to,
                            const Read& read) noexcept {
  labelfuse_model* made = nullptr;
  guarded(to, [&] {
    // NOLINTNEXTLINE(*-unhandled-exception-at-new): `guarded` handles it
    made = new labelfuse_model(read(), options == nullptr ? labelfuse_options{} : *options);
  });
  return made;
}

}  // namespace
}  // namespace labelfuse::c

labelfuse_model* labelfuse_open(const char* path, labelfuse_error* error) {
  return labelfuse_open_with_options(path, nullptr, error);
}

labelfuse_model* labelfuse_open_with_options(const char* path, const labelfuse_options* options,
                                             labelfuse_error* error) {
  return labelfuse::c::open_model(options, error, [&] {
    labelfuse::c::expect(path != nullptr, "`path` is null");
    const std::string_view bytes = path;
    return labelfuse::model_file(std::filesystem::path(std::u8string(bytes.begin(), bytes.end())));
  });
}

labelfuse_model* labelfuse_open_bytes(const void* bytes, size_t size,
                                      const labelfuse_options* options, labelfuse_error* error) {
  return labelfuse::c::open_model(options, error, [&] {
    labelfuse::c::expect(bytes != nullptr, "`bytes` is null");
    return labelfuse::model_file::from_memory({static_cast<const std::byte*>(bytes), size});
  });
}

void labelfuse_close(labelfuse_model* model) { delete model; }

size_t labelfuse_input_count(const labelfuse_model* model) {
  return model == nullptr ? 0 : model->inputs.size();
}

size_t labelfuse_output_count(const labelfuse_model* model) {
  return model == nullptr ? 0 : model->outputs.size();
}

const labelfuse_port* labelfuse_input(const labelfuse_model* model, size_t at) {
  return at < labelfuse_input_count(model) ? &model->inputs[at] : nullptr;
}

const labelfuse_port* labelfuse_output(const labelfuse_model* model, size_t at) {
  return at < labelfuse_output_count(model) ? &model->outputs[at] : nullptr;
}

int labelfuse_find_input(const labelfuse_model* model, const char* name) {
  return model == nullptr ? -1 : labelfuse::c::input_named(model->compiled.inputs(), name);
}

int labelfuse_find_output(const labelfuse_model* model, const char* name) {
  return model == nullptr ? -1 : labelfuse::c::position_of(model->compiled.outputs(), name);
}

int labelfuse_run(const labelfuse_model* model, size_t rows, const void* const* inputs,
                  void* const* outputs, unsigned char* refused, labelfuse_error* error) {
  return labelfuse_run_with_missing(model, rows, inputs, nullptr, outputs, refused, error);
}

int labelfuse_run_with_missing(const labelfuse_model* model, size_t rows, const void* const* inputs,
                               const unsigned char* const* is_missing, void* const* outputs,
                               unsigned char* refused, labelfuse_error* error) {
  return labelfuse::c::guarded(error, [&] {
    labelfuse::c::expect(model != nullptr, "`model` is null");
    if (rows == 0) return;
    labelfuse::c::batch views(model->compiled, rows);
    const auto given = views.given(inputs, is_missing, 0);
    const auto wanted = views.wanted(outputs);
    if (refused == nullptr) {
      model->compiled.run(rows, given, wanted, model->use);
    } else {
      model->compiled.try_run(rows, given, wanted, {refused, rows}, model->use);
    }
    labelfuse::c::batch::hand_over_text(wanted, outputs);
  });
}

int labelfuse_why_refused(const labelfuse_model* model, size_t row, const void* const* inputs,
                          const unsigned char* const* is_missing, labelfuse_error* error) {
  return labelfuse::c::guarded(error, [&] {
    labelfuse::c::expect(model != nullptr, "`model` is null");
    labelfuse::c::batch views(model->compiled, 1);
    const std::string reason = model->compiled.why_refused(0, views.given(inputs, is_missing, row));
    labelfuse::c::expect(reason.empty(), reason.c_str());
  });
}

const char* labelfuse_version() { return LABELFUSE_VERSION_TEXT; }
