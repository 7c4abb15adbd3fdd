#pragma once

// From a model's bytes to its skeleton's and back. Protobuf still parses all but the held lists.

#include <google/protobuf/io/zero_copy_stream.h>
#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "labelfuse/proto/detail/held_lists.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Deep enough for the graph layer to name its own limit on subgraphs, at 3 messages a level.
inline constexpr int most_message_depth = 400;

// A message's bytes in pieces, with the lists in it swapped for tickets or the reverse.
class spliced_bytes : public google::protobuf::io::ZeroCopyInputStream {
 public:
  // With a store, lists of at least `least` bytes go there. Without, tickets become their lists.
  explicit spliced_bytes(std::string_view model, list_store* store = nullptr,
                         std::size_t least = least_held_bytes)
      : store_(store), least_(store != nullptr ? least : 1) {
    if (!rewrite(model, message_kind::model, 0)) add(model);
  }

  [[nodiscard]] std::size_t size() const { return size_; }

  void write(std::ostream& out) const {
    for (const std::string_view each : pieces_)
      out.write(each.data(), static_cast<std::streamsize>(each.size()));
  }

  // Precondition: it has at most 2 GB.
  bool parse_into(onnx::ModelProto& model) {
    google::protobuf::io::CodedInputStream coded(this);
    coded.SetRecursionLimit(most_message_depth);
    return model.MergeFromCodedStream(&coded) && coded.ConsumedEntireMessage();
  }

 private:
  bool Next(const void** data, int* size) override {
    while (unread_.empty() && next_ < pieces_.size()) unread_ = pieces_[next_++];
    *data = unread_.data();
    *size = static_cast<int>(unread_.size());
    unread_.remove_prefix(unread_.size());
    read_ += *size;
    return *size > 0;
  }
  void BackUp(int count) override {
    unread_ = {unread_.data() - count, static_cast<std::size_t>(count)};
    read_ -= count;
  }
  bool Skip(int count) override { return count == 0; }  // a full message skips nothing
  [[nodiscard]] std::int64_t ByteCount() const override { return read_; }

  void add(std::string_view bytes) {
    pieces_.push_back(bytes);
    size_ += bytes.size();
  }

  struct survey {
    bool is_sound = true;
    std::array<int, 8> singles{};  // how often each kind of message occurs that may not repeat
    std::vector<wire_field> inner;
    std::vector<const char*> inner_starts;
    held_list list;  // the last run of a list's fields
    int runs = 0;
    std::string_view ticket_bytes;
    std::optional<ticket> held;
  };

  [[nodiscard]] survey look_over(std::string_view message, message_kind kind) const {
    survey found;
    wire_field field;
    for (std::string_view rest = message; found.is_sound && !rest.empty();) {
      const char* start = rest.data();
      found.is_sound = take_field(rest, field);
      if (!found.is_sound) break;
      held_list& list = found.list;
      if (const list_kind items =
              field.number == list.number ? list.kind : list_in(kind, field.number);
          items != list_kind::none) {
        const bool goes_on = field.number == list.number &&
                             start == list.bytes.data() + list.bytes.size() &&
                             items != list_kind::block;
        if (!goes_on) list = {.kind = items, .number = field.number, .bytes = {start, start}};
        found.runs += goes_on ? 0 : 1;
        std::size_t count = 0;
        const auto tally = [&](auto /*item*/) { ++count; };
        if (!visit_items(items, field, tally)) found.runs = 2;
        take_plain_items(rest, items, field.number, tally);
        list.bytes = {list.bytes.data(), rest.data()};
        list.count += count;
      } else if (const inner_message next = message_in(kind, field);
                 next.kind != message_kind::none) {
        found.singles[static_cast<std::size_t>(next.kind)] += next.is_repeated ? 0 : 1;
        if (field.payload.size() < least_) continue;
        found.inner.push_back(field);
        found.inner_starts.push_back(start);
      } else if (field.number == ticket_field && field.type == wire_type::delimited &&
                 kind >= message_kind::node_attribute) {
        found.held = read_ticket(field.payload);
        found.ticket_bytes = {start, rest.data()};
      }
    }
    return found;
  }

  // Adds the message's pieces if anything in it changes, and returns whether that is so.
  bool rewrite(std::string_view message, message_kind kind, int depth) {
    const survey found = depth < most_message_depth ? look_over(message, kind) : survey{};
    // Protobuf writes unknown fields last, so whatever is unreadable follows all that can hold a
    // list.
    if (!found.is_sound && store_ != nullptr) return false;
    if (store_ == nullptr && found.held) return restore(message, *found.held, found.ticket_bytes);
    // Only a list that lies in one run, and is the message's only one.
    if (store_ != nullptr && found.runs == 1 && found.list.bytes.size() >= least_ &&
        found.inner.empty()) {
      add({message.data(), found.list.bytes.data()});
      add({found.list.bytes.data() + found.list.bytes.size(), message.data() + message.size()});
      add(made_.emplace_back(field_head(ticket_field, sizeof(ticket)) + store_->add(found.list)));
      return true;
    }
    const char* copied = message.data();
    for (std::size_t at = 0; at < found.inner.size(); ++at) {
      const wire_field& field = found.inner[at];
      const message_kind next = message_in(kind, field).kind;
      if (found.singles[static_cast<std::size_t>(next)] > 1) continue;
      // Room for what goes before it, which depends on its new size.
      const std::size_t head = pieces_.size();
      const std::size_t size_before = size_;
      pieces_.resize(head + 2);
      if (!rewrite(field.payload, next, depth + 1)) {
        pieces_.resize(head);
        continue;
      }
      pieces_[head] = {copied, found.inner_starts[at]};
      pieces_[head + 1] = made_.emplace_back(field_head(field.number, size_ - size_before));
      size_ += pieces_[head].size() + pieces_[head + 1].size();
      copied = field.payload.data() + field.payload.size();
    }
    if (copied != message.data()) add({copied, message.data() + message.size()});
    return copied != message.data();
  }

  // The list goes where protobuf would write it, in the order of the fields' numbers.
  bool restore(std::string_view message, const ticket& held, std::string_view ticket_bytes) {
    const held_list& list = list_store::list_of(held);
    std::string_view later = message;
    wire_field field;
    for (std::string_view rest = later; take_field(rest, field) && field.number < list.number;)
      later = rest;
    add({message.data(), later.data()});
    add(list.bytes);
    add({later.data(), ticket_bytes.data()});
    add({ticket_bytes.data() + ticket_bytes.size(), message.data() + message.size()});
    return true;
  }

  list_store* store_;
  std::size_t least_;
  std::vector<std::string_view> pieces_;
  std::deque<std::string> made_;
  std::size_t size_ = 0;
  std::size_t next_ = 0;
  std::string_view unread_;
  std::int64_t read_ = 0;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
