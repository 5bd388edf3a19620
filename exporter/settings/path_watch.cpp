#include "settings/path_watch.h"

#include <sys/inotify.h>

#include <array>
#include <cerrno>
#include <climits>

namespace pmu {
namespace {

constexpr uint32_t kEntryChanges = IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO;
constexpr uint32_t kOwnChanges = IN_DELETE_SELF | IN_MOVE_SELF;
constexpr uint32_t kWrites = IN_MODIFY | IN_CLOSE_WRITE;

// Puts the path's parts on a stack, the first on top.
void push_parts(std::vector<std::string>& stack, const std::string& path) {
  size_t end = path.size();
  while (end > 0) {
    const size_t slash = path.rfind('/', end - 1);
    const size_t start = slash == std::string::npos ? 0 : slash + 1;
    if (start < end) stack.push_back(path.substr(start, end - start));
    end = slash == std::string::npos ? 0 : slash;
  }
}

}  // namespace

std::optional<std::string> read_link(const std::string& path) {
  std::array<char, PATH_MAX> target;
  const ssize_t size = readlink(path.c_str(), target.data(), target.size());
  if (size < 0) return std::nullopt;
  return std::string(target.data(), size);
}

std::string parent_folder(const std::string& path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string::npos) return ".";
  return slash == 0 ? "/" : path.substr(0, slash);
}

PathWatch::PathWatch(std::string path, Kind kind) : path_(std::move(path)), kind_(kind) {
  if (path_.empty()) return;
  inotify_ = Descriptor(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  if (inotify_) {
    place_watches();
  } else {
    error_ = errno;
  }
}

// Follows the path as the kernel does. The steps are each symlink, and the last entry or the first missing
// one.
std::vector<PathWatch::Step> PathWatch::find_steps() const {
  constexpr size_t kMostSymlinks = 40;
  std::vector<Step> steps;
  std::vector<std::string> parts;
  push_parts(parts, path_);
  std::string folder = path_.starts_with('/') ? "/" : "./";
  while (!parts.empty() && steps.size() < kMostSymlinks) {
    const Step step{folder, parts.back()};
    parts.pop_back();
    const std::optional<std::string> target = read_link(folder + step.name);
    const bool missing = !target && errno != EINVAL;
    if (target || missing || parts.empty()) steps.push_back(step);
    if (missing) break;
    if (target) {
      push_parts(parts, *target);
      if (target->starts_with('/')) folder = std::string("/");
    } else {
      folder += step.name + "/";
    }
  }
  return steps;
}

int PathWatch::add_watch(const std::string& path, uint32_t mask) {
  const int watch = inotify_add_watch(inotify_.get(), path.c_str(), mask | IN_MASK_ADD | IN_EXCL_UNLINK);
  if (watch < 0 && errno != ENOENT && errno != ENOTDIR) error_ = errno;
  return watch;
}

void PathWatch::place_watches() {
  std::set<int> stale{target_watch_};
  std::vector<Step> watched;
  error_ = 0;
  // What changes before its watch is placed makes no event, so look again afterwards.
  for (std::vector<Step> steps = find_steps(); steps != watched; steps = find_steps()) {
    for (const auto& [watch, names] : step_names_) stale.insert(watch);
    step_names_.clear();
    for (const Step& step : steps) {
      // A new file can be written before it has a watch of its own.
      const uint32_t writes = kind_ == Kind::file && &step == &steps.back() ? kWrites : 0;
      step_names_[add_watch(step.folder, kEntryChanges | kOwnChanges | writes)].insert(step.name);
    }
    watched = std::move(steps);
  }
  // A file that is bind-mounted into a container changes without its folder there hearing of it.
  target_watch_ = add_watch(path_, kOwnChanges | IN_ATTRIB | (kind_ == Kind::file ? kWrites : kEntryChanges));
  for (const int watch : stale) {
    if (watch >= 0 && watch != target_watch_ && !step_names_.contains(watch))
      inotify_rm_watch(inotify_.get(), watch);
  }
}

bool PathWatch::note(const inotify_event& event) {
  const bool overflowed = (event.mask & IN_Q_OVERFLOW) != 0;
  const auto names = step_names_.find(event.wd);
  const bool on_step = names != step_names_.end() && (event.len == 0 || names->second.contains(event.name));
  if (!overflowed && !on_step && event.wd != target_watch_) return false;
  if ((event.mask & IN_ATTRIB) == 0) being_written_ = (event.mask & IN_MODIFY) != 0;
  if (on_step && (event.mask & kEntryChanges) != 0 && target_watch_ >= 0) {
    // The path leads elsewhere now, so whoever still writes to the old file does not matter.
    inotify_rm_watch(inotify_.get(), std::exchange(target_watch_, -1));
  }
  return true;
}

bool PathWatch::take_news() {
  bool changed = false;
  alignas(inotify_event) std::array<char, 4096> buffer;
  while (inotify_) {
    const ssize_t size = read(inotify_.get(), buffer.data(), buffer.size());
    if (size <= 0) break;
    for (ssize_t offset = 0; offset < size;) {
      const auto& event = *reinterpret_cast<const inotify_event*>(buffer.data() + offset);
      changed = note(event) || changed;
      offset += static_cast<ssize_t>(sizeof event + event.len);
    }
  }
  if (changed || (inotify_ && error_ != 0)) place_watches();
  return changed;
}

}  // namespace pmu
