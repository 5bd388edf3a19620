#include "workloads/roster.h"

#include <algorithm>

namespace pmu {

void Roster::update(const std::vector<Cgroup>& found, const Actions& actions) {
  std::vector<const Cgroup*> by_slot(std::max(id_of_slot_.size(), std::min(found.size(), limit_)));
  id_of_slot_.resize(by_slot.size());
  std::vector<bool> has_slot(found.size());
  for (size_t slot = 0; slot < by_slot.size(); ++slot) {
    std::optional<uint64_t>& id = id_of_slot_[slot];
    if (!id) continue;
    const auto cgroup = std::ranges::lower_bound(found, *id, {}, &Cgroup::id);
    if (cgroup != found.end() && cgroup->id == *id) {
      by_slot[slot] = &*cgroup;
      has_slot[cgroup - found.begin()] = true;
    } else {
      actions.stop(slot);
      id.reset();
    }
  }

  size_t slot = 0;
  for (size_t index = 0; index < found.size(); ++index) {
    while (slot < by_slot.size() && by_slot[slot] != nullptr) ++slot;
    if (slot == by_slot.size()) break;
    if (has_slot[index] || !actions.start(slot, found[index])) continue;
    by_slot[slot] = &found[index];
    id_of_slot_[slot] = found[index].id;
  }
  assign_rows(by_slot);
}

void Roster::assign_rows(const std::vector<const Cgroup*>& by_slot) {
  std::vector<size_t> slots;
  for (size_t slot = 0; slot < by_slot.size(); ++slot) {
    if (by_slot[slot] != nullptr) slots.push_back(slot);
  }
  watched_ = slots.size();
  const auto labels_of = [&](size_t slot) -> const Labels& { return by_slot[slot]->labels; };
  std::ranges::sort(slots, {}, labels_of);

  std::vector<Labels> rows;
  row_of_slot_.assign(by_slot.size(), std::nullopt);
  for (const size_t slot : slots) {
    if (rows.empty() || rows.back() != labels_of(slot)) rows.push_back(labels_of(slot));
    row_of_slot_[slot] = rows.size() - 1;
  }
  if (rows != *rows_) rows_ = std::make_shared<const std::vector<Labels>>(std::move(rows));
}

}  // namespace pmu
