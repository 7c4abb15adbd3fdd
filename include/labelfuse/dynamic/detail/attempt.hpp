#pragma once

#include <cassert>
#include <initializer_list>
#include <string>
#include <utility>

#include "labelfuse/detail/message.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Why something was not done. With no reason it was simply not applicable.
struct refusal {
  [[nodiscard]] std::string text() const { return mend.empty() ? reason : reason + "; " + mend; }

  std::string reason;
  std::string mend{};      // how the user can lift it, if they can
  bool fails_run = false;  // the runtime would fail on these values, or its result is not defined
};

inline refusal refuse(std::initializer_list<piece> reason, std::initializer_list<piece> mend = {}) {
  return {.reason = concat(reason), .mend = concat(mend)};
}

// A result, or a refusal. Rules decline often, so it is not an exception.
template <class T>
class attempt {
 public:
  attempt() = default;
  attempt(T result) : result_(std::move(result)), succeeded_(true) {}
  attempt(refusal why) : why_(std::move(why)) {}

  explicit operator bool() const { return succeeded_; }
  // Precondition of all four: it succeeded.
  T& operator*() {
    assert(succeeded_);
    return result_;
  }
  const T& operator*() const {
    assert(succeeded_);
    return result_;
  }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }
  [[nodiscard]] const refusal& why() const { return why_; }
  [[nodiscard]] bool declined() const { return !why_.reason.empty(); }

 private:
  T result_{};
  bool succeeded_ = false;
  refusal why_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
