// No lookup or comparison allocates, from the first to the last. A program of its own, because it
// replaces operator new.

#include <cstdint>
#include <cstdlib>
#include <new>
#include <string>
#include <vector>

#include "labelfuse/dynamic.hpp"

namespace {

std::size_t allocations = 0;

template <class Table, class K>
bool finds_each(const Table& table, const std::vector<K>& keys, std::int64_t stride) {
  std::int64_t value = 0;
  for (const K& key : keys) {
    if (table(key) != value || table.find(key) != value || !table.contains(key)) return false;
    value += stride;
  }
  return true;
}

template <class K>
bool never_allocates(const std::vector<K>& keys, const std::vector<std::int64_t>& values) {
  const labelfuse::encoder<K, std::int64_t> table(keys, values, -1,
                                                  labelfuse::on_repeat::unchecked);
  const labelfuse::encoder<K, std::int64_t> other(keys, values, -1,
                                                  labelfuse::on_repeat::unchecked);
  const auto fast = prepare(labelfuse::encoder<K, std::int64_t>(keys, values, -1));
  const labelfuse::any_encoder dynamic(keys, values, -1);
  const auto typed = dynamic.as<K, std::int64_t>();
  std::vector<std::int64_t> found(keys.size());
  const std::size_t before = allocations;
  table.apply(keys, found);
  bool holds = found == values && table == other && dynamic == labelfuse::any_encoder(dynamic);
  for (int round = 0; round < 3; ++round) {
    holds = holds && finds_each(table, keys, values[1]) && finds_each(typed, keys, values[1]) &&
            finds_each(fast, keys, values[1]) && finds_each(dynamic, keys, values[1]);
  }
  return holds && before > 0 && allocations == before;
}

}  // namespace

// NOLINTBEGIN(*-no-malloc,misc-new-delete-overloads,readability-inconsistent-declaration-*)
void* operator new(std::size_t size, std::align_val_t alignment) {
  ++allocations;
  const auto step = static_cast<std::size_t>(alignment);
  return std::aligned_alloc(step, ((size / step) + 1) * step);
}
void* operator new(std::size_t size) { return operator new(size, std::align_val_t{16}); }
// NOLINTEND(*-no-malloc,misc-new-delete-overloads,readability-inconsistent-declaration-*)

int main() try {
  std::vector<std::int64_t> numbers;
  std::vector<std::string> words;
  for (std::int64_t number = 0; numbers.size() < 5000; number += 7919) {
    numbers.push_back(number);
    words.push_back(std::to_string(number));
  }
  return never_allocates(numbers, numbers) && never_allocates(words, numbers) ? 0 : 1;
} catch (const std::exception&) {
  return 1;
}
