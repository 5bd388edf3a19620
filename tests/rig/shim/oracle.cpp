// Tells the checks what an event truly counts, with no group, schedule or clock in the way.
#include "admission.h"
#include "load.h"

// Per second, or -1 if the event does not exist on that CPU.
extern "C" long long sim_true_rate(unsigned type, sim::u64 config, sim::u64 config1, int cpu,
                                   bool kernel_only) {
  sim::Event e;
  e.attr.type = type;
  e.attr.config = config;
  e.attr.config1 = config1;
  e.attr.exclude_user = kernel_only;
  e.cpu = cpu;
  return sim::resolve(e) ? -1 : static_cast<long long>(sim::rate_of(e));
}
