#include "batch.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <exception>
#include <limits>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <thread>
#include <utility>

namespace labelfuse::python {
namespace {

// A step's converted items fit in the cache.
constexpr std::size_t step_items = 16384;
// To take the GIL back can mean a wait that is longer than a few rows take.
constexpr std::size_t rows_with_gil = 8;

// The library counts from the first row that it was given.
[[noreturn]] void throw_renumbered(const error& problem, std::size_t first) {
  std::string cause(problem.cause());
  const std::string_view opening = "the model refuses row ";
  if (cause.starts_with(opening)) {
    std::size_t digits = 0;
    const std::size_t row = std::stoull(cause.substr(opening.size()), &digits);
    cause.replace(opening.size(), digits, std::to_string(first + row));
  }
  throw error(problem.code(), cause, std::string(problem.mend()));
}

// Labels repeat, so the last object is used again for the same view.
void store_texts(std::span<const std::string_view> texts, std::size_t width,
                 std::span<const std::uint8_t> refused, PyObject** objects) {
  std::array<std::pair<std::string_view, PyObject*>, 31> recent{};
  for (std::size_t at = 0; at < texts.size(); ++at) {
    if (!refused.empty() && refused[at / width] != 0) continue;  // it stays None
    const std::string_view text = texts[at];
    auto& [known, object] = recent[reinterpret_cast<std::uintptr_t>(text.data()) % recent.size()];
    const bool is_known =
        object != nullptr && known.data() == text.data() && known.size() == text.size();
    nb::object made = is_known ? nb::borrow(object) : to_str(text);
    if (!made.is_valid()) throw nb::python_error();
    known = text;
    object = made.release().ptr();
    nb::handle(std::exchange(objects[at], object)).dec_ref();
  }
}

}  // namespace

// One thread's memory. Unless it `has_gil`, it takes the GIL when it meets Python's objects.
class batch::worker {
 public:
  worker(const batch& whole, bool has_gil)
      : whole_(&whole),
        has_gil_(has_gil),
        given_(whole.sources_.size()),
        wanted_(whole.outputs.size()) {
    memory_.lists_bad_rows = whole.refused.is_held();
  }
  worker(const worker&) = delete;
  worker& operator=(const worker&) = delete;
  ~worker() {
    if (!memory_.strings.empty()) with_gil([&] { memory_.strings.clear(); });
  }

  void run(std::size_t first, std::size_t rows, threads use) {
    read(first, rows);
    const std::vector<port>& ports = whole_->model_->outputs();
    std::vector<std::pair<std::size_t, std::vector<std::string_view>>> labels;
    for (std::size_t at = 0; at < ports.size(); ++at) {
      if (!whole_->outputs[at].is_held()) continue;
      const port& own = ports[at];
      void* data = own.type == data_type::string
                       ? labels.emplace_back(at, rows * own.width).second.data()
                       : whole_->outputs[at].item(own.type, first * own.width);
      wanted_[at] = {own.type, data, rows * own.width};
    }
    std::span<std::uint8_t> marks;
    if (memory_.lists_bad_rows) {
      marks = {static_cast<std::uint8_t*>(whole_->refused.item(data_type::boolean, first)), rows};
      whole_->model_->try_run(rows, given_, wanted_, marks, use);
      for (const std::size_t row : memory_.bad_rows) refuse(first + row);
    } else {
      try {
        whole_->model_->run(rows, given_, wanted_, use);
      } catch (const error& problem) {
        throw_renumbered(problem, first);
      }
    }
    if (labels.empty()) return;
    with_gil([&] {
      for (const auto& [at, views] : labels) {
        const std::size_t width = ports[at].width;
        store_texts(
            views, width, marks,
            static_cast<PyObject**>(whole_->outputs[at].item(data_type::string, first * width)));
      }
    });
  }

 private:
  template <class Work>
  void with_gil(const Work& work) const {
    std::optional<nb::gil_scoped_acquire> lock;
    if (!has_gil_) lock.emplace();
    work();
  }

