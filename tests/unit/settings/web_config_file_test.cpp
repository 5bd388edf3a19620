#include "settings/web_config_file.h"

#include "scratch_tree.h"
#include "web_fixtures.h"

namespace pmu::test {
namespace {

const std::string kAlice = "basic_auth_users:\n  alice: " + kSecretHash + "\n";
const std::string kBob = "basic_auth_users:\n  bob: " + kOtherHash + "\n";

TEST_CASE("a changed web config applies at once, but a broken or emptied one does not") {
  const ScratchTree tree;
  tree.write("web.yml", kAlice);
  WebConfigFile file(tree.path("web.yml"));
  CHECK(file.current() == file.current());
  for (const char* broken : {"", "# none\n", "basic_auth_users: ["}) {
    tree.write("web.yml", broken);
    CHECK(file.current()->users.contains("alice"));
    CHECK(file.last_reload_successful() == false);
  }
  tree.write("web.yml", kBob);
  CHECK(file.current()->users == Users{{"bob", kOtherHash}});
  CHECK(file.last_reload_successful() == true);
}

TEST_CASE("the first half of a web config does not apply, though it is valid") {
  const ScratchTree tree;
  tree.write("web.yml", kAlice);
  WebConfigFile file(tree.path("web.yml"));
  std::ofstream writer(tree.path("web.yml"));
  writer << kBob << std::flush;
  CHECK(file.current()->users.contains("alice"));
  writer << "rate_limit: {interval: 1s, burst: 5}";
  writer.close();
  CHECK(file.current()->rate_limit.burst == 5);
}

}  // namespace
}  // namespace pmu::test
