#pragma once

// The parameter types of the functions on models. Pass an `onnx::ModelProto` or a `model_file`.
// Like a `std::string_view`, they own nothing and are not meant to be kept.

#include <onnx/onnx_pb.h>

#include <concepts>
#include <type_traits>

#include "labelfuse/io/detail/linkage.hpp"

namespace labelfuse {

class model_file;
class model_ref;

namespace detail::shared {

struct held_lists;

// Only labelfuse may see a message whose large lists are held apart from it.
struct model_access {
  static auto& message(const auto& model) { return *model.message_; }
  static auto* lists(const auto& model) { return model.lists_; }
  static auto* file(const auto& model) { return model.file(); }
  template <class Ref = model_ref>
  static Ref ref(onnx::ModelProto& message, held_lists* lists) {
    Ref made(message);
    made.lists_ = lists;
    return made;
  }
  static auto* open(const auto& file, auto& lists) { return file.open(lists); }
};

}  // namespace detail::shared

/// A model that a function changes.
class model_ref {
 public:
  // NOLINTBEGIN(*-explicit-*, *-forwarding-reference-overload, *-missing-std-forward)
  template <std::convertible_to<onnx::ModelProto&> Message>
  model_ref(Message&& model) : message_(&static_cast<onnx::ModelProto&>(model)) {}
  template <std::same_as<model_file> File>
  model_ref(File& file) : message_(detail::shared::model_access::open(file, lists_)) {}
  // NOLINTEND(*-explicit-*, *-forwarding-reference-overload, *-missing-std-forward)

 private:
  friend detail::shared::model_access;

  detail::shared::held_lists* lists_ = nullptr;
  onnx::ModelProto* message_;
};

/// A model that a function only reads.
class model_view {
 public:
  // NOLINTBEGIN(*-explicit-*)
  template <class Message>
    requires std::convertible_to<const Message&, const onnx::ModelProto&>
  model_view(const Message& model) : message_(&static_cast<const onnx::ModelProto&>(model)) {}
  template <std::same_as<model_file> File>
  model_view(const File& file)
      : message_(detail::shared::model_access::open(file, lists_)), file_(&file) {}
  model_view(model_ref model)
      : lists_(detail::shared::model_access::lists(model)),
        message_(&detail::shared::model_access::message(model)) {}
  // NOLINTEND(*-explicit-*)

 private:
  friend detail::shared::model_access;
  [[nodiscard]] const model_file* file() const { return file_; }

  detail::shared::held_lists* lists_ = nullptr;
  const onnx::ModelProto* message_;
  const model_file* file_ = nullptr;
};

}  // namespace labelfuse
