#include "host/host.h"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <cerrno>

#include "host/tracepoints.h"
#include "scratch_tree.h"

namespace pmu {
namespace {

struct Files : test::ScratchTree {
  Roots roots() const { return {.sysfs = path("sys"), .procfs = path("proc")}; }

  void cpu(int number, const std::string& name, const std::string& content) const {
    write(fmt::format("sys/devices/system/cpu/cpu{}/{}", number, name), content + "\n");
  }
  void pmu(const std::string& name, const std::string& content) const {
    write("sys/bus/event_source/devices/" + name, content + "\n");
  }
};

}  // namespace

TEST_CASE("CPU lists") {
  CHECK(parse_cpu_list(" 8, 0-2,1 - 3\n") == CpuList{0, 1, 2, 3, 8});
  CHECK(parse_cpu_list("") == CpuList{});
  for (const char* text : {"3-1", "1-", "-1", "a", "1-2-3", "0-65536", "0-99999999999999999999"}) {
    CHECK_FALSE(parse_cpu_list(text));
  }
  CHECK(format_cpu_list({0, 1, 2, 5, 7, 8}) == "0-2,5,7-8");
}

TEST_CASE("a value fills a format's bits from the lowest up") {
  const FormatField event = parse_format_field("config:0-7,32-35").value();
  CHECK(event.spread(0x1a0) == 0x1000000a0);
  CHECK_FALSE(event.spread(0x1000));
  CHECK(parse_format_field("config1:0-63")->spread(UINT64_MAX) == UINT64_MAX);
  CHECK(parse_format_field("config3:5")->word == 3);
  for (const char* text : {"config:64", "config4:0", "config:", "0-7"}) CHECK_FALSE(parse_format_field(text));
}

TEST_CASE("a PMU's name takes in its numbered boxes and nothing else") {
  CHECK(pmu_name_covers("uncore_imc", "uncore_imc_3"));
  CHECK(pmu_name_covers("uncore_imc", "uncore_imc"));
  CHECK(pmu_name_covers("ali_drw", "ali_drw_21f000"));
  CHECK(pmu_name_covers("hisi_sccl,l3c", "hisi_sccl1_l3c0"));
  CHECK_FALSE(pmu_name_covers("uncore_imc", "uncore_imc_free_running_0"));
  CHECK_FALSE(pmu_name_covers("uncore_cha_1", "uncore_cha_10"));
  CHECK_FALSE(pmu_name_covers("cpum", "cpum_cf"));
  CHECK_FALSE(pmu_name_covers("hisi_sccl,l3c", "hisi_sccl1_hha0"));
}

TEST_CASE("each architecture's CPU id is spelt as its mapfile has it") {
  const Files files;
  const auto identity_of = [&](const std::string& cpuinfo) {
    files.write("proc/cpuinfo", cpuinfo);
    const Identity identity = read_identity(files.roots(), 2);
    return identity.architecture + " " + identity.cpu_id;
  };
  CHECK(identity_of("") == "unknown ");
  CHECK(identity_of(
            "processor\t: 0\nvendor_id\t: AuthenticAMD\ncpu family\t: 25\nmodel\t\t: 17\nstepping\t: 10\n") ==
        "x86 AuthenticAMD-25-11-A");
  CHECK(identity_of("processor : 0\ncpu : POWER9\nrevision : 2.2 (pvr 004E 1202)\n") == "powerpc 0x004e1202");
  CHECK(identity_of("processor : 0\nmvendorid : 0x489\nmarchid : 0x8000000000000007\nmimpid : 0x0\n") ==
        "riscv 0x489-0x8000000000000007-0x0");
  files.write("proc/sysinfo",
              "Manufacturer:         IBM\nType:                 8561\nModel:                703              "
              "T01\nModel Capacity:       703 00000500\n");
  files.write("proc/service_levels",
              "CPU-MF: Counter facility: version=3.6 authorization=002f\nCPU-MF: Sampling facility: "
              "min_rate=18200\n");
  CHECK(identity_of("vendor_id       : IBM/S390\n") == "s390 IBM,8561,703,T01,3.6,002f");
  files.cpu(2, "regs/identification/midr_el1", "0x00000000410fd0c0");
  CHECK(identity_of("processor : 2\nCPU implementer : 0x41\n") == "arm64 0x00000000410fd0c0");
}

TEST_CASE("sparse CPUs, unknown ids and core ids that repeat across clusters") {
  const Files files;
  files.write("sys/devices/system/cpu/online", "1,4\n");
  for (const int cpu : {1, 4}) {
    files.cpu(cpu, "topology/physical_package_id", "-1");
    files.cpu(cpu, "topology/core_id", "0");
    files.cpu(cpu, "topology/thread_siblings_list", std::to_string(cpu));
  }
  const Topology topology = read_topology(files.roots());
  CHECK(topology.count(Scope::socket) == 1);
  CHECK(topology.count(Scope::core) == 2);
  CHECK_FALSE(topology.smt_active);
  CHECK(topology.find(4)->core == 4);
  CHECK(topology.find(2) == nullptr);
}

TEST_CASE("a damaged sysfs file costs only what depends on it") {
  const Files files;
  files.pmu("cpu/type", "4");
  files.pmu("cpu/format/event", "config:0-7");
  files.pmu("cpu/format/umask", "config:eight");
  files.pmu("broken/type", "x");
  files.pmu("uncore_imc_0/type", "9");
  files.pmu("uncore_imc_0/cpumask", "0,7");
  files.pmu("uncore_imc_0/events/cas_count_read", "event=0x04,umask=0x03");
  files.pmu("uncore_imc_0/events/cas_count_read.scale", "6.1e-5");
  files.pmu("uncore_imc_0/events/cas_count_read.unit", "MiB");
  const std::vector<Pmu> pmus = read_pmus(files.roots(), {0, 1});
  REQUIRE(pmus.size() == 2);
  CHECK(pmus[0].role == PmuRole::core);
  CHECK(pmus[0].layout->format.size() == 1);
  CHECK(pmus[1].kind == "uncore_imc");
  CHECK(pmus[1].cpus == CpuList{0});
  CHECK(pmus[1].layout->events.size() == 1);
  CHECK(pmus[1].layout->events.at("cas_count_read").scale_unit == "6.1e-5MiB");
}

TEST_CASE("a missing tracepoint is told from a missing tracefs") {
  const Files files;
  CHECK(find_tracepoints(files.roots(), "sched:sched_switch").error == ENODEV);
  files.write("sys/kernel/debug/tracing/events/sched/sched_switch/id", "316\n");
  CHECK(find_tracepoints(files.roots(), "sched:sched_switch").ids.at("sched:sched_switch") == 316);
  CHECK(find_tracepoints(files.roots(), "sched:other").error == ENOENT);
}

TEST_CASE("a tracepoint in the kernel's own case means no other") {
  const Files files;
  files.write("sys/kernel/tracing/events/fs/read_IO/id", "1\n");
  files.write("sys/kernel/tracing/events/fs/read_io/id", "2\n");
  files.write("sys/kernel/tracing/events/fs/enable", "0\n");
  using Ids = std::map<std::string, uint64_t>;
  CHECK(find_tracepoints(files.roots(), "fs:read_IO").ids == Ids{{"fs:read_IO", 1}});
  CHECK(find_tracepoints(files.roots(), "F?:*").ids == Ids{{"fs:read_IO", 1}, {"fs:read_io", 2}});
}

}  // namespace pmu