  void read(std::size_t first, std::size_t rows) {
    const auto read_those = [&](bool with_objects) {
      for (const std::size_t at : whole_->inputs_) {
        const input_source& source = whole_->sources_[at];
        if (source.has_objects() == with_objects) given_[at] = source.read(first, rows, memory_);
      }
    };
    if (whole_->has_objects_) {
      with_gil([&] {
        memory_.reset(rows * whole_->copied_width_);
        read_those(true);
      });
    } else if (whole_->copied_width_ > 0) {
      memory_.reset(rows * whole_->copied_width_);
    }
    read_those(false);
  }

  // As the library leaves a row that the model refuses.
  void refuse(std::size_t row) const {
    *static_cast<std::uint8_t*>(whole_->refused.item(data_type::boolean, row)) = 1;
    for (std::size_t at = 0; const port& own : whole_->model_->outputs()) {
      const held_array& array = whole_->outputs[at++];
      if (!array.is_held() || own.type == data_type::string) continue;
      void* items = array.item(own.type, row * own.width);
      if (own.type == data_type::float32) {
        std::fill_n(static_cast<float*>(items), own.width, std::numeric_limits<float>::quiet_NaN());
      } else if (own.type == data_type::float64) {
        std::fill_n(static_cast<double*>(items), own.width,
                    std::numeric_limits<double>::quiet_NaN());
      } else {
        std::fill(static_cast<char*>(items),
                  static_cast<char*>(array.item(own.type, (row + 1) * own.width)), 0);
      }
    }
  }

  const batch* whole_;
  bool has_gil_;
  step_memory memory_;
  std::vector<input_items> given_;
  std::vector<output_items> wanted_;
};

batch::batch(const predictor& model, std::span<const input_source> sources,
             std::span<const std::size_t> inputs, std::size_t rows)
    : outputs(model.outputs().size()),
      model_(&model),
      sources_(sources),
      inputs_(inputs),
      rows_(rows) {
  for (const std::size_t at : inputs) {
    copied_width_ += sources[at].copied_width();
    has_objects_ = has_objects_ || sources[at].has_objects();
  }
}

void batch::run(threads use) const {
  if (rows_ == 0) return;
  if (rows_ <= rows_with_gil) {
    worker(*this, /*has_gil=*/true).run(0, rows_, {});
    return;
  }
  static const unsigned cores = std::max(1U, std::thread::hardware_concurrency());
  const std::size_t count = use.count != 0 ? use.count : cores;
  const std::size_t step =
      std::clamp<std::size_t>(step_items / (copied_width_ + 1) / 256 * 256, 256, 16384);
  // To convert items can take as long as the model does, so with enough steps each thread does
  // both. With fewer, the library knows best whether the model is slow enough for threads.
  const nb::gil_scoped_release others_may_run;
  if (count == 1 || rows_ / step >= 2 * count) {
    share(step, count, {});
  } else {
    share(rows_, 1, use);
  }
}

void batch::share(std::size_t step, std::size_t workers, threads for_each_step) const {
  using clock = std::chrono::steady_clock;
  std::atomic<std::size_t> next = 0;
  std::mutex guard;
  std::pair<std::size_t, std::exception_ptr> earliest{rows_, nullptr};
  // Steps are taken in order, so those before one that fails are all completed.
  const auto work = [&](bool hears_signals) {
    std::size_t first = 0;
    try {
      worker own(*this, /*has_gil=*/false);
      for (clock::time_point heard = clock::now(); (first = next.fetch_add(step)) < rows_;) {
        own.run(first, std::min(step, rows_ - first), for_each_step);
        if (!hears_signals || clock::now() - heard < std::chrono::milliseconds(50)) continue;
        const nb::gil_scoped_acquire for_signals;
        check_interrupt();
        heard = clock::now();
      }
    } catch (...) {
      next = rows_;
      const std::scoped_lock lock(guard);
      if (first < earliest.first) earliest = {first, std::current_exception()};
    }
  };
  std::vector<std::thread> others;
  others.reserve(workers - 1);
  try {
    while (others.size() + 1 < workers) others.emplace_back(work, false);
  } catch (const std::system_error&) {  // NOLINT(*-empty-catch): fewer threads do the same work
  }
  work(true);
  for (std::thread& each : others) each.join();
  if (earliest.second) std::rethrow_exception(earliest.second);
}

}  // namespace labelfuse::python
