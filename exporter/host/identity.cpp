#include "host/identity.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "base/files.h"
#include "base/text.h"

namespace pmu {
namespace {

// The first value of each "key : value" line.
class Fields {
 public:
  // Stops at the second processor: the kernel makes cpuinfo as it is read, at a cost for each CPU.
  explicit Fields(const std::string& path) {
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
      const size_t colon = line.find(':');
      if (colon == std::string::npos) continue;
      const std::string key(trim(std::string_view(line).substr(0, colon)));
      const bool is_new = values_.try_emplace(key, trim(std::string_view(line).substr(colon + 1))).second;
      if (key == "processor" && !is_new) break;
    }
  }

  bool has(const std::string& key) const { return values_.contains(key); }
  std::string text(const std::string& key) const { return has(key) ? values_.at(key) : ""; }
  uint64_t number(const std::string& key) const { return parse_unsigned(text(key)).value_or(0); }

 private:
  std::map<std::string, std::string> values_;
};

Identity x86_identity(const Fields& cpuinfo) {
  Identity identity{
      .architecture = "x86", .vendor = cpuinfo.text("vendor_id"), .model_name = cpuinfo.text("model name")};
  identity.cpu_id = fmt::format("{}-{}-{:X}-{:X}", identity.vendor, cpuinfo.number("cpu family"),
                                cpuinfo.number("model"), cpuinfo.number("stepping"));
  identity.virtual_machine = (cpuinfo.text("flags") + " ").find(" hypervisor ") != std::string::npos;
  if (const auto bogomips = parse_double(cpuinfo.text("bogomips")); bogomips > 0) {
    identity.tsc_hertz = *bogomips / 2 * 1e6;
  }
  return identity;
}

// For a sysfs that lacks the register, as some sandboxes' does. An architecture of 0xf means Armv7 or later.
std::string midr_of_fields(const Fields& cpuinfo) {
  return fmt::format("0x00000000{:02x}{:x}f{:03x}{:x}", cpuinfo.number("CPU implementer"),
                     cpuinfo.number("CPU variant"), cpuinfo.number("CPU part"),
                     cpuinfo.number("CPU revision"));
}

Identity arm_identity(const Fields& cpuinfo, const std::string& midr) {
  const std::map<uint64_t, std::string> implementers{
      {0x41, "ARM"},       {0x42, "Broadcom"},  {0x43, "Cavium"}, {0x46, "Fujitsu"},
      {0x48, "HiSilicon"}, {0x4e, "NVIDIA"},    {0x50, "APM"},    {0x51, "Qualcomm"},
      {0x61, "Apple"},     {0x6d, "Microsoft"}, {0xc0, "Ampere"},
  };
  const auto known = implementers.find(cpuinfo.number("CPU implementer"));
  return {.architecture = "arm64",
          .cpu_id = midr.empty() ? midr_of_fields(cpuinfo) : midr,
          .vendor = known != implementers.end() ? known->second : cpuinfo.text("CPU implementer"),
          .model_name = fmt::format("part {} r{}p{}", cpuinfo.text("CPU part"), cpuinfo.number("CPU variant"),
                                    cpuinfo.number("CPU revision"))};
}

// The revision reads "2.2 (pvr 004e 1202)".
Identity power_identity(const Fields& cpuinfo) {
  const std::string revision = cpuinfo.text("revision");
  std::string version = revision.substr(revision.find("(pvr") + std::string_view("(pvr").size());
  std::erase_if(version, [](char letter) { return letter == ' ' || letter == ')'; });
  const std::string cpu = cpuinfo.text("cpu");
  return {.architecture = "powerpc",
          .cpu_id = "0x" + to_lower(version),
          .vendor = "IBM",
          .model_name = cpu.substr(0, cpu.find(','))};
}

// The facility's line reads "CPU-MF: Counter facility: version=3.6 authorization=002f".
Identity s390_identity(const Roots& roots) {
  const Fields sysinfo(roots.procfs + "/sysinfo");
  std::vector<std::string> words{sysinfo.text("Manufacturer"), sysinfo.text("Type")};
  const std::string model = sysinfo.text("Model");
  for (const std::string_view word : split(model, ' ')) words.emplace_back(word);
  const std::string levels = read_value(roots.procfs + "/service_levels");
  for (const std::string_view line : split(levels, '\n')) {
    if (!line.starts_with("CPU-MF: Counter facility:")) continue;
    for (const std::string_view word : split(line, ' ')) {
      if (const size_t equals = word.find('='); equals != std::string_view::npos) {
        words.emplace_back(word.substr(equals + 1));
      }
    }
  }
  return {.architecture = "s390", .cpu_id = join(words, ","), .vendor = words[0], .model_name = words[1]};
}

Identity riscv_identity(const Fields& cpuinfo) {
  return {.architecture = "riscv",
          .cpu_id = join({cpuinfo.text("mvendorid"), cpuinfo.text("marchid"), cpuinfo.text("mimpid")}, "-"),
          .vendor = cpuinfo.text("mvendorid"),
          .model_name = cpuinfo.text("uarch")};
}

}  // namespace

Identity read_identity(const Roots& roots, int first_online_cpu) {
  const Fields cpuinfo(roots.procfs + "/cpuinfo");
  if (cpuinfo.text("vendor_id") == "IBM/S390") return s390_identity(roots);
  if (cpuinfo.has("cpu family")) return x86_identity(cpuinfo);
  if (cpuinfo.text("revision").find("(pvr") != std::string::npos) return power_identity(cpuinfo);
  if (cpuinfo.has("mvendorid")) return riscv_identity(cpuinfo);
  const std::string midr = read_midr(roots, first_online_cpu);
  if (!midr.empty() || cpuinfo.has("CPU implementer")) return arm_identity(cpuinfo, midr);
  return {.architecture = "unknown"};
}

std::string read_midr(const Roots& roots, int cpu) {
  return read_value(
      fmt::format("{}/devices/system/cpu/cpu{}/regs/identification/midr_el1", roots.sysfs, cpu));
}

}  // namespace pmu
