#include "http/http_message.h"

#include "http/basic_auth.h"
#include "http/listen_address.h"
#include "web_fixtures.h"

namespace pmu::test {
namespace {

TEST_CASE("Accept-Encoding is weighed") {
  for (const char* header :
       {"gzip", "GZip", "x-gzip", "deflate, gzip, br", "*", "gzip ; Q=0.001", "identity, gzip",
        "identity;q=0.5, gzip;q=0.8", "*;q=0, gzip", "identity;q=0, *", ",gzip,"}) {
    CHECK_MESSAGE(choose_encoding(header) == Encoding::gzip, header);
  }
  for (const char* header : {"", "identity", "br, zstd", "gzip;q=0", "gzip; q=0.000", "gzip;q=0, *",
                             "gzipped", "gzip;q=0.5, identity", "gzip;q=nan", "gzip;q=", "*;q=0, identity"}) {
    CHECK_MESSAGE(choose_encoding(header) == Encoding::identity, header);
  }
  CHECK(!choose_encoding("*;q=0"));
  CHECK(!choose_encoding("br, identity;q=0"));
}

TEST_CASE("a target's path is found") {
  CHECK(path_of("/metrics?collect[]=a&next=http://b/c") == "/metrics");
  CHECK(path_of("http://host:1/metrics?a") == "/metrics");
  CHECK(path_of("http://host") == "/");
  CHECK(path_of("/a/http://host/metrics") == "/a/http://host/metrics");
  CHECK(path_of("/%6detrics") == "/metrics");
  CHECK(path_of("/%zz%4") == "/%zz%4");
}

TEST_CASE("listen addresses are read as other exporters read them") {
  CHECK(parse_listen_address(":10120") == ListenAddress{"", 10120});
  CHECK(parse_listen_address(" localhost:0 ") == ListenAddress{"localhost", 0});
  CHECK(parse_listen_address("[fe80::1%eth0]:65535") == ListenAddress{"fe80::1%eth0", 65535});
  CHECK(parse_listen_addresses({":1", ":1", ":0", ":0"}).size() == 3);
  check_refusal([] { parse_listen_address("10120"); }, "no colon and port");
  check_refusal([] { parse_listen_address("[::1]"); }, "no colon and port");
  check_refusal([] { parse_listen_address("::1:80"); }, "brackets");
  check_refusal([] { parse_listen_address(":65536"); }, "0 to 65535");
  check_refusal([] { parse_listen_address("http://a:1"); }, "scheme");
  check_refusal([] { parse_listen_addresses(std::vector<std::string>(17, ":0")); }, "1 to 16");
}

TEST_CASE("credentials are read from the Authorization header") {
  CHECK(parse_basic_auth("Basic YTpi").value().password == "b");
  CHECK(parse_basic_auth("basic  YTpiYw==").value().password == "bc");
  CHECK(parse_basic_auth("Basic YTpiOmM=").value().password == "b:c");
  CHECK(parse_basic_auth("Basic YTpiOmM=").value().user == "a");
  for (const char* header :
       {"", "Basic", "Bearer YTpi", "Basic YWJj", "Basic !!!!", "Basic ==", "Basic YTpiAGM="}) {
    CHECK_MESSAGE(!parse_basic_auth(header), header);
  }
}

TEST_CASE("passwords are checked as Go's bcrypt checks them") {
  for (const std::string prefix : {"$2a", "$2b", "$2y"}) {
    const std::string hash = prefix + kSecretHash.substr(3);
    CHECK(is_bcrypt_hash(hash));
    CHECK(password_matches("secret", hash));
    CHECK(!password_matches("Secret", hash));
  }
  CHECK(password_matches("pä:ss", "$2b$04$Aq7a9XO9klPoHSobrvLA/O0SBDdOC.60coC.fGDFk5BfiqJubNysW"));
  CHECK(password_matches(std::string(1000, 'x'),
                         "$2b$04$3G3.G6DpyNxsEcSVLrbq4uLavoF6WAcWY/oZwz249fLfUAPV2iPT6"));
  CHECK(!is_bcrypt_hash(kSecretHash.substr(0, 59)));
  CHECK(!is_bcrypt_hash("$2b$32" + kSecretHash.substr(6)));
}

}  // namespace
}  // namespace pmu::test
