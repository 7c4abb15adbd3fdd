#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <utility>

#include "labelfuse/detail/message.hpp"

namespace labelfuse::detail {

// Why something was not done. With no reason it was simply not applicable.
struct refusal {
  std::string reason;
};

inline refusal refuse(std::initializer_list<piece> reason) { return {concat(reason)}; }

// A result, or a refusal. Rules decline often, so it is not an exception.
template <class T>
class attempt {
 public:
  attempt() = default;
  attempt(T result) : result_(std::move(result)), succeeded_(true) {}
  attempt(refusal why) : why_(std::move(why)) {}

  explicit operator bool() const { return succeeded_; }
  T& operator*() { return result_; }
  const T& operator*() const { return result_; }
  T* operator->() { return &result_; }
  const T* operator->() const { return &result_; }
  [[nodiscard]] const refusal& why() const { return why_; }
  [[nodiscard]] bool declined() const { return !why_.reason.empty(); }

 private:
  T result_{};
  bool succeeded_ = false;
  refusal why_;
};

}  // namespace labelfuse::detail
