#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/descriptor.h"

struct inotify_event;

namespace pmu {

std::optional<std::string> read_link(const std::string& path);
std::string parent_folder(const std::string& path);

// Notices changes to a file's content or a folder's entries, and to what the path leads to: it may be
// created, replaced or reached through symlinks that are swapped, as in a Kubernetes ConfigMap.
class PathWatch {
 public:
  enum class Kind : uint8_t { file, folder };

  // An empty path watches nothing.
  PathWatch(std::string path, Kind kind);

  // Readable when there may be news.
  int descriptor() const { return inotify_.get(); }
  // Whether anything changed since the last call. It does not block.
  bool take_news();
  // The file was written to, and the writer has not closed it yet.
  bool being_written() const { return being_written_; }
  // The errno that makes it miss changes, or 0. take_news tries again.
  int error() const { return error_; }

 private:
  // An entry on whose identity the path depends.
  struct Step {
    std::string folder;
    std::string name;

    bool operator==(const Step&) const = default;
  };

  std::vector<Step> find_steps() const;
  void place_watches();
  int add_watch(const std::string& path, uint32_t mask);
  bool note(const inotify_event& event);

  std::string path_;
  Kind kind_;
  Descriptor inotify_;
  std::map<int, std::set<std::string>> step_names_;  // By watch.
  int target_watch_ = -1;
  bool being_written_ = false;
  int error_ = 0;
};

}  // namespace pmu
