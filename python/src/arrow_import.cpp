// Columns through Arrow's C data and stream interfaces, which need no Arrow library.
// https://arrow.apache.org/docs/format/CDataInterface.html fixes the three structures' layouts.

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

#include "column_reader.hpp"

namespace labelfuse::python {
namespace {

struct arrow_schema {
  const char* format;
  const char* name;
  const char* metadata;
  std::int64_t flags;
  std::int64_t n_children;
  arrow_schema** children;
  arrow_schema* dictionary;
  void (*release)(arrow_schema*);
  void* private_data;
};

struct arrow_array {
  std::int64_t length;
  std::int64_t null_count;
  std::int64_t offset;
  std::int64_t n_buffers;
  std::int64_t n_children;
  const void** buffers;
  arrow_array** children;
  arrow_array* dictionary;
  void (*release)(arrow_array*);
  void* private_data;
};

struct arrow_stream {
  int (*get_schema)(arrow_stream*, arrow_schema*);
  int (*get_next)(arrow_stream*, arrow_array*);
  const char* (*get_last_error)(arrow_stream*);
  void (*release)(arrow_stream*);
  void* private_data;
};

struct arrow_format {
  std::string_view name;
  item_layout layout = item_layout::numbers;
  data_type type = data_type::string;
};

constexpr std::array<arrow_format, 18> arrow_formats{{
    {.name = "n", .layout = item_layout::nulls},
    {.name = "b", .layout = item_layout::bits, .type = data_type::boolean},
    {.name = "c", .type = data_type::int8},
    {.name = "C", .type = data_type::uint8},
    {.name = "s", .type = data_type::int16},
    {.name = "S", .type = data_type::uint16},
    {.name = "i", .type = data_type::int32},
    {.name = "I", .type = data_type::uint32},
    {.name = "l", .type = data_type::int64},
    {.name = "L", .type = data_type::uint64},
    {.name = "f", .type = data_type::float32},
    {.name = "g", .type = data_type::float64},
    {.name = "u", .layout = item_layout::offsets32},
    {.name = "z", .layout = item_layout::offsets32},
    {.name = "U", .layout = item_layout::offsets64},
    {.name = "Z", .layout = item_layout::offsets64},
    {.name = "vu", .layout = item_layout::text_views},
    {.name = "vz", .layout = item_layout::text_views},
}};

const arrow_format* find_arrow_format(const arrow_schema& schema) {
  for (const arrow_format& each : arrow_formats) {
    if (each.name == schema.format) return &each;
  }
  return nullptr;
}

// Metadata is a count, and then for each key and value a length and as many bytes.
std::optional<std::string_view> extension_of(const arrow_schema& schema) {
  const char* next = schema.metadata;
  const auto take_size = [&] {
    return item_array::load<std::uint32_t>(std::exchange(next, next + 4), 0);
  };
  const auto take_text = [&] {
    const std::size_t size = take_size();
    return std::string_view(std::exchange(next, next + size), size);
  };
  for (std::uint32_t left = next != nullptr ? take_size() : 0; left > 0; --left) {
    const std::string_view key = take_text();
    const std::string_view value = take_text();
    if (key == "ARROW:extension:name") return value;
  }
  return {};
}

item_array view_of_arrow(const arrow_array& array, const arrow_format& format) {
  item_array view{.layout = format.layout,
                  .type = format.type,
                  .size = static_cast<std::size_t>(array.length),
                  .offset = static_cast<std::size_t>(array.offset)};
  if (format.layout == item_layout::nulls) return view;
  view.valid_bits = array.null_count == 0 ? nullptr : array.buffers[0];
  view.data = array.buffers[1];
  view.texts = array.buffers + 2;
  return view;
}

template <class Struct>
Struct& in_capsule(nb::handle capsule, const char* name) {
  auto* held = static_cast<Struct*>(PyCapsule_GetPointer(capsule.ptr(), name));
  if (held == nullptr) throw nb::python_error();
  return *held;
}

// What a stream gives next, which is released with `owner`.
template <class Struct>
const Struct& take_from(arrow_stream& stream, int (*get)(arrow_stream*, Struct*),
                        nb::object& owner) {
  auto* taken = new Struct{};
  owner = nb::capsule(taken, [](void* memory) noexcept {
    auto* held = static_cast<Struct*>(memory);
    if (held->release != nullptr) held->release(held);
    delete held;
  });
  if (get(&stream, taken) == 0) return *taken;
  const char* reason = stream.get_last_error(&stream);
  throw error(errc::io_error, std::string("the Arrow column could not be read: ") +
                                  (reason != nullptr ? reason : "it gave no reason"));
}

}  // namespace

nb::object column_reader::from_arrow(nb::handle source) {
  const bool is_stream = !nb::hasattr(source, "__arrow_c_array__");
  const nb::object exported = source.attr(is_stream ? "__arrow_c_stream__" : "__arrow_c_array__")();
  arrow_stream* stream =
      is_stream ? &in_capsule<arrow_stream>(exported, "arrow_array_stream") : nullptr;
  nb::object schema_owner;
  const arrow_schema& schema = is_stream ? take_from(*stream, stream->get_schema, schema_owner)
                                         : in_capsule<arrow_schema>(exported[0], "arrow_schema");
  const bool is_coded = schema.dictionary != nullptr;
  const arrow_schema& item_schema = is_coded ? *schema.dictionary : schema;
  if (const std::optional<std::string_view> name = extension_of(item_schema)) return to_str(*name);
  const arrow_format* outer = find_arrow_format(schema);
  const arrow_format* inner = find_arrow_format(item_schema);
  if (outer == nullptr || inner == nullptr || item_schema.dictionary != nullptr) return nb::none();

  column_reader column;
  column.type_ = inner->type;
  column.owners_.push_back(exported);
  const auto add_array = [&](const arrow_array& array) {
    const item_array own = view_of_arrow(array, *outer);
    column.add(is_coded ? chunk{.items = view_of_arrow(*array.dictionary, *inner), .codes = own}
                        : chunk{.items = own});
  };
  if (!is_stream) {
    add_array(in_capsule<arrow_array>(exported[1], "arrow_array"));
    return nb::cast(std::move(column));
  }
  while (true) {
    const arrow_array& next = take_from(*stream, stream->get_next, column.owners_.emplace_back());
    if (next.release == nullptr) return nb::cast(std::move(column));
    add_array(next);
  }
}

}  // namespace labelfuse::python
