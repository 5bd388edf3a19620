#include "sources/open_set.h"

#include <algorithm>
#include <cerrno>

namespace pmu {

OpenSet::OpenSet(const Kernel& kernel, CounterSet set, pid_t task)
    : kernel_(kernel),
      set_(std::move(set)),
      task_(task),
      groups_(set_.targets.size()),
      table_(make_reading_table(set_)) {
  table_.reset(groups_.size());
  for (size_t target = 0; target < groups_.size() && !failure_; ++target) {
    failure_ = open(target);
    if (failure_ && failure_->error == ENODEV && target > 0) failure_.reset();
  }
}

std::optional<OpenFailure> OpenSet::open(size_t target) {
  const Attachment attachment{.kind = task_ < 0 ? Attachment::Kind::cpu : Attachment::Kind::command,
                              .cpu = set_.targets[target].cpu,
                              .owner = task_};
  for (const CounterGroup& group : set_.groups) {
    const std::vector<EventCode> codes = set_.codes(group, set_.targets[target]);
    std::unique_ptr<OpenGroup> opened = kernel_.open_group(codes, attachment);
    if (!opened) return OpenFailure{target, groups_[target].size(), errno};
    groups_[target].push_back(std::move(opened));
    descriptors_ += codes.size();
  }
  return std::nullopt;
}

size_t OpenSet::groups() const {
  size_t count = 0;
  for (const auto& groups : groups_) count += groups.size();
  return count;
}

void OpenSet::start(Duration now, const OpenSets& replaced) {
  counted_since_ = now;
  for (size_t target = 0; target < groups_.size() && task_ < 0; ++target) {
    for (const std::shared_ptr<OpenSet>& old : replaced) old->set_enabled(set_.targets[target], false);
    set_enabled(target, true);
  }
}

void OpenSet::set_enabled(const Target& target, bool enabled) {
  const auto own = std::ranges::find_if(
      set_.targets, [&](const Target& other) { return other.cpu == target.cpu && other.box == target.box; });
  if (own != set_.targets.end()) set_enabled(own - set_.targets.begin(), enabled);
}

void OpenSet::set_enabled(size_t target, bool enabled) {
  for (const std::unique_ptr<OpenGroup>& group : groups_[target]) group->set_enabled(enabled);
}

// If it fails, the groups are not valid in the next window, and are tried again after it.
void OpenSet::reopen(size_t target) {
  descriptors_ -= table_.first_counts[groups_[target].size()];
  groups_[target].clear();
  ++reopenings_;
  // Only once all are open, since each open makes the kernel schedule the started groups anew.
  if (!open(target)) set_enabled(target, true);
}

void OpenSet::read(Duration now) {
  table_.seconds = to_seconds(now - counted_since_);
  for (size_t row = 0; row < groups_.size(); ++row) {
    const std::span<GroupReading> readings = table_.groups_of(row);
    for (size_t group = 0; group < groups_[row].size(); ++group) {
      groups_[row][group]->add_to(readings[group], table_.counts_of(row, group));
    }
    for (GroupReading& missing : readings.subspan(groups_[row].size())) missing.valid = false;
  }
}

void OpenSet::begin_window(Duration now) {
  counted_since_ = now;
  table_.reset(groups_.size());
}

}  // namespace pmu
