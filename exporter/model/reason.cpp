#include "model/reason.h"

#include <array>
#include <cerrno>

namespace pmu {
namespace {

struct Wording {
  std::string_view name;
  std::string_view meaning;
};

constexpr std::array<Wording, 12> kWordings{{
    {"", ""},
    {"not_on_this_cpu", "this CPU cannot measure it"},
    {"no_pmu", "the kernel offers no PMU for it"},
    {"no_event", "the PMU lacks an event that it needs"},
    {"permission", "the kernel refused to open its counters"},
    {"not_scheduled", "its counters had no turn in this window; select less or lengthen the interval"},
    {"undefined", "its formula divides by something that did not happen in this window"},
    {"unreliable", "a counter stopped during this window, as when a CPU goes offline; it is being reopened"},
    {"excluded", "it needs a CPU that is in exclude_cpus, or that a container hides"},
    {"host_only", "it cannot be attributed to a cgroup or a command"},
    {"limit", "it would pass a limit on descriptors or series"},
    {"paused", "a file in the pause folder has released the hardware counters"},
}};

}  // namespace

std::string_view to_string(Reason reason) {
  return kWordings.at(static_cast<size_t>(reason)).name;
}

std::string to_string(const Unavailable& cause) {
  return std::string(to_string(cause.reason)) + ": " + cause.detail;
}

std::string_view describe(Reason reason) {
  return kWordings.at(static_cast<size_t>(reason)).meaning;
}

Reason reason_of_error(int error) {
  if (error == EACCES || error == EPERM) return Reason::permission;
  if (error == EBUSY || error == kNeverRuns) return Reason::not_scheduled;
  if (error == EMFILE || error == ENFILE || error == ENOMEM || error == ENOSPC) return Reason::limit;
  if (error == kBoxesMixedUp) return Reason::unreliable;
  return error == ENOSYS ? Reason::no_pmu : Reason::no_event;
}

bool may_pass(int error) {
  const Reason reason = reason_of_error(error);
  return reason == Reason::permission || reason == Reason::not_scheduled || reason == Reason::limit ||
         error == ENODEV || error == EAGAIN || error == EINTR;
}

}  // namespace pmu
