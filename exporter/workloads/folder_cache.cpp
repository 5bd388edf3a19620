#include "workloads/folder_cache.h"

#include <dirent.h>
#include <sys/inotify.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <optional>
#include <set>
#include <string_view>

namespace pmu {
namespace {

// What inotify names in place of a watch when it has lost events.
constexpr int kOverflow = -1;

std::set<int> take_changed_watches(int inotify) {
  std::set<int> watches;
  std::array<char, 16384> buffer;
  ssize_t size = 0;
  while ((size = read(inotify, buffer.data(), buffer.size())) > 0) {
    inotify_event event{};
    for (size_t offset = 0; offset < static_cast<size_t>(size); offset += sizeof event + event.len) {
      std::memcpy(&event, &buffer[offset], sizeof event);
      watches.insert(event.wd);
    }
  }
  return watches;
}

std::optional<std::vector<FolderCache::Entry>> read_entries(const std::string& path,
                                                            FolderCache::Content content) {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
  if (!folder) return std::nullopt;
  std::vector<FolderCache::Entry> entries;
  while (const dirent* entry = readdir(folder.get())) {
    if ((entry->d_type == DT_DIR) != (content == FolderCache::Content::folders)) continue;
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") entries.push_back({.id = entry->d_ino, .name = std::string(name)});
  }
  std::ranges::sort(entries);
  return entries;
}

}  // namespace

FolderCache::FolderCache() : inotify_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {}

const std::vector<FolderCache::Entry>& FolderCache::list(uint64_t id, const std::string& path,
                                                         Content content) {
  const auto [place, is_new] = listings_.try_emplace({content, id});
  Listing& listing = place->second;
  listing.used = true;
  if (is_new || listing.path != path) {
    listing.path = path;
    listing.content = content;
    read_again(listing);
  }
  return listing.entries;
}

bool FolderCache::refresh() {
  const std::set<int> watches = take_changed_watches(inotify_.get());
  bool changed = false;
  for (auto& [key, listing] : listings_) {
    if (listing.watch < 0 || watches.contains(kOverflow) || watches.contains(listing.watch)) {
      changed |= read_again(listing);
    }
  }
  return changed;
}

void FolderCache::forget_unused() {
  std::erase_if(listings_, [this](const auto& item) {
    const Listing& listing = item.second;
    if (!listing.used && listing.watch >= 0) inotify_rm_watch(inotify_.get(), listing.watch);
    return !listing.used;
  });
  for (auto& [key, listing] : listings_) listing.used = false;
}

bool FolderCache::read_again(Listing& listing) {
  // The watch comes first, so that no change falls between the two.
  constexpr uint32_t kEvents = IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR;
  int watch = inotify_add_watch(inotify_.get(), listing.path.c_str(), kEvents);
  if (listing.watch >= 0 && listing.watch != watch) inotify_rm_watch(inotify_.get(), listing.watch);
  auto entries = read_entries(listing.path, listing.content);
  if (!entries) {
    if (watch >= 0) inotify_rm_watch(inotify_.get(), std::exchange(watch, -1));
    entries.emplace();
  }
  listing.watch = watch;
  return std::exchange(listing.entries, *entries) != *entries;
}

}  // namespace pmu
