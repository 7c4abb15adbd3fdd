#pragma once

// A skeleton is a model's message without its large lists, which stay in the bytes of its file. In
// place of its list, an attribute or a tensor has a ticket: an unknown field that names a store and
// a list in it. A ticket holds no address, so a forged or stale one finds nothing.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "labelfuse/detail/hashed_index.hpp"
#include "labelfuse/dynamic/detail/raw_column.hpp"
#include "labelfuse/proto/detail/wire.hpp"

// Outside LABELFUSE_BUILD, so that files with other compiler flags find the same stores.
namespace labelfuse::detail::shared {

struct store_registry {
  std::mutex guard;
  std::map<std::uint64_t, void*> open;
  std::uint64_t opened = 0;
};
// Never destroyed, since a static model_file may outlive any other static.
inline store_registry& stores() {
  static store_registry& all = *new store_registry();
  return all;
}

}  // namespace labelfuse::detail::shared

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Consecutive fields of one number, as they lie in a file.
struct held_list {
  template <class Take>
  LABELFUSE_INLINE void visit(const Take& take) const {
    wire_field field;
    for (std::string_view rest = bytes; take_field(rest, field);) {
      visit_items(kind, field, take);
      take_plain_items(rest, kind, number, take);
    }
  }

  list_kind kind = list_kind::none;
  int number = 0;
  std::string_view bytes;
  std::size_t count = 0;
};

inline constexpr int ticket_field = 500'000'011;
// Smaller lists cost protobuf less than a ticket would.
inline constexpr std::size_t least_held_bytes = 512;

struct ticket {
  std::array<char, 8> mark{'l', 'f', ':', 'h', 'e', 'l', 'd', '1'};
  std::uint64_t store = 0;
  std::uint64_t list = 0;
};

inline std::optional<ticket> read_ticket(std::string_view payload) {
  ticket read;
  if (payload.size() != sizeof read) return {};
  std::memcpy(&read, payload.data(), sizeof read);
  return read.mark == ticket().mark ? std::optional(read) : std::nullopt;
}

class list_store {
 public:
  // `file` keeps the bytes of the lists alive.
  explicit list_store(std::shared_ptr<const void> file) : file_(std::move(file)) {
    const std::scoped_lock lock(shared::stores().guard);
    id_ = process_seed() + ++shared::stores().opened;
    shared::stores().open[id_] = this;
  }
  list_store(const list_store&) = delete;
  list_store& operator=(const list_store&) = delete;
  ~list_store() {
    const std::scoped_lock lock(shared::stores().guard);
    shared::stores().open.erase(id_);
  }

  [[nodiscard]] bool empty() const { return lists_.empty(); }

  static list_store& of(const ticket& given) {
    const std::scoped_lock lock(shared::stores().guard);
    const auto found = shared::stores().open.find(given.store);
    auto* store =
        found != shared::stores().open.end() ? static_cast<list_store*>(found->second) : nullptr;
    if (store != nullptr && given.list < store->lists_.size()) return *store;
    fail(errc::invalid_model,
         {"the model is a skeleton whose file is closed, so its lists are gone"},
         {"use model_file::proto() for a message that outlives its file"});
  }
  static const held_list& list_of(const ticket& given) {
    return of(given).lists_[static_cast<std::size_t>(given.list)];
  }

  // Returns the bytes of its ticket.
  std::string add(const held_list& list) {
    const std::scoped_lock lock(shared::stores().guard);
    const ticket issued{.store = id_, .list = lists_.size()};
    lists_.push_back(list);
    return {std::bit_cast<std::array<char, sizeof issued>>(issued).data(), sizeof issued};
  }

  // New strings, which so need no allocation each.
  std::string add(text_span items) {
    // Each has a tag, and a length of up to five bytes. Pages that stay untouched cost nothing.
    buffer<char> bytes;
    bytes.reserve(items.bytes() + (6 * items.size()));
    bytes.resize_to_fill(items.bytes() + (2 * items.size()));
    char* to = bytes.data();
    for (const std::string_view item : items) {
      *to++ = (attribute::kStringsFieldNumber * 8) + 2;
      to = put_varint(to, item.size());
      copy_bytes(to, item);
      to += item.size();
    }
    const held_list list{.kind = list_kind::strings,
                         .number = attribute::kStringsFieldNumber,
                         .bytes = {bytes.data(), to},
                         .count = items.size()};
    std::string issued = add(list);
    const std::scoped_lock lock(shared::stores().guard);
    written_.push_back(std::move(bytes));
    return issued;
  }

