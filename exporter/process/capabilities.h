#pragma once

#include <bitset>
#include <functional>
#include <optional>
#include <string>

namespace pmu {

// Indexed by CAP_PERFMON and the like. The functions here change the calling thread only, and threads that
// it starts afterwards.
using Capabilities = std::bitset<64>;

// What the settings ask for, beyond opening counters.
struct Needs {
  std::optional<int> paranoid;
  bool bpf = false;
  bool private_files = false;  // Files that this user's own rights don't open, such as tracefs.
  bool low_port = false;
};

// The weakest of the granted capabilities that meet the needs, as far as they can be met.
Capabilities choose_capabilities(const Needs& needs, Capabilities granted);

// Such as "CAP_PERFMON, CAP_BPF", or "none".
std::string name_capabilities(Capabilities capabilities);

Capabilities permitted_capabilities();

// Makes the permitted capabilities that counting may need effective. A file capability starts as only
// permitted.
void raise_capabilities();

// Gives up all others for good, also for any program that the process might be made to run.
void keep_only_capabilities(Capabilities kept);

// Stops capabilities from passing through exec.
void withhold_capabilities_from_programs();

// The result of `trial`, run without the capabilities that override file permissions.
bool with_own_file_rights(const std::function<bool()>& trial);

}  // namespace pmu
