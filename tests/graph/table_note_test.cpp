// The note in a fused table's doc_string is stored in users' models, so these lines never change.

#include "labelfuse/ir/table_note.hpp"

#include <doctest/doctest.h>

namespace table_note_test {
namespace {

namespace detail = labelfuse::detail;

TEST_CASE("a note of format 1 is read and written as it always was") {
  const std::string stored = "by Ann\n\nlabelfuse note 1: holds Cast Scaler; dropped 12";
  const detail::table_note note = detail::read_note(stored);
  CHECK(note.steps == std::set<std::string>{"Cast", "Scaler"});
  CHECK(note.dropped == 12);
  CHECK(note.other_text == "by Ann\n");
  CHECK(detail::to_doc_string(note) == stored);
  CHECK(detail::to_doc_string({.dropped = 1}) == "labelfuse note 1: holds nothing; dropped 1");
  CHECK(detail::read_note("labelfuse note 1: holds nothing; dropped 1").steps.empty());
  CHECK(detail::read_note(stored + "\nadded later").dropped == 12);
}

TEST_CASE("other text is kept, and only a note that matters is described") {
  for (const std::string text : {"", "\n", "a\nb", "labelfuse note 1: holds Cast; dropped 0"}) {
    CHECK(detail::to_doc_string(detail::read_note(text)) == text);
    CHECK(detail::describe_note("t", detail::read_note(text)).empty());
  }
  const std::string later = "labelfuse note 2: anything";
  CHECK(detail::read_note(later).holds_steps());
  CHECK(detail::to_doc_string(detail::read_note(later)) == later);
  CHECK(detail::describe_note("t", {.steps = {"Mul"}}) ==
        "t is fused: it also does the work of Mul");
}

}  // namespace
}  // namespace table_note_test
