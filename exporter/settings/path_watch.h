#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "base/descriptor.h"

struct inotify_event;

namespace pmu {

// Such as the pipe of --config.file=<(...), which a second read would find empty or wait on.
bool is_special_file(const std::filesystem::path& path);

// Notices changes to a file's content or a folder's entries, and to what the path leads to: it may be
// created or replaced, and so may any folder or symlink on the way, as in a Kubernetes ConfigMap.
class PathWatch {
 public:
  enum class Kind : uint8_t { file, folder };

  // An empty path watches nothing.
  PathWatch(std::filesystem::path path, Kind kind);

  // Readable when there may be news.
  int descriptor() const { return inotify_.get(); }
  // Whether anything changed since the last call. It does not block. It also finds the changes that leave
  // the descriptor silent, such as those from another machine on NFS.
  bool take_news();
  // The file was written to, and the writer has not closed it yet.
  bool being_written() const { return being_written_; }
  // The errno that keeps the descriptor silent, or 0.
  int error() const { return error_; }

 private:
  // A folder on the way.
  struct Step {
    std::filesystem::path folder;
    uint32_t events = 0;
    std::set<std::string> names;  // The entries whose events matter.
  };

  // Changes when the file is written, replaced or made readable.
  struct Version {
    std::pair<uint64_t, uint64_t> device_and_inode;
    int64_t size = 0;
    std::pair<int64_t, int64_t> change_time;

    bool operator==(const Version&) const = default;
  };

  Version read_version() const;
  void place_watches();
  void watch_step(const std::filesystem::path& folder, uint32_t events, const std::string& name = "");
  void watch_steps();
  int add_watch(const std::filesystem::path& path, uint32_t events);
  bool note(const inotify_event& event);

  std::filesystem::path path_;
  Kind kind_;
  Version version_;
  Descriptor inotify_;
  std::map<int, Step> steps_;  // By watch.
  int target_watch_ = -1;
  int openers_ = 0;  // Of the file, since a writer last closed it.
  bool being_written_ = false;
  int error_ = 0;
  bool needs_placing_ = false;  // The last attempt failed, or ran out of memory.
};

}  // namespace pmu
