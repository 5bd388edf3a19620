#include "process/capabilities.h"

#include <sys/capability.h>
#include <sys/prctl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <system_error>
#include <vector>

#include "base/text.h"
#include "host/access.h"

namespace pmu {
namespace {

struct CapabilityName {
  cap_value_t number;
  const char* name;
};

// All that choose_capabilities can choose.
constexpr std::array<CapabilityName, 6> kUseful{{
    {CAP_PERFMON, "CAP_PERFMON"},
    {CAP_BPF, "CAP_BPF"},
    {CAP_SYS_ADMIN, "CAP_SYS_ADMIN"},
    {CAP_DAC_READ_SEARCH, "CAP_DAC_READ_SEARCH"},
    {CAP_DAC_OVERRIDE, "CAP_DAC_OVERRIDE"},
    {CAP_NET_BIND_SERVICE, "CAP_NET_BIND_SERVICE"},
}};

[[noreturn]] void fail(const char* what) {
  throw std::system_error(errno, std::generic_category(), what);
}

// The thread's capability sets, to be changed and then applied.
class CapabilitySets {
 public:
  CapabilitySets() : sets_(cap_get_proc(), cap_free) {
    if (!sets_) fail("cannot read the capabilities");
  }

  Capabilities get(cap_flag_t set) const {
    Capabilities members;
    for (cap_value_t number = 0; number < static_cast<cap_value_t>(members.size()); ++number) {
      cap_flag_value_t value = CAP_CLEAR;
      cap_get_flag(sets_.get(), number, set, &value);
      members[number] = value == CAP_SET;
    }
    return members;
  }

  void put(cap_flag_t set, Capabilities members) {
    changed_ = changed_ || members != get(set);
    for (cap_value_t number = 0; number < static_cast<cap_value_t>(members.size()); ++number) {
      cap_set_flag(sets_.get(), set, 1, &number, members[number] ? CAP_SET : CAP_CLEAR);
    }
  }

  // A sandbox may forbid the call, so it is made only when it has something to do.
  void apply() const {
    if (changed_ && cap_set_proc(sets_.get()) != 0) fail("cannot change the capabilities (capset)");
  }

 private:
  std::unique_ptr<std::remove_pointer_t<cap_t>, int (*)(void*)> sets_;
  bool changed_ = false;
};

void set_effective(Capabilities effective) {
  CapabilitySets sets;
  sets.put(CAP_EFFECTIVE, effective);
  sets.apply();
}

}  // namespace

Capabilities choose_capabilities(const Needs& needs, Capabilities granted) {
  Capabilities chosen;
  const auto take_first_granted = [&](std::initializer_list<cap_value_t> choices) {
    const auto* first = std::ranges::find_if(choices, [&](cap_value_t choice) { return granted[choice]; });
    if (first != choices.end()) chosen.set(*first);
  };
  // CAP_SYS_ADMIN does the work of these two, and before Linux 5.8 nothing else does.
  take_first_granted({CAP_PERFMON, CAP_SYS_ADMIN});
  if (needs.bpf) take_first_granted({CAP_BPF, CAP_SYS_ADMIN});
  if (needs.paranoid >= kLockedParanoidLevel) take_first_granted({CAP_SYS_ADMIN});
  if (needs.private_files) take_first_granted({CAP_DAC_READ_SEARCH, CAP_DAC_OVERRIDE});
  if (needs.low_port) take_first_granted({CAP_NET_BIND_SERVICE});
  return chosen;
}

std::string name_capabilities(Capabilities capabilities) {
  std::vector<std::string> names;
  for (const CapabilityName& capability : kUseful) {
    if (capabilities[capability.number]) names.emplace_back(capability.name);
  }
  return names.empty() ? "none" : join(names, ", ");
}

Capabilities permitted_capabilities() {
  return CapabilitySets().get(CAP_PERMITTED);
}

void raise_capabilities() {
  const Needs everything{.paranoid = kLockedParanoidLevel, .bpf = true, .private_files = true};
  const CapabilitySets sets;
  set_effective(sets.get(CAP_EFFECTIVE) | choose_capabilities(everything, sets.get(CAP_PERMITTED)));
}

void keep_only_capabilities(Capabilities kept) {
  CapabilitySets sets;
  if (sets.get(CAP_EFFECTIVE)[CAP_SETPCAP]) {
    for (cap_value_t number = 0; number < cap_max_bits(); ++number) {
      if (!kept[number]) cap_drop_bound(number);
    }
  }
  sets.put(CAP_PERMITTED, kept);
  sets.put(CAP_EFFECTIVE, kept);
  sets.put(CAP_INHERITABLE, {});
  sets.apply();
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) fail("cannot set no_new_privs");
}

void withhold_capabilities_from_programs() {
  // The kernel keeps the ambient set within the inheritable one.
  CapabilitySets sets;
  sets.put(CAP_INHERITABLE, {});
  sets.apply();
}

bool with_own_file_rights(const std::function<bool()>& trial) {
  const Capabilities effective = CapabilitySets().get(CAP_EFFECTIVE);
  set_effective(Capabilities(effective).reset(CAP_DAC_OVERRIDE).reset(CAP_DAC_READ_SEARCH));
  const bool result = trial();
  set_effective(effective);
  return result;
}

}  // namespace pmu
