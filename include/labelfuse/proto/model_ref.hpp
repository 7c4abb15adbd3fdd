#pragma once

// The parameter types of the functions on models. Pass an `onnx::ModelProto` or a `model_file`.
// Like a `std::string_view`, they own nothing and are not meant to be kept.

#include <onnx/onnx_pb.h>

#include <concepts>
#include <memory>

#include "labelfuse/io/detail/linkage.hpp"

namespace labelfuse {

class model_file;
class model_ref;

namespace detail::shared {

struct held_lists;

// Only labelfuse may see a message whose large lists are held apart from it.
struct model_access {
  static auto& message(const auto& model) { return *model.message(); }
  static auto* lists(const auto& model) { return model.lists(); }
  static auto* file(const auto& model) { return model.file_; }
  static auto* whole(const auto& model) { return model.whole_; }
  template <class Ref = model_ref>
  static Ref ref(onnx::ModelProto& message, held_lists* lists) {
    Ref made(message);
    made.lists_ = lists;
    return made;
  }
  static auto& path(const auto& file) { return file.path(); }
  static auto* open(const auto& file, auto&... found) { return file.open(found...); }
};

}  // namespace detail::shared

/// A model that a function changes.
class model_ref {
 public:
  // NOLINTBEGIN(*-explicit-*, *-forwarding-reference-overload, *-missing-std-forward)
  template <std::convertible_to<onnx::ModelProto&> Message>
  model_ref(Message&& model) : message_(&static_cast<onnx::ModelProto&>(model)) {}
  template <std::convertible_to<model_file&> Given, class File = model_file>
  model_ref(Given&& file)
      : file_(&static_cast<File&>(file)),
        message_(
            detail::shared::model_access::open(*static_cast<const File*>(file_), lists_, whole_)) {}
  // NOLINTEND(*-explicit-*, *-forwarding-reference-overload, *-missing-std-forward)

 private:
  friend detail::shared::model_access;
  // A later argument of the same call may have asked the file for its whole message.
  [[nodiscard]] bool is_whole() const { return whole_ != nullptr && *whole_ != nullptr; }
  [[nodiscard]] onnx::ModelProto* message() const { return is_whole() ? *whole_ : message_; }
  [[nodiscard]] auto* lists() const { return is_whole() ? nullptr : lists_; }

  detail::shared::held_lists* lists_ = nullptr;
  onnx::ModelProto** whole_ = nullptr;  // where a file keeps its whole message, once it has one
  const model_file* file_ = nullptr;
  onnx::ModelProto* message_;
};

/// A model that a function only reads.
class model_view {
 public:
  // NOLINTBEGIN(*-explicit-*)
  template <class Message>
    requires std::convertible_to<const Message&, const onnx::ModelProto&>
  model_view(const Message& model) {
    // Only a message that already exists binds to a volatile reference.
    if constexpr (std::convertible_to<const Message&, const volatile onnx::ModelProto&>) {
      message_ = &static_cast<const onnx::ModelProto&>(model);
    } else {
      message_ = (converted_ = std::make_shared<const onnx::ModelProto>(
                      static_cast<const onnx::ModelProto&>(model)))
                     .get();
    }
  }
  template <class Given, class File = model_file>
    requires std::convertible_to<const Given&, const File&>
  model_view(const Given& file) : file_(&static_cast<const File&>(file)) {
    onnx::ModelProto** whole = nullptr;
    message_ = detail::shared::model_access::open(static_cast<const File&>(file), lists_, whole);
  }
  model_view(model_ref model)
      : lists_(detail::shared::model_access::lists(model)),
        message_(&detail::shared::model_access::message(model)),
        file_(detail::shared::model_access::file(model)) {}
  // NOLINTEND(*-explicit-*)

 private:
  friend detail::shared::model_access;
  [[nodiscard]] const onnx::ModelProto* message() const { return message_; }
  [[nodiscard]] auto* lists() const { return lists_; }

  detail::shared::held_lists* lists_ = nullptr;
  const onnx::ModelProto* message_ = nullptr;
  [[maybe_unused]] const model_file* file_ = nullptr;
  std::shared_ptr<const onnx::ModelProto> converted_;
};

}  // namespace labelfuse
