#pragma once

// What is behind `file_set`, through which every file is written.

#include <algorithm>
#include <list>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <system_error>
#include <tuple>
#include <utility>
#include <vector>

#include "labelfuse/io/detail/checked_output.hpp"
#include "labelfuse/io/detail/held_signals.hpp"
#include "labelfuse/io/detail/temporary_file.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class staged_files {
 public:
  staged_files() = default;
  staged_files(const staged_files&) = delete;
  staged_files& operator=(const staged_files&) = delete;
  ~staged_files() { clear(); }

  [[nodiscard]] bool has(const fs::path& path) const { return targets_.contains(place_of(path)); }

  void protect(const fs::path& path) {
    if (destination(path).is_stream) return;
    all_or_nothing([&] {
      if (has(path)) refuse_input(path);
      protected_.insert(place_of(path));
    });
  }

  // A new file gets the rights of `original`, if it is the copy of one.
  void add(const fs::path& path, const file_writer& write, const fs::path& original = {}) {
    all_or_nothing([&] {
      const destination to(path);
      if (to.is_stream) {
        check(path, append_to(to.target, write));
        return;
      }
      const fs::path target = place_of(path);
      if (protected_.contains(target)) refuse_input(path);
      if (!targets_.insert(target).second) {
        fail(errc::invalid_argument, {show_path(path), " is given for two files"},
             {"give each its own name"});
      }
      const held_signals& held = signals_ ? *signals_ : signals_.emplace();
      temporary_file& file = files_.emplace_back(path, target).file;
      check(path, file.create(original));
      check(path, append_to(file.path(), write, &held));
      stop_if_interrupted(path);
      check(path, file.finish());
      stop_if_interrupted(path);
    });
  }

  // Makes a folder and those above it, which go again unless the set is committed.
  void make_folders(const fs::path& folder) {
    std::error_code problem;
    if (fs::exists(folder, problem) || !folder.has_relative_path()) return;
    make_folders(folder.parent_path());
    if (!signals_) signals_.emplace();
    if (fs::create_directory(folder, problem)) new_folders_.push_back(folder);
    check(folder, problem);
  }

  // If a step throws, what was staged is dropped, so that no part of a set can be committed.
  template <class Step>
  void all_or_nothing(const Step& step) {
    const auto drop = [](staged_files* files) {
      files->has_failed_ = true;
      files->clear();
    };
    std::unique_ptr<staged_files, decltype(drop)> unless_done(this, drop);
    step();
    std::ignore = unless_done.release();
  }

  // The old files step aside first. They can then be put back, and not even a power cut between two
  // renames leaves an old one beside a new one. If only the last is old, its rename does it all.
  void commit() {
    all_or_nothing([&] {
      if (has_failed_)
        fail(errc::io_error, {"a file of the set failed, so none is written"}, {"start a new set"});
      const bool need_room = std::ranges::any_of(files_, [&](const entry& each) {
        return &each != &files_.back() && each.file.replaces();
      });
      for (entry& each : files_) {
        if (need_room) undo_on(each.file.move_old_aside(), each.name);
      }
      for (entry& each : files_) undo_on(each.file.take_place(), each.name);
    });
    for (entry& each : files_) each.file.drop_old();
    new_folders_.clear();
    clear();
  }

 private:
  struct entry {
    entry(fs::path given, const fs::path& target) : name(std::move(given)), file(target) {}

    fs::path name;  // as the user wrote it
    temporary_file file;
  };

  static fs::path place_of(const fs::path& path) { return real_path(destination(path).target); }

  static void check(const fs::path& path, std::error_code problem) {
    if (problem) fail_io(path, "written", problem);
  }

  [[noreturn]] static void refuse_input(const fs::path& path) {
    fail(errc::invalid_argument,
         {show_path(path), " holds the model's weights or other input, and is not replaced"},
         {"choose another name"});
  }

  void stop_if_interrupted(const fs::path& path) const {
    if (signals_ && signals_->will_end()) check(path, std::make_error_code(std::errc::interrupted));
  }

  void undo_on(std::error_code problem, const fs::path& path) {
    if (!problem) return;
    for (entry& each : files_) each.file.leave_place();
    std::string stranded;
    for (entry& each : files_) {
      if (const std::optional<fs::path> kept = each.file.put_old_back())
        stranded += concat({"; the old ", show_path(each.name), " is now ", show_path(*kept)});
    }
    fail(errc::io_error, {show_path(path), ": cannot be written: ", problem.message(), stranded});
  }

  void clear() {
    files_.clear();
    targets_.clear();
    for (std::error_code in_use; !new_folders_.empty(); new_folders_.pop_back())
      fs::remove(new_folders_.back(), in_use);
    signals_.reset();
  }

  std::optional<held_signals> signals_;
  std::list<entry> files_;
  std::set<fs::path> targets_;
  std::set<fs::path> protected_;
  std::vector<fs::path> new_folders_;
  bool has_failed_ = false;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
