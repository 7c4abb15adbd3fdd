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
      temporary_file& file = files_.emplace_back(path, target);
      const auto check_step = [&](std::error_code problem) {
        check(path, problem);
        if (held.will_end()) check(path, std::make_error_code(std::errc::interrupted));
      };
      check(path, file.create(original));
      check_step(append_to(file.path, write, &held));
      check_step(file.finish());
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
      const bool need_room = std::ranges::any_of(files_, [&](const temporary_file& each) {
        return &each != &files_.back() && each.replaces;
      });
      for (temporary_file& each : files_) {
        if (!need_room || !each.replaces) continue;
        rename_or_undo(each.target, each.aside, each.name);
        each.is_old_aside = true;
      }
      for (temporary_file& each : files_) {
        rename_or_undo(each.path, each.target, each.name);
        each.is_in_place = true;
      }
    });
    std::error_code gone;
    for (const temporary_file& each : files_) {
      if (each.is_old_aside) fs::remove(each.aside, gone);
    }
    new_folders_.clear();
    clear();
  }

 private:
  static fs::path place_of(const fs::path& path) { return real_path(destination(path).target); }

  static void check(const fs::path& path, std::error_code problem) {
    if (problem) fail_io(path, "written", problem);
  }

  [[noreturn]] static void refuse_input(const fs::path& path) {
    fail(errc::invalid_argument,
         {show_path(path), " holds the model's weights or other input, and is not replaced"},
         {"choose another name"});
  }

  void rename_or_undo(const fs::path& from, const fs::path& to, const fs::path& name) const {
    std::error_code problem;
    fs::rename(from, to, problem);
    if (!problem) return;
    std::string cause = problem.message();
    for (const temporary_file& each : files_) {
      if (each.is_in_place) fs::remove(each.target, problem);
    }
    for (const temporary_file& each : files_) {
      if (!each.is_old_aside) continue;
      fs::rename(each.aside, each.target, problem);
      if (problem)
        cause += concat({"; the old ", show_path(each.name), " is now ", show_path(each.aside)});
    }
    fail(errc::io_error, {show_path(name), ": cannot be written: ", cause});
  }

  void clear() {
    files_.clear();
    targets_.clear();
    for (std::error_code in_use; !new_folders_.empty(); new_folders_.pop_back())
      fs::remove(new_folders_.back(), in_use);
    signals_.reset();
  }

  std::optional<held_signals> signals_;
  std::list<temporary_file> files_;
  std::set<fs::path> targets_;
  std::set<fs::path> protected_;
  std::vector<fs::path> new_folders_;
  bool has_failed_ = false;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
