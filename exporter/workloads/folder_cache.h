#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/descriptor.h"

namespace pmu {

// Listings of folders, read again only where inotify reports a change. A cgroup holds dozens of files, so
// listing every pod in every window would cost more than all the counting.
class FolderCache {
 public:
  enum class Content : uint8_t { folders, files };

  struct Entry {
    uint64_t id = 0;  // The inode number, which for a cgroup is its id.
    std::string name;

    auto operator<=>(const Entry&) const = default;
  };

  FolderCache();

  // The entries of the folder with this inode number; none if it cannot be read. The reference is good until
  // the next call of another method.
  const std::vector<Entry>& list(uint64_t id, const std::string& path, Content content);

  // Brings the listings up to date, and says whether any changed.
  bool refresh();

  // Forgets the folders that were not listed since the previous call. A watch would keep a removed cgroup
  // in the kernel's memory.
  void forget_unused();

 private:
  struct Listing {
    std::string path;
    Content content = Content::folders;
    std::vector<Entry> entries;
    int watch = -1;  // Without one, as past fs.inotify.max_user_watches, it is read at each refresh.
    bool used = false;
  };

  bool read_again(Listing& listing);

  Descriptor inotify_;
  std::map<std::pair<Content, uint64_t>, Listing> listings_;
};

}  // namespace pmu
