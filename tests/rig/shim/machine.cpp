#include "machine.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <ctime>
#include <fstream>

#include "interpose.h"

namespace sim {
namespace {

Machine* load_machine() {
  const char* path = getenv("SIM_MACHINE");
  std::ifstream in(path ? path : "");
  auto* m = new Machine;
  in >> m->vendor >> m->tsc_hz >> m->possible >> m->watchdog >> m->denied >> m->strict;
  auto entry = [&](auto& map) {
    typename std::remove_reference_t<decltype(map)>::key_type key{};
    in >> key;
    return &map[key];
  };
  for (std::string word; in >> word;) {
    if (word == "cpu") {
      in >> *entry(m->socket);
      continue;
    }
    Pmu& p = word == "pmu" ? m->pmus.emplace_back() : m->pmus.back();
    if (word == "pmu") {
      in >> p.name >> p.kind >> p.driver >> p.type >> p.box >> p.general;
      for (u64& bits : p.format) in >> bits;
    } else if (word == "host") {
      in >> *entry(p.host);
    } else if (word == "generic") {
      in >> *entry(p.generic);
    } else if (word == "cache") {
      in >> *entry(p.cache_events);
    } else if (word == "same") {
      Synonym& s = p.synonyms.emplace_back();
      in >> s.mask >> s.match >> s.canonical;
    } else if (int cpu; word == "alone" && in >> cpu) {
      p.alone.insert(cpu);
    } else if (word == "without_sibling") {
      in >> *entry(p.without_sibling);
    } else if (word == "rate") {
      Rate* r = entry(p.rates);
      in >> r->per_tick >> r->tilt >> r->steady;
    } else if (u64 config; word == "listed" && in >> config) {
      p.listed.insert(config);
    } else if (word == "constraint") {
      Constraint& c = p.constraints.emplace_back();
      in >> c.mask >> c.low >> c.high >> c.counters >> c.pair;
    } else if (word == "register") {
      Register& r = p.registers.emplace_back();
      in >> r.mask >> r.match >> r.bits >> r.number >> r.copies;
    }
  }
  if (!in.eof() || m->socket.empty()) {
    fputs("simulate: SIM_MACHINE is missing or damaged\n", stderr);
    _exit(125);
  }
  return m;
}

}  // namespace

const Machine& machine() {
  return singleton(load_machine);
}

std::atomic<u64>* manual_clock() {
  static auto* clock = []() -> std::atomic<u64>* {
    const char* path = getenv("SIM_CLOCK");
    if (!path) return nullptr;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    void* page = mmap(nullptr, sizeof(u64), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (page == MAP_FAILED) {
      perror("simulate: SIM_CLOCK");
      _exit(125);
    }
    NEXT(close)(fd);
    return static_cast<std::atomic<u64>*>(page);
  }();
  return clock;
}

u64 now() {
  if (auto* clock = manual_clock()) return *clock;
  timespec t;
  NEXT(clock_gettime)(CLOCK_MONOTONIC, &t);
  return t.tv_sec * kSecond + t.tv_nsec;
}

u64 bursty_seed() {
  static u64 seed = getenv("SIM_BURSTY") ? strtoull(getenv("SIM_BURSTY"), nullptr, 10) : 0;
  return seed;
}

}  // namespace sim
