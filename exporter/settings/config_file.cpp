#include "settings/config_file.h"

#include <spdlog/spdlog.h>

#include "base/input_error.h"
#include "yaml/document.h"

namespace pmu {
namespace {

// Editors and scripts save in several steps, so a changed file must rest before it is read.
constexpr std::chrono::milliseconds kRest{250};

// Also a file of white space, comments, a byte order mark or marks of an empty document.
bool holds_nothing(const std::string& text, const std::string& path) {
  return parse_yaml(text, path).kind == YamlNode::Kind::null;
}

}  // namespace

ConfigFile::ConfigFile(std::string path)
    : path_(std::move(path)),
      can_be_reread_(!path_.empty() && !is_special_file(path_)),
      watch_(can_be_reread_ ? path_ : "", PathWatch::Kind::file),
      text_(path_.empty() ? "" : read_yaml_text(path_)),
      text_in_force_(text()) {}

void ConfigFile::follow_changes() {
  if (watch_.take_news() && !requested_) due_ = Clock::now() + kRest;
}

void ConfigFile::request_reload() {
  requested_ = true;
  due_ = Clock::now();
}

bool ConfigFile::reread() {
  const bool requested = std::exchange(requested_, false);
  due_.reset();
  if (!can_be_reread_) return true;
  if (watch_.being_written()) {
    spdlog::info("{} is still being written; it is reloaded once it is closed", path_);
    return false;
  }

  const std::optional<std::string> previous = std::exchange(text_, std::nullopt);
  if (is_special_file(path_)) throw InputError(path_ + ": not a regular file");
  std::string text = read_yaml_text(path_);
  if (watch_.take_news()) {
    // It changed while it was being read.
    text_ = previous;
    requested_ = requested;
    due_ = Clock::now() + kRest;
    return false;
  }
  // Falling back on the defaults would, for one, start counting on excluded CPUs.
  if (!requested && previous != text && holds_nothing(text, path_) && !holds_nothing(text_in_force_, path_)) {
    throw InputError(path_ + ": the file is empty, as after a failed write; if that is meant, send SIGHUP");
  }
  text_ = std::move(text);
  return requested || text_ != previous;
}

}  // namespace pmu
