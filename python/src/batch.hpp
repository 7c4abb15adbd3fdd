#pragma once

// Runs a predictor on the rows of a feed, a step of them at a time, so that their converted items
// stay in the cache and Ctrl-C is heard.

#include <cstddef>
#include <span>
#include <vector>

#include "feed.hpp"

namespace labelfuse::python {

class batch {
 public:
  // It reads the sources at the positions in `inputs`.
  batch(const predictor& model, std::span<const input_source> sources,
        std::span<const std::size_t> inputs, std::size_t rows);

  // The caller holds the GIL. Throws the error of the first row that has one.
  void run(threads use) const;

  std::vector<held_array> outputs;  // the arrays to fill, for those that are wanted
  held_array refused;               // if there is this array, it marks rows in place of an error

 private:
  class worker;

  void share(std::size_t step, std::size_t workers, threads for_each_step) const;

  const predictor* model_;
  std::span<const input_source> sources_;
  std::span<const std::size_t> inputs_;
  std::size_t rows_;
  std::size_t copied_width_ = 0;
  bool has_objects_ = false;
};

}  // namespace labelfuse::python