 private:
  std::shared_ptr<const void> file_;
  std::uint64_t id_ = 0;
  std::deque<held_list> lists_;
  std::deque<buffer<char>> written_;
};

template <class Message>
std::optional<ticket> ticket_in(const Message& message) {
  const auto& unknown = message.unknown_fields();
  if (unknown.empty()) return {};
  const auto& last = unknown.field(unknown.field_count() - 1);
  const bool may_be = last.number() == ticket_field &&
                      last.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED;
  return may_be ? read_ticket(last.length_delimited()) : std::nullopt;
}

inline bool has_tickets(const onnx::GraphProto& graph);

inline bool has_tickets(const repeated<onnx::NodeProto>& nodes) {
  return std::any_of(nodes.begin(), nodes.end(), [](const onnx::NodeProto& node) {
    return std::ranges::any_of(node.attribute(), [](const attribute& each) {
      return ticket_in(each) || ticket_in(each.t()) || has_tickets(each.g());
    });
  });
}

inline bool has_tickets(const onnx::GraphProto& graph) {
  return has_tickets(graph.node()) ||
         std::ranges::any_of(graph.initializer(), [](const onnx::TensorProto& each) {
           return ticket_in(each).has_value();
         });
}

inline bool has_tickets(const onnx::ModelProto& model) {
  return has_tickets(model.graph()) ||
         std::ranges::any_of(model.functions(), [](const onnx::FunctionProto& each) {
           return has_tickets(each.node());
         });
}

// Null if the message has its own items, or holds none of this field.
template <class Message>
const held_list* held_in(const Message& message, int number = 0) {
  const std::optional<ticket> given = ticket_in(message);
  const held_list* list = given ? &list_store::list_of(*given) : nullptr;
  return list != nullptr && (number == 0 || list->number == number) ? list : nullptr;
}

// Precondition: the tail is empty or of the list's type, and the list is no block.
inline raw_column items_of(const held_list& list, const raw_column& tail = {}) {
  check_entry_count(list.count);
  if (list.kind == list_kind::strings) {
    packed_strings texts;
    texts.reserve(list.count + tail.size());
    texts.offsets.resize_to_fill(list.count + 1);
    texts.bytes.reserve(list.bytes.size());
    texts.bytes.resize_to_fill(list.bytes.size() - (2 * list.count));
    // Through locals, which the stores of bytes cannot alias.
    char* const to = texts.bytes.data();
    std::uint32_t* ends = texts.offsets.data();
    std::size_t used = 0;
    list.visit([&]<class Item>(Item item) LABELFUSE_INLINE_LAMBDA {
      if constexpr (text<Item>) {
        copy_bytes(to + used, item);
        *++ends = static_cast<std::uint32_t>(used += item.size());
      }
    });
    texts.bytes.resize(used);
    for (const std::string_view item : tail.strings) texts.push_back(item);
    return raw_column(column<std::string>(std::move(texts)));
  }
  buffer<word> words;
  words.resize_to_fill(list.count + tail.size());
  word* next = words.data();
  list.visit([&]<class Item>(Item item) {
    if constexpr (!text<Item>) *next++ = to_word(item);
  });
  std::ranges::copy(tail.words.span(), next);
  return {list.kind == list_kind::ints ? data_type::int64 : data_type::float32, std::move(words)};
}

// Bit for bit. Precondition: the items are of the list's type.
inline bool holds_same(const held_list& list, const raw_column& items) {
  bool same = list.count == items.size();
  std::size_t row = 0;
  if (!same) return false;
  list.visit([&]<class Item>(Item item) {
    if constexpr (text<Item>) {
      same = same && same_bytes(item, items.strings[row++]);
    } else {
      same = same && to_word(item) == items.words[row++];
    }
  });
  return same;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
