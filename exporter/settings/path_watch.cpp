#include "settings/path_watch.h"

#include <sys/inotify.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <deque>

namespace pmu {
namespace {

namespace fs = std::filesystem;

constexpr uint32_t kEntryChanges = IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO;
constexpr uint32_t kOwnChanges = IN_DELETE_SELF | IN_MOVE_SELF;
constexpr uint32_t kWrites = IN_MODIFY | IN_CLOSE_WRITE;
constexpr uint32_t kVisits = IN_OPEN | IN_CLOSE_NOWRITE;

// A new entry is open from the start, unless it is a link.
bool was_created_by_opening(const fs::path& entry) {
  std::error_code error;
  return !fs::is_symlink(entry, error) && fs::hard_link_count(entry, error) == 1;
}

}  // namespace

bool is_special_file(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  return fs::exists(status) && !fs::is_regular_file(status);
}

PathWatch::Version PathWatch::read_version() const {
  struct stat status{};
  if (path_.empty() || stat(path_.c_str(), &status) != 0) return {};
  return {{status.st_dev, status.st_ino}, status.st_size, {status.st_ctim.tv_sec, status.st_ctim.tv_nsec}};
}

PathWatch::PathWatch(fs::path path, Kind kind)
    : path_(std::move(path)), kind_(kind), version_(read_version()) {
  if (path_.empty()) return;
  inotify_ = Descriptor(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  if (inotify_) {
    place_watches();
  } else {
    error_ = errno;
  }
}

int PathWatch::add_watch(const fs::path& path, uint32_t events) {
  const int watch = inotify_add_watch(inotify_.get(), path.c_str(), events | IN_EXCL_UNLINK);
  // A folder that is only passed through need not be readable.
  const bool is_expected =
      errno == ENOENT || errno == ENOTDIR || (errno == EACCES && (events & (kEntryChanges | kWrites)) == 0);
  if (watch < 0 && !is_expected) error_ = errno;
  return watch;
}

void PathWatch::watch_step(const fs::path& folder, uint32_t events, const std::string& name) {
  const int watch = add_watch(folder, events | IN_MASK_ADD);
  if (watch < 0) return;
  Step& step = steps_[watch];
  step.folder = folder;
  step.events |= events;
  step.names.insert(name);
}

// Follows the path as the kernel does. Each folder is asked about its own fate, and about its entries only
// for a symlink, the last entry or a missing one: so the traffic in /tmp or /run wakes nobody.
void PathWatch::watch_steps() {
  constexpr int kMostSymlinks = 40;
  std::deque<fs::path> parts(path_.begin(), path_.end());
  fs::path folder = ".";
  for (int symlinks = 0; !parts.empty() && symlinks < kMostSymlinks;) {
    std::erase(parts, fs::path());  // What a slash at the end leaves.
    const fs::path name = parts.front();
    const fs::path entry = folder / name;
    parts.pop_front();
    std::error_code error;
    if (parts.empty() || !fs::is_directory(fs::symlink_status(entry, error))) {
      // A new file can be written before it has a watch of its own.
      watch_step(folder, kEntryChanges | (kind_ == Kind::file && parts.empty() ? kWrites : 0), name);
    }
    // Only now, since what changes before its watch is placed makes no event.
    if (const fs::path target = fs::read_symlink(entry, error); !error) {
      parts.insert(parts.begin(), target.begin(), target.end());
      ++symlinks;
    } else if (fs::is_directory(entry, error)) {
      folder = entry;
      watch_step(folder, kOwnChanges);
    } else {
      return;
    }
  }
}

void PathWatch::place_watches() {
  needs_placing_ = true;
  std::map<int, Step> previous = std::exchange(steps_, {});
  previous.try_emplace(target_watch_);
  error_ = 0;
  watch_steps();
  // A file that is bind-mounted into a container changes without its folder there hearing of it.
  const uint32_t content = kind_ == Kind::file ? kWrites | kVisits : kEntryChanges;
  target_watch_ = add_watch(path_, kOwnChanges | IN_ATTRIB | content | IN_MASK_ADD);
  for (const auto& [watch, before] : previous) {
    if (watch < 0 || watch == target_watch_) continue;
    if (const auto step = steps_.find(watch); step == steps_.end()) {
      inotify_rm_watch(inotify_.get(), watch);
    } else if (step->second.events != before.events) {
      add_watch(step->second.folder, step->second.events);  // Ends the events that are no longer needed.
    }
  }
  // A folder for keys may well stay unreadable, and each request asks for news.
  needs_placing_ = error_ != 0 && error_ != EACCES;
}

// Whether the event is news.
bool PathWatch::note(const inotify_event& event) {
  const auto step = steps_.find(event.wd);
  const bool on_step = step != steps_.end() && (event.len == 0 || step->second.names.contains(event.name));
  if (!on_step && event.wd != target_watch_ && event.mask != IN_Q_OVERFLOW) return false;
  if ((event.mask & kVisits) != 0) {
    openers_ = std::max(openers_ + (event.mask == IN_OPEN ? 1 : -1), 0);
    return openers_ == 0 && std::exchange(being_written_, false);
  }
  if ((event.mask & IN_MODIFY) != 0) {
    // Setting the time or the size by path counts as a write too, and no close follows it.
    being_written_ = openers_ > 0;
  } else if ((event.mask & IN_ATTRIB) == 0) {
    being_written_ = false;
    openers_ = on_step && event.mask == IN_CREATE && was_created_by_opening(step->second.folder / event.name)
                   ? 1
                   : 0;
  }
  if (kind_ == Kind::file && on_step && (event.mask & (kEntryChanges | kOwnChanges)) != 0) {
    // The path leads elsewhere now, so whoever still writes to the old file does not matter.
    inotify_rm_watch(inotify_.get(), std::exchange(target_watch_, -1));
  }
  return true;
}

bool PathWatch::take_news() {
  uint32_t news = 0;
  alignas(inotify_event) std::array<char, 4096> buffer;
  while (inotify_) {
    const ssize_t size = read(inotify_.get(), buffer.data(), buffer.size());
    if (size <= 0) break;
    for (ssize_t offset = 0; offset < size;) {
      const auto& event = *reinterpret_cast<const inotify_event*>(buffer.data() + offset);
      if (note(event)) news |= event.mask;
      offset += static_cast<ssize_t>(sizeof event + event.len);
    }
  }
  const Version version = read_version();
  // The work of a writer that had the file open before it was watched.
  if (news == IN_MODIFY && version.size > version_.size) {
    being_written_ = true;
    openers_ = std::max(openers_, 1);
  }
  const bool changed = news != 0 || version != version_;
  if (inotify_ && (changed || needs_placing_)) place_watches();
  version_ = version;  // Last, so that the news outlasts a lack of memory.
  return changed;
}

}  // namespace pmu
