#include <doctest/doctest.h>

#include "base/input_error.h"
#include "base/text.h"
#include "bind/check_selection.h"
#include "bind/event_list.h"
#include "bind/event_resolver.h"
#include "messages.h"
#include "small_machine.h"

namespace pmu {
namespace {

using test::selecting;

struct Resolving {
  Machine machine = test::small_skylake();
  KernelFacts facts;

  Resolution resolve(const std::string& text) const {
    return EventResolver(machine, facts).resolve(text, "");
  }
  EventCode code_of(const std::string& text) const { return resolve(text).parts.at(0).key.code; }
  Reason reason_of(const std::string& text) const {
    return resolve(text).failure.value_or(Unavailable{}).reason;
  }

  std::string complaint(const Selection& selection) const {
    return test::input_error_of([&] { check_selection(selection, machine); });
  }
};

}  // namespace

TEST_CASE_FIXTURE(Resolving, "all spellings of one event have one key") {
  for (const char* text :
       {"CPU_CLK_UNHALTED.THREAD", "cpu_clk_unhalted.thread_p", "cpu/event=0x3c,umask=0x0/", "r3c",
        "cpu/cpu-cycles/", "CPU/Config=60, name=x/", "cycles:pp"}) {
    CAPTURE(text);
    CHECK(code_of(text) == code_of("cycles"));
  }
  CHECK(code_of("cycles:k") == code_of("cpu/event=0x3c/k"));
  CHECK(code_of("cycles:k") != code_of("cycles"));
}

TEST_CASE_FIXTURE(Resolving, "terms are added to an event's own, and ORed with them") {
  CHECK(code_of("cpu/UOPS_ISSUED.ANY,cmask=1,inv/").config[0] == 0x0180010e);
  CHECK(code_of("cpu/UOPS_ISSUED.ANY,umask=0x80/").config[0] == 0x810e);
  CHECK(code_of("UOPS_ISSUED.ANY/cmask=1/").config[0] == 0x0100010e);
  CHECK(reason_of("cpu/event=0x100/") == Reason::no_event);
  CHECK(reason_of("cpu/event=1,in_tx/") == Reason::no_event);
}

TEST_CASE_FIXTURE(Resolving, "a bare name means all boxes, a numbered PMU one, and cycles only the core") {
  CHECK(resolve("UNC_M_CAS_COUNT.RD").parts.at(0).boxes.size() == 2);
  CHECK(resolve("imc_1/UNC_M_CAS_COUNT.RD/").parts.at(0).boxes.size() == 1);
  CHECK(resolve("cycles").parts.size() == 1);
  CHECK(reason_of("UNC_UPI_TxL_FLITS.ALL_DATA") == Reason::no_pmu);
}

TEST_CASE_FIXTURE(Resolving,
                  "exclude bits go on core events only, and guests are left out only where they must be") {
  CHECK_FALSE(code_of("cycles:k").exclude_guest);
  CHECK(reason_of("UNC_M_CAS_COUNT.RD:k") == Reason::no_event);
  machine.host.mediated_guest_pmu = true;
  CHECK(code_of("cycles:k").exclude_guest);
  CHECK(code_of("instructions").exclude_guest);
  CHECK_FALSE(code_of("UNC_M_CAS_COUNT.RD").exclude_guest);
}

TEST_CASE_FIXTURE(Resolving,
                  "without the right to count the kernel, its events are refused rather than zero") {
  facts.user_mode_only = true;
  CHECK(code_of("page-faults").exclude_kernel);
  for (const char* text : {"context-switches", "cycles:k", "sched:sched_switch"})
    CHECK(reason_of(text) == Reason::permission);
}

TEST_CASE_FIXTURE(Resolving, "tracepoints and sampled latencies") {
  CHECK(code_of("sched:sched_switch").config[0] == 316);
  CHECK(reason_of("sched:other") == Reason::no_event);
  CHECK(reason_of("sched:hidden") == Reason::permission);
  CHECK(reason_of("MEM_INST_RETIRED.ALL_LOADS:R") == Reason::unreliable);
}

TEST_CASE_FIXTURE(Resolving, "the kernel's own events go by name, by number and by PMU") {
  for (const char* text :
       {"1:2", "software/config=2/", "software/r0x2/", "faults//", "'faults'", "faults:P"}) {
    CAPTURE(text);
    CHECK(code_of(text) == code_of("page-faults"));
  }
  for (const char* text : {"2:316", "tracepoint/config=316/", "sched:sched_switch/period=1/"}) {
    CAPTURE(text);
    CHECK(code_of(text) == code_of("sched:sched_switch"));
  }
}

TEST_CASE_FIXTURE(Resolving, "a breakpoint has its accesses, address and length") {
  CHECK(reason_of("mem:0x10") == Reason::no_pmu);
  machine.host.pmus.push_back(
      {.name = "breakpoint", .kind = "breakpoint", .type = 5, .cpus = {0}, .layout = test::layout_of({})});
  CHECK(code_of("mem:0x10") == EventCode{.type = 5, .config = {3, 16, 4}});
  CHECK(code_of("mem:16:x") == EventCode{.type = 5, .config = {4, 16, 8}});
  CHECK(code_of("mem:0x10/2:w/name=cell/") == EventCode{.type = 5, .config = {2, 16, 2}});
  CHECK(code_of("mem:0x10/1:r:up") == code_of("mem:0x10/1:r/name=cell/u"));
  CHECK(code_of("mem:0x10:u").exclude_kernel);
}

TEST_CASE_FIXTURE(Resolving, "a cache event's parts have several spellings, and the last two any order") {
  for (const char* text :
       {"l1-i-speculative-load-miss", "L1-instruction-misses-prefetches", "l1i-prefetch-miss"})
    CHECK(code_of(text) == EventCode{.type = 3, .config = {0x10201}});
  CHECK(code_of("btb-refs") == code_of("branch-loads"));
  CHECK(code_of("branch-misses") != code_of("branch-load-misses"));
  for (const char* text : {"LLC-loads-stores", "LLC-", "LLCs", "node-miss-miss"})
    CHECK(resolve(text).is_unknown_name);
}

TEST_CASE("a list is split between events, and a group's modifiers go to its members") {
  const auto entries = [](std::string_view text) { return join(split_event_list(text), " "); };
  CHECK(entries("a, g{b:k, p/x, y/, p/z/u, s:t, 1:2}:uI,c") == "a b:kuI p/x,y/uI p/z/uI s:t:uI 1:2:uI c");
  CHECK(entries("mem:0/1,{mem:8/4:rw/name=x,period=1/,mem:8:w}:k") ==
        "mem:0/1 mem:8/4:rw/name=x,period=1/k mem:8:w:k");
  CHECK(entries("{a/name='}/, {'/},b/name=it's/,c") == "a/name='}/, {'/ b/name=it's/ c");
}

TEST_CASE_FIXTURE(Resolving, "bad event syntax is an error") {
  for (const char* text :
       {"", "cpu/event=1", "cpu//", "cpu/event=c0/", "cycles:z", "cycles:D", "a b", "..:x", "sched:../id"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(resolve(text), InputError);
  }
}

TEST_CASE_FIXTURE(Resolving, "a name that no table has is a mistake, and one of other CPUs is not") {
  CHECK(complaint(selecting({"cpi_breakdown", "PipelineL1", "ipc", "vendor:all"},
                            {"PM_RUN_CYC / metric:stall_cpi"}))
            .empty());
  CHECK(complaint(selecting({"cpi_brekdown"})) ==
        "no CPU has a group or metric 'cpi_brekdown' (did you mean 'cpi_breakdown'?)");
  CHECK(complaint(selecting({}, {"cycles if 1 else nothing"})).empty());
  machine.host.pmus.clear();
  CHECK(complaint(selecting({}, {"cycles / instructons"}))
            .starts_with("metric 'm0': no CPU has an event or metric 'instructons' (did you"));
}

TEST_CASE_FIXTURE(Resolving, "a circle of references is reported by name") {
  CHECK(complaint(selecting({}, {"m1 + 1", "metric:m2", "2 * M0"})) ==
        "metric 'm2': the references run in a circle: m0 -> m1 -> m2 -> m0");
  CHECK(complaint(selecting({}, {"metric:m0"})) == "metric 'm0': the references run in a circle: m0 -> m0");
}

TEST_CASE_FIXTURE(Resolving, "references may be deep, up to a stated limit") {
  const auto chain_of = [](int length) {
    std::vector<std::string> formulas;
    for (int link = 1; link < length; ++link) formulas.push_back("m" + std::to_string(link) + " + 1");
    formulas.emplace_back("cycles");
    return selecting({}, formulas);
  };
  CHECK(complaint(chain_of(900)).empty());
  Selection too_deep = chain_of(1100);
  CHECK(complaint(too_deep).ends_with("references nest deeper than the limit of 1000"));
  std::ranges::reverse(too_deep.metrics);
  CHECK(complaint(too_deep).ends_with("references nest deeper than the limit of 1000"));
}

}  // namespace pmu
