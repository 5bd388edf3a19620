#include "settings/path_watch.h"

#include <doctest/doctest.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <array>

#include "scratch_tree.h"

namespace pmu {
namespace {

namespace fs = std::filesystem;

bool wakes(const PathWatch& watch) {
  pollfd source{.fd = watch.descriptor(), .events = POLLIN};
  return poll(&source, 1, 0) > 0;
}

TEST_CASE("a file is being written until its writer closes it") {
  const test::ScratchTree tree;
  tree.write("config", "old");
  PathWatch watch(tree.path("config"), PathWatch::Kind::file);
  tree.write("neighbour", "x");
  CHECK_FALSE(watch.take_news());

  SUBCASE("in place") {}
  SUBCASE("as a new file") {
    fs::remove(tree.path("config"));
  }
  std::ofstream writer(tree.path("config"));
  writer << "half" << std::flush;
  CHECK(watch.take_news());
  CHECK(watch.being_written());
  fs::permissions(tree.path("config"), fs::perms::owner_all);
  std::ifstream(tree.path("config")).get();
  writer << "more" << std::flush;
  watch.take_news();
  CHECK(watch.being_written());
  writer.close();
  CHECK(watch.take_news());
  CHECK_FALSE(watch.being_written());
  CHECK_FALSE(watch.take_news());
}

TEST_CASE("a writer may be there before the watch") {
  const test::ScratchTree tree;
  std::ofstream writer(tree.path("config"));
  PathWatch watch(tree.path("config"), PathWatch::Kind::file);
  writer << "half" << std::flush;
  CHECK(watch.take_news());
  CHECK(watch.being_written());
  writer.close();
  CHECK(watch.take_news());
  CHECK_FALSE(watch.being_written());
}

TEST_CASE("setting the time or the size by path starts no writing") {
  const test::ScratchTree tree;
  const std::string config = tree.path("config");
  tree.write("config", "old");
  tree.write("other", "new");
  PathWatch watch(config, PathWatch::Kind::file);
  SUBCASE("after a save") {
    tree.write("config", "new");
  }
  SUBCASE("after a rename") {
    fs::rename(tree.path("other"), config);
  }
  SUBCASE("after a hard link") {
    fs::remove(config);
    fs::create_hard_link(tree.path("other"), config);
  }
  SUBCASE("after a symlink") {
    fs::remove(config);
    fs::create_symlink("other", config);
  }
  for (int round = 0; round < 2; ++round) {
    const std::array<timespec, 2> only_modified{{{.tv_nsec = UTIME_OMIT}, {.tv_nsec = UTIME_NOW}}};
    REQUIRE(utimensat(AT_FDCWD, config.c_str(), only_modified.data(), 0) == 0);
    fs::resize_file(config, 2);
    CHECK(watch.take_news());
    CHECK_FALSE(watch.being_written());
  }
}

TEST_CASE("any folder on the way may be swapped, and its other entries wake nobody") {
  for (const auto kind : {PathWatch::Kind::file, PathWatch::Kind::folder}) {
    const test::ScratchTree tree;
    const std::string file = kind == PathWatch::Kind::file ? "a/b/c/target" : "a/b/c/target/job";
    PathWatch watch(tree.path("a/b/c/target"), kind);
    tree.write(file, "");
    CHECK(watch.take_news());
    for (const std::string folder : {"a", "a/b", "a/b/c"}) {
      tree.write("next/" + file, "");
      fs::rename(tree.path(folder), tree.path("next/old"));
      fs::rename(tree.path("next/" + folder), tree.path(folder));
      CHECK(wakes(watch));
      CHECK(watch.take_news());
      watch.take_news();  // The kernel confirms the end of the old watches.
      fs::remove_all(tree.path("next"));
      for (const char* neighbour : {"other", "a/other", "a/b/other"}) tree.write(neighbour, "x");
      CHECK_FALSE(wakes(watch));
    }
  }
}

TEST_CASE("a file that is renamed into place is whole, whoever still writes to the old one") {
  const test::ScratchTree tree;
  std::ofstream old_writer(tree.path("config"));
  PathWatch watch(tree.path("config"), PathWatch::Kind::file);
  for (int round = 0; round < 3; ++round) {
    tree.write("next", "new");
    fs::rename(tree.path("next"), tree.path("config"));
    old_writer << "more" << std::flush;
    CHECK(watch.take_news());
    CHECK_FALSE(watch.being_written());
  }
}

TEST_CASE("each swap of a ConfigMap's symlink is noticed") {
  const test::ScratchTree tree;
  tree.write("v0/config", "old");
  fs::create_symlink("v0", tree.path("..data"));
  fs::create_symlink("..data/config", tree.path("config"));
  PathWatch watch(tree.path("config"), PathWatch::Kind::file);
  for (const std::string version : {"v1", "v2"}) {
    tree.write(version + "/config", "new");
    fs::create_symlink(tree.path(version), tree.path("..data_tmp"));
    CHECK_FALSE(watch.take_news());
    fs::rename(tree.path("..data_tmp"), tree.path("..data"));
    CHECK(watch.take_news());
  }
  tree.write("v1/config", "no longer ours");
  CHECK_FALSE(watch.take_news());
  tree.write("v2/config", "edited behind the links");
  CHECK(watch.take_news());
}

TEST_CASE("a folder is followed while it and its parents come and go") {
  const test::ScratchTree tree;
  PathWatch watch(tree.path("run/exporter/pause/"), PathWatch::Kind::folder);
  CHECK(watch.error() == 0);
  for (int round = 0; round < 2; ++round) {
    fs::create_directories(tree.path("run/exporter/pause"));
    CHECK(watch.take_news());
    tree.write("run/exporter/pause/job", "");
    CHECK(watch.take_news());
    fs::remove(tree.path("run/exporter/pause/job"));
    CHECK(watch.take_news());
    fs::remove_all(tree.path("run"));
    CHECK(watch.take_news());
    CHECK_FALSE(watch.take_news());
  }
}

TEST_CASE("a circle of symlinks is an error, not a hang") {
  const test::ScratchTree tree;
  fs::create_symlink("loop", tree.path("loop"));
  CHECK(PathWatch(tree.path("loop"), PathWatch::Kind::file).error() == ELOOP);
}

}  // namespace
}  // namespace pmu
