#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "settings/path_watch.h"

namespace pmu {

// The config file of a running service: it says when to load which text, and never gives a half-written one.
class ConfigFile {
 public:
  using Clock = std::chrono::steady_clock;

  // Reads it for the first time; an empty path gives empty text. Throws an InputError.
  explicit ConfigFile(std::string path);

  // Valid at the start, and whenever reread has returned true.
  const std::string& text() const { return text_.value(); }
  const PathWatch& watch() const { return watch_; }

  // Call it when the watch's descriptor is readable.
  void follow_changes();
  // For SIGHUP, which loads even a text that has not changed.
  void request_reload();

  // When to call reread, if at all.
  std::optional<Clock::time_point> due() const { return due_; }
  // Whether there is text to load. Throws an InputError.
  bool reread();
  void mark_in_force() { text_in_force_ = text(); }

 private:
  std::string path_;
  bool can_be_reread_;
  PathWatch watch_;
  std::optional<std::string> text_;  // As it was last read, good or bad; unset if that failed.
  std::string text_in_force_;
  std::optional<Clock::time_point> due_;
  bool requested_ = false;
};

}  // namespace pmu
