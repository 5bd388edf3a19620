#include "sources/mixed_boxes.h"

namespace pmu {
namespace {

enum class Motion : uint8_t { unknown, counts, stands_still };

Motion look_at(OpenGroup& clock) {
  GroupReading before;
  uint64_t count = 0;
  clock.add_to(before, {&count, 1});
  GroupReading since;
  count = 0;
  clock.add_to(since, {&count, 1});
  if (!since.valid || since.running_ns == 0) return Motion::unknown;
  return count > 0 ? Motion::counts : Motion::stands_still;
}

bool other_stops_first(const ClockPair& clocks, const Attachment& attachment, const OpenGroupFunction& open) {
  const std::unique_ptr<OpenGroup> first = open({&clocks.first, 1}, attachment);
  if (!first) return false;
  first->set_enabled(true);
  if (look_at(*first) != Motion::counts) return false;
  if (const std::unique_ptr<OpenGroup> other = open({&clocks.other, 1}, attachment)) other->set_enabled(true);
  return look_at(*first) == Motion::stands_still;
}

}  // namespace

bool boxes_are_mixed_up(const ClockPair& clocks, const Attachment& attachment,
                        const OpenGroupFunction& open) {
  // A link's clock also stops when the link goes to sleep, but not on cue each time.
  constexpr int kTimes = 3;
  for (int time = 0; time < kTimes; ++time) {
    if (!other_stops_first(clocks, attachment, open)) return false;
  }
  return true;
}

}  // namespace pmu
