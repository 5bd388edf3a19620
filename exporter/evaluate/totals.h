#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "model/snapshot.h"

namespace pmu {

// The values of all counter series. They outlive plans, so that they never fall. They move only at the end of
// a whole window, so that scrapes at a steady pace see steady steps.
class Totals {
 public:
  // Each takes a snapshot whose counters hold what was counted, and the last two put the totals in its place.
  void carry_to_window_end(const Snapshot& part);
  void advance(Snapshot& window, double counted_seconds);
  void show(Snapshot& snapshot);
  // For a window that is lost: the totals must hold no count whose time they lack.
  void drop_carried();

 private:
  struct Total {
    double served = 0;
    double carried = 0;
  };

  // A window finds the caches cold, so the totals of the current table are worked on in one array.
  struct Current {
    size_t value = 0;  // Its position in a snapshot.
    Total total;
    Total* home = nullptr;
  };

  void follow(const std::shared_ptr<const SeriesTable>& table);

  std::map<std::pair<std::string, Labels>, std::map<Labels, Total>> totals_;  // By series, then by place.
  std::shared_ptr<const SeriesTable> table_;
  std::vector<Current> current_;
  double seconds_ = 0;
};

}  // namespace pmu
