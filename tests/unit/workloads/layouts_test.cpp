#include "workloads/layouts.h"

#include <doctest/doctest.h>

#include "base/text.h"

namespace pmu {
namespace {

const std::string kId = "3f9a1c0e5b7d2468ace013579bdf02468ace13579bdf0a1b2c3d4e5f60718293";

PathGlob::Verdict judge(std::string_view pattern, std::string_view path) {
  const auto names = split(path, '/');
  return PathGlob(pattern).judge({names.begin(), names.end()});
}

// Whether a walk from the root, which enters only the folders that `may_hold` allows, gets to the path.
bool is_reached(const std::string& path, bool (*may_hold)(std::string_view)) {
  for (size_t slash = 0; slash != std::string::npos; slash = path.find('/', slash + 1)) {
    if (!may_hold(path.substr(0, slash))) return false;
  }
  return true;
}

TEST_CASE("a wildcard stands for part of one name") {
  CHECK(judge("system.slice/*.service", "/system.slice/cron.service").matches);
  CHECK(judge("job-[0-9]?", "/job-1a").matches);
  CHECK_FALSE(judge("system.slice/*.service", "/system.slice/a.scope").matches);
  CHECK_FALSE(judge("system.slice/*.service", "/system.slice/a.slice/b.service").matches);
  CHECK_FALSE(judge("system.slice/*", "/system.slice").matches);
  CHECK_FALSE(judge("web", "/Web").matches);
}

TEST_CASE("two stars stand for any number of names") {
  CHECK(judge("**/*.service", "/a.service").matches);
  CHECK(judge("**/*.service", "/a/b/c.service").matches);
  CHECK(judge("a/**/b/**/c", "/a/b/x/b/c").matches);
  CHECK(judge("a/**", "/a").matches);
  CHECK(judge("a/**", "/a/b/c").matches);
  CHECK_FALSE(judge("**/*.service", "/a.service/b").matches);
  CHECK_FALSE(judge("a/**/c", "/b/c").matches);
}

TEST_CASE("a path matches as people paste it") {
  CHECK(judge("/system.slice/cron.service/", "/system.slice/cron.service").matches);
  CHECK(judge("./a//b", "/a/b").matches);
  CHECK(judge(R"(system-systemd\x2dfsck*)", R"(/system-systemd\x2dfsck.slice)").matches);
  CHECK(judge("worker[1]", "/worker[1]").matches);
  CHECK(judge("/", "").matches);
}

TEST_CASE("a glob says where it is worth looking") {
  CHECK(judge("a/*/c", "").may_match_below);
  CHECK(judge("a/*/c", "/a/b").may_match_below);
  CHECK(judge("a/**", "/a/b/c").may_match_below);
  CHECK_FALSE(judge("a/*/c", "/a/b/c").may_match_below);
  CHECK_FALSE(judge("a/*/c", "/b").may_match_below);
}

TEST_CASE("containers are found under each driver and runtime") {
  const std::string pod = "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod12_34.slice/";
  const std::string nested = "/system.slice/docker-" + std::string(64, 'a') + ".scope/kubelet.slice/";
  for (const std::string& path : {
           pod + "cri-containerd-" + kId + ".scope",
           pod + "crio-" + kId + ".scope",
           pod + "docker-" + kId + ".scope",
           "/kubepods.slice/kubepods-pod12_34.slice/cri-containerd-" + kId + ".scope",
           "/kubepods/pod12-34/" + kId,
           "/kubepods/besteffort/pod12-34/" + kId,
           "/kubepods/burstable/pod12-34/crio-" + kId,
           "/system.slice/containerd.service/kubepods-burstable-pod12_34.slice:cri-containerd:" + kId,
           nested + "kubelet-kubepods.slice/kubelet-kubepods-pod12_34.slice/cri-containerd-" + kId + ".scope",
       }) {
    CAPTURE(path);
    CHECK(container_id(path).value_or("") == kId);
    CHECK(is_reached(path, may_hold_containers));
    CHECK_FALSE(may_hold_containers(path));
  }
}

TEST_CASE("other cgroups are no containers") {
  for (const std::string& path : {
           std::string("/kubepods/burstable/pod12-34"),
           "/kubepods/pod" + std::string(32, 'a'),
           "/kubepods/pod12-34/0" + kId,
           "/kubepods/pod12-34/crio-conmon-" + kId,
           "/kubepods.slice/kubepods-pod12_34.slice/crio-conmon-" + kId + ".scope",
           "/kubepods.slice/kubepods-pod12_34.slice/crio-" + kId + ".scope/container",
           "/system.slice/docker-" + kId + ".scope",
       }) {
    CAPTURE(path);
    CHECK_FALSE(container_id(path));
  }
}

TEST_CASE("Slurm's jobs are found in each layout") {
  const std::vector<std::pair<std::string, std::string>> jobs{
      {"/slurm/uid_1000/job_42", "42"},
      {"/slurm_node7/uid_0/job_42", "42"},
      {"/system.slice/slurmstepd.scope/job_3385", "3385"},
      {"/system.slice/node7_slurmstepd.scope/job_3385", "3385"},
      {"/system.slice/slurmstepd.scope/sEKNKTV3WPV500", "sEKNKTV3WPV500"},
      {"/system.slice/docker-1.scope/system.slice/slurmstepd.scope/job_1", "1"},
  };
  for (const auto& job : jobs) {
    CAPTURE(job.first);
    CHECK(slurm_job(job.first).value_or("") == job.second);
    CHECK(is_reached(job.first, may_hold_slurm_jobs));
    CHECK_FALSE(may_hold_slurm_jobs(job.first));
  }
  for (const char* path : {"", "/system.slice/slurmstepd.scope/system", "/system.slice/slurmstepd.scope/job_",
                           "/system.slice/slurmstepd.scope/job_1/step_0", "/ci/uid_0/job_1"}) {
    CAPTURE(path);
    CHECK_FALSE(slurm_job(path));
  }
}

TEST_CASE("the kubelet's links name containers") {
  ContainerNames names;
  names.add_link("web-7d4b9-x2x_shop-prod_istio-proxy-" + kId + ".log");
  const Labels expected{{"namespace", "shop-prod"}, {"pod", "web-7d4b9-x2x"}, {"container", "istio-proxy"}};
  CHECK(names.find(kId) == expected);
  CHECK_FALSE(names.find(std::string(64, '0')));
  CHECK_FALSE(names.find(std::string(64, 'f')));
}

TEST_CASE("a link that the kubelet cut short still names its container") {
  const std::string pod(200, 'p');
  ContainerNames names;
  names.add_link((pod + "_shop_app-" + kId).substr(0, 251) + ".log");
  CHECK(names.find(kId) == Labels{{"namespace", "shop"}, {"pod", pod}, {"container", "app"}});
}

TEST_CASE("other files name nothing") {
  ContainerNames names;
  for (const std::string& name : {"web_shop_app-" + kId + ".log.1", "web_app-" + kId + ".log", kId + ".log",
                                  std::string("web_shop_app-3f.log"), std::string("web_shop_app-.log")}) {
    names.add_link(name);
  }
  CHECK_FALSE(names.find(kId));
}

}  // namespace
}  // namespace pmu
