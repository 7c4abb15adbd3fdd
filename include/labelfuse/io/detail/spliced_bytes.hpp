#pragma once

// A protobuf message as pieces of other bytes, so that a field deep inside it can be cut out or put
// in without a copy of the rest.

#include <cstddef>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "labelfuse/io/detail/wire.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// How many delimited fields of this number a message has; -1 if it is unreadable.
inline int count_fields(std::string_view message, int number) {
  int count = 0;
  for (wire_field field; !message.empty();) {
    if (!take_field(message, field)) return -1;
    count += field.number == number && field.type == wire_type::delimited ? 1 : 0;
  }
  return count;
}

class spliced_bytes {
 public:
  void add(std::string_view bytes) {
    pieces_.push_back(bytes);
    size_ += bytes.size();
  }

  // Offers each delimited field of a message to `change`, which either adds the pieces of a new
  // payload and returns true, or adds nothing. Then this does the same for the whole message.
  template <class Change>
  bool change_fields(std::string_view message, const Change& change) {
    const char* copied = message.data();
    wire_field field;
    for (std::string_view rest = message, before = rest; take_field(rest, field); before = rest) {
      if (field.type != wire_type::delimited) continue;
      // Room for what goes before the payload, which depends on its new size.
      const std::size_t head = pieces_.size();
      const std::size_t size_before = size_;
      pieces_.resize(head + 2);
      if (!change(field)) {
        pieces_.resize(head);
        continue;
      }
      pieces_[head] = {copied, before.data()};
      pieces_[head + 1] = heads_.emplace_back(field_head(field.number, size_ - size_before));
      size_ += pieces_[head].size() + pieces_[head + 1].size();
      copied = rest.data();
    }
    if (copied != message.data()) add({copied, message.data() + message.size()});
    return copied != message.data();
  }

  // The same for the payload of the field of this number, if the message has just one.
  template <class Change>
  bool change_only_field(std::string_view message, int number, const Change& change) {
    return count_fields(message, number) == 1 &&
           change_fields(message, [&](const wire_field& field) {
             return field.number == number && change(field.payload);
           });
  }

  // Adds a message with more fields, which go where protobuf would write them: in order of number.
  void add_with(std::string_view message, int number, std::string_view fields) {
    std::string_view later = message;
    wire_field field;
    for (std::string_view rest = later; take_field(rest, field) && field.number < number;)
      later = rest;
    add({message.data(), later.data()});
    add(fields);
    add(later);
  }

  [[nodiscard]] std::string joined() const {
    std::string all;
    all.reserve(size_);
    for (const std::string_view piece : pieces_) all += piece;
    return all;
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] const std::vector<std::string_view>& pieces() const { return pieces_; }

 private:
  std::vector<std::string_view> pieces_;
  std::deque<std::string> heads_;
  std::size_t size_ = 0;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
