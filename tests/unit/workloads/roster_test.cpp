#include "workloads/roster.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <map>
#include <random>
#include <set>

namespace pmu {
namespace {

using Ids = std::set<uint64_t>;

Cgroup cgroup(uint64_t id, const std::string& name) {
  return {.id = id, .path = name, .labels = {{"cgroup", name}}};
}

// A roster with a record of what it started and stopped.
struct Counting {
  explicit Counting(size_t limit) : roster(limit) {}

  void update(const std::vector<Cgroup>& found) {
    const auto start = [this](size_t slot, const Cgroup& each) {
      if (refused.contains(each.id)) return false;
      REQUIRE(id_of_slot.emplace(slot, each.id).second);
      return true;
    };
    roster.update(found,
                  {.start = start, .stop = [this](size_t slot) { REQUIRE(id_of_slot.erase(slot) == 1); }});
  }

  Ids ids() const {
    Ids counted;
    for (const auto& [slot, id] : id_of_slot) counted.insert(id);
    return counted;
  }

  Roster roster;
  std::map<size_t, uint64_t> id_of_slot;
  Ids refused;
};

TEST_CASE("past the limit the oldest are kept, and a freed place goes to the next") {
  Counting counting(2);
  counting.update({cgroup(1, "z"), cgroup(2, "y"), cgroup(3, "a"), cgroup(4, "b")});
  CHECK(counting.ids() == Ids{1, 2});
  counting.update({cgroup(2, "y"), cgroup(3, "a"), cgroup(4, "b")});
  CHECK(counting.ids() == Ids{2, 3});
}

TEST_CASE("a refused cgroup takes no place, and displaces none later") {
  Counting counting(2);
  const std::vector found{cgroup(1, "a"), cgroup(2, "b"), cgroup(3, "c")};
  counting.refused = {1};
  counting.update(found);
  CHECK(counting.ids() == Ids{2, 3});
  counting.refused = {};
  counting.update(found);
  CHECK(counting.ids() == Ids{2, 3});
}

TEST_CASE("cgroups of one name share a row, which outlives a restart") {
  Counting counting(10);
  counting.update({cgroup(1, "web"), cgroup(2, "db")});
  const auto rows = counting.roster.rows();
  CHECK(*rows == std::vector<Labels>{{{"cgroup", "db"}}, {{"cgroup", "web"}}});
  counting.update({cgroup(1, "web"), cgroup(2, "db"), cgroup(3, "web")});
  CHECK(counting.roster.row_of_slot() == std::vector<std::optional<size_t>>{1, 0, 1});
  counting.update({cgroup(2, "db"), cgroup(3, "web")});
  CHECK(counting.roster.row_of_slot() == std::vector<std::optional<size_t>>{std::nullopt, 0, 1});
  CHECK(counting.roster.rows() == rows);
}

TEST_CASE("under churn each counted cgroup keeps its slot and has the row of its name") {
  constexpr size_t kLimit = 12;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose.
  Counting counting(kLimit);
  std::vector<Cgroup> found;
  uint64_t next_id = 1;
  for (int round = 0; round < 200; ++round) {
    std::erase_if(found, [&](const Cgroup&) { return random() % 4 == 0; });
    for (size_t added = random() % 8; added > 0; --added) {
      found.push_back(cgroup(next_id++, std::to_string(random() % 10)));
    }
    const auto before = counting.id_of_slot;
    counting.update(found);

    REQUIRE(counting.ids().size() == std::min(found.size(), kLimit));
    CHECK(counting.roster.watched() == counting.ids().size());
    for (const auto& [slot, id] : before) {
      if (std::ranges::count(found, id, &Cgroup::id) == 1) CHECK(counting.id_of_slot.at(slot) == id);
    }
    for (const auto& [slot, id] : counting.id_of_slot) {
      const auto counted = std::ranges::find(found, id, &Cgroup::id);
      REQUIRE(counted != found.end());
      CHECK(slot < kLimit);
      CHECK(counting.roster.rows()->at(*counting.roster.row_of_slot().at(slot)) == counted->labels);
    }
  }
}

}  // namespace
}  // namespace pmu
