#include "workloads/finder.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/files.h"
#include "scratch_tree.h"
#include "workloads/hierarchy.h"

namespace pmu {
namespace {

using Paths = std::set<std::string>;

const std::string kId(64, 'c');

struct Host {
  explicit Host(std::vector<std::string> match)
      : finder({.match = std::move(match), .container_logs = tree.path("logs")}, tree.path("cgroup")) {
    add("");
  }

  void add(const std::string& path) const { tree.write("cgroup" + path + "/cgroup.procs", ""); }
  void remove(const std::string& path) const { std::filesystem::remove_all(tree.path("cgroup" + path)); }

  Paths paths() {
    finder.refresh();
    Paths found;
    for (const Cgroup& cgroup : finder.cgroups()) found.insert(cgroup.path);
    return found;
  }

  Labels only_labels() {
    finder.refresh();
    REQUIRE(finder.cgroups().size() == 1);
    return finder.cgroups().front().labels;
  }

  test::ScratchTree tree;
  CgroupFinder finder;
};

size_t inotify_watches() {
  size_t watches = 0;
  for (const std::string& descriptor : list_folder("/proc/self/fdinfo")) {
    const std::string text = read_value("/proc/self/fdinfo/" + descriptor);
    for (size_t at = 0; (at = text.find("inotify wd:", at)) != std::string::npos; ++at) ++watches;
  }
  return watches;
}

TEST_CASE("cgroups come and go") {
  Host host({"system.slice/*.service", "user.slice"});
  CHECK(host.paths().empty());
  host.add("/system.slice/a.service/child");
  host.add("/system.slice/b.scope");
  host.add("/user.slice");
  CHECK(host.paths() == Paths{"/system.slice/a.service", "/user.slice"});
  host.add("/system.slice/c.service");
  host.remove("/system.slice/a.service");
  CHECK(host.paths() == Paths{"/system.slice/c.service", "/user.slice"});
  CHECK(std::ranges::is_sorted(host.finder.cgroups(), {}, &Cgroup::id));
}

TEST_CASE("a parent that is made again is still followed") {
  Host host({"a/*"});
  host.add("/a/one");
  CHECK(host.paths() == Paths{"/a/one"});
  host.remove("/a");
  host.add("/a/two");
  CHECK(host.paths() == Paths{"/a/two"});
  host.add("/a/three");
  CHECK(host.paths() == Paths{"/a/two", "/a/three"});
}

TEST_CASE("a renamed cgroup keeps its id") {
  Host host({"*/*"});
  host.add("/old/job");
  host.finder.refresh();
  const uint64_t id = host.finder.cgroups().at(0).id;
  std::filesystem::rename(host.tree.path("cgroup/old"), host.tree.path("cgroup/new"));
  CHECK(host.paths() == Paths{"/new/job"});
  CHECK(host.finder.cgroups().at(0).id == id);
  host.add("/new/other");
  CHECK(host.paths() == Paths{"/new/job", "/new/other"});
}

TEST_CASE("only a change of interest causes work") {
  Host host({"a/*"});
  host.add("/a/one");
  host.add("/b");
  CHECK(host.finder.refresh());
  CHECK_FALSE(host.finder.refresh());
  host.add("/a/one/deeper");
  host.add("/b/elsewhere");
  CHECK_FALSE(host.finder.refresh());
}

TEST_CASE("a folder that is no longer of interest is no longer watched") {
  Host host({"a/*/*"});
  host.add("/a/one/job");
  host.finder.refresh();
  const size_t before = inotify_watches();
  // cgroupfs leaves the watch of a removed folder in place, as other file systems do for a moved one.
  std::filesystem::rename(host.tree.path("cgroup/a/one"), host.tree.path("moved"));
  CHECK(host.paths().empty());
  CHECK(inotify_watches() == before - 1);
}

TEST_CASE("a cgroup that several entries match is listed once, under its best name") {
  Host host({"**/job_*", "Slurm", "slurm/*/*"});
  host.add("/slurm/uid_0/job_7/step_0");
  CHECK(host.only_labels() == Labels{{"slurm_job", "7"}});
}

TEST_CASE("a container goes by its path until the kubelet names it") {
  Host host({"kubernetes"});
  host.add("/kubepods/pod1/" + kId + "/inner");
  CHECK(host.only_labels() == Labels{{"cgroup", "/kubepods/pod1/" + kId}});
  host.tree.write("logs/unrelated", "");
  CHECK(host.only_labels() == Labels{{"cgroup", "/kubepods/pod1/" + kId}});
  std::filesystem::create_symlink("/nowhere/0.log", host.tree.path("logs/web_shop_app-" + kId + ".log"));
  CHECK(host.only_labels() == Labels{{"namespace", "shop"}, {"pod", "web"}, {"container", "app"}});
}

TEST_CASE("any byte of a name is kept") {
  Host host({"*"});
  const std::string path = "/ .\"{\\\xff\t*";
  host.add(path);
  CHECK(host.only_labels() == Labels{{"cgroup", path}});
}

TEST_CASE("the depth of the search is bounded") {
  Host host({"**"});
  std::string path;
  for (size_t level = 0; level < CgroupFinder::kDeepestLevel + 5; ++level) path += "/d";
  host.add(path);
  const Paths found = host.paths();
  CHECK(found.size() == CgroupFinder::kDeepestLevel + 1);
  CHECK(found.contains("/"));
}

TEST_CASE("the hierarchy is the one with the perf_event controller") {
  const test::ScratchTree tree;
  tree.write("cpu/tasks", "");
  CHECK_FALSE(find_hierarchy(tree.root()));

  tree.write("unified/cgroup.controllers", "");
  CHECK(find_hierarchy(tree.root())->folder == tree.path("unified"));
  CHECK_FALSE(find_hierarchy(tree.root())->is_v1);

  tree.write("freezer,perf_event/tasks", "");
  CHECK(find_hierarchy(tree.root())->folder == tree.path("freezer,perf_event"));
  CHECK(find_hierarchy(tree.root())->is_v1);
}

TEST_CASE("a mount is taken as it is, whatever its cgroups are called") {
  const test::ScratchTree tree;
  tree.write("cgroup.controllers", "");
  tree.write("unified/cgroup.controllers", "");
  CHECK(find_hierarchy(tree.root())->folder == tree.root());
  CHECK(find_hierarchy(tree.root())->is_whole);
  tree.write("cgroup.type", "");
  CHECK_FALSE(find_hierarchy(tree.root())->is_whole);
}

}  // namespace
}  // namespace pmu
