// One instruction set's kernels. The files of this folder have no guards; kernels.hpp says why.
// LABELFUSE_LANES names the namespace, and LABELFUSE_VECTOR_BYTES is the width of a vector, or 0.

// clang-format off
#include "labelfuse/predict/lanes/vectors.hpp"
#include "labelfuse/predict/lanes/compute.hpp"
#include "labelfuse/predict/lanes/element_wise.hpp"
#include "labelfuse/predict/lanes/transpose.hpp"
#include "labelfuse/predict/lanes/sums.hpp"
#include "labelfuse/predict/lanes/forest_row.hpp"
#include "labelfuse/predict/lanes/forest_block.hpp"
// clang-format on

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat::LABELFUSE_LANES {

struct kernels {
  // Without vectors a block would gain nothing, so rows go one by one.
  static constexpr bool takes_blocks = vector_bytes > 0;

  // `Code` is the operation of a step that maps or reduces.
  template <op Code, class Step, class Rows>
  LABELFUSE_INLINE static void run(const Step& step, const basic_block<Rows>& slots) {
    if constexpr (!takes_blocks && !std::is_same_v<Rows, one>) {
      static_cast<void>(step);
    } else if constexpr (requires { run_step<Code>(step, slots); }) {
      run_step<Code>(step, slots);
    } else {
      run_step(step, slots);
    }
  }

  // The same as a call, whose code all steps of one kind share.
  template <op Code, class Step, class Rows>
  LABELFUSE_NOINLINE static void call(const void* step, const basic_block<Rows>& slots) {
    const basic_block<Rows> own = slots;  // which writing a slot cannot change
    run<Code>(*static_cast<const Step*>(step), own);
  }

  // These move `count` rows of `width` numbers between a matrix and adjacent slots of a block.
  template <class T>
  static void to_slots(const T* rows, std::size_t count, std::size_t width, T* first,
                       std::size_t stride) {
    transpose<T>(count, width, lines_at<const T>{rows, width}, lines_at<T>{first, stride});
  }
  template <class T>
  static void from_slots(const block& slots, const slot_list& list, std::size_t count, T* rows) {
    transpose<T>(list.count, count, listed_columns<T>{slots.column<T>(0), slots.rows, list},
                 lines_at<T>{rows, list.count});
  }
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat::LABELFUSE_LANES

#undef LABELFUSE_LANES
#undef LABELFUSE_VECTOR_BYTES
