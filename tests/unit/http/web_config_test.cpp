#include "http/web_config.h"

#include "web_fixtures.h"

namespace pmu::test {
namespace {

const std::string kTls = "tls_server_config:\n  cert_file: a.crt\n  key_file: /keys/a.key\n";
const std::string kMutualTls = kTls + "  client_auth_type: RequireAndVerifyClientCert\n";
const std::string kUsers = "basic_auth_users:\n  alice: " + kSecretHash + "\n";

WebConfig parse(const std::string& text) {
  return parse_web_config(text, "/etc/web.yml");
}

TEST_CASE("every key of exporter-toolkit is read") {
  const WebConfig config = parse(kUsers + kMutualTls + R"(  client_ca: PEM
  client_allowed_sans: prometheus.example
  min_version: tls12
  max_version: TLS12
  cipher_suites: [TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384, TLS_AES_128_GCM_SHA256, TLS_RSA_WITH_AES_128_CBC_SHA]
  prefer_server_cipher_suites: false
  curve_preferences: [CurveP384, X25519]
http_server_config:
  http2: true
  headers:
    X-Frame-Options: DENY
    X-XSS-Protection: ""
    Content-Security-Policy: |
      default-src 'none';
      style-src 'unsafe-inline'
rate_limit: {interval: 1m30s, burst: 20}
)");
  const TlsSettings& tls = config.tls.value();
  CHECK(tls.certificate.path == "/etc/a.crt");
  CHECK(tls.key.path == "/keys/a.key");
  CHECK(tls.client_ca.value().text == "PEM");
  CHECK((tls.client_auth.required && tls.client_auth.verified && !tls.prefer_server_ciphers));
  CHECK(tls.allowed_sans == std::vector<std::string>{"prometheus.example"});
  CHECK(tls.max_version == 0x0303);
  CHECK(tls.ciphers == "ECDHE-RSA-AES256-GCM-SHA384:AES128-SHA");
  CHECK(tls.curves == "P-384:X25519");
  CHECK(config.users == Users{{"alice", kSecretHash}});
  CHECK(config.headers ==
        Headers{{"Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'"},
                {"X-Frame-Options", "deny"}});
  CHECK(config.rate_limit.interval == std::chrono::seconds(90));
  CHECK(config.rate_limit.burst == 20);
}

TEST_CASE("empty settings ask for nothing") {
  for (const char* text :
       {"", "# none\n", "tls_server_config: {}\nbasic_auth_users: {}\n", "basic_auth_users:\n",
        "tls_server_config: {cert_file: '', key_file: ''}\nrate_limit: {interval: 0}"}) {
    const WebConfig config = parse(text);
    CHECK_MESSAGE((!config.tls && config.users.empty() && config.rate_limit.interval.count() == 0), text);
  }
}

TEST_CASE("suites of TLS 1.3 alone rule out TLS 1.2") {
  CHECK(parse(kTls + "  cipher_suites: TLS_AES_128_GCM_SHA256").tls.value().min_version == 0x0304);
}

TEST_CASE("a setting that would not protect as it says is refused, with its line") {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"basic_auth_user: {}", "web.yml:1: unknown key 'basic_auth_user' (did you mean 'basic_auth_users'?)"},
      {"tls_server_config: {min_version: TLS13}", "needs 'cert_file' or 'cert'"},
      {"tls_server_config: {cert_file: a}", "needs 'key_file' or 'key'"},
      {"tls_server_config: {cert_file: a, key_file: '-----BEGIN PRIVATE KEY-----'}", "goes under 'key'"},
      {kTls + "  client_ca_file: ca.crt", "has no effect without 'client_auth_type"},
      {kTls + "  client_auth_type: VerifyClientCertIfGiven\n  client_allowed_sans: [a]", "web.yml:5:"},
      {kMutualTls + "  client_allowed_sans: []", "would refuse everybody"},
      {kTls + "  client_auth_type: yes", "web.yml:4: 'client_auth_type' cannot be 'yes'"},
      {kTls + "  max_version: TLS11", "'max_version' is below"},
      {kTls + "  cipher_suites: [TLS_RSA_WITH_RC4_128_SHA]", "cannot be 'TLS_RSA_WITH_RC4_128_SHA'"},
      {kTls + "  curve_preferences: [P256]", "CurveP256"},
      {"http_server_config: {headers: {Server: x}}", "unknown key 'Server'"},
      {R"(http_server_config: {headers: {X-XSS-Protection: "a\rb"}})", "control character"},
      {"basic_auth_users:\n  alice: hunter2", "web.yml:2: the password of 'alice' is not a bcrypt hash"},
      {"basic_auth_users:\n  alice:", "not a bcrypt hash"},
      {"basic_auth_users:\n  alice:" + kSecretHash, "with a space after the colon"},
      {"basic_auth_users:\n  - alice: " + kSecretHash, "'name: hash' pairs"},
      {"rate_limit: {interval: 1s}", "'burst' of at least 1"},
      {"rate_limit: {interval: 5, burst: 1}", "not a duration"},
  };
  for (const auto& mistake : mistakes) check_refusal([&] { parse(mistake.first); }, mistake.second);
}

TEST_CASE("a file that is cut short is seen to drop a protection") {
  const std::string with_ca = kMutualTls + "  client_ca_file: ca.crt\n";
  const WebConfig whole = parse(kUsers + with_ca + "  client_allowed_sans: [a]\n");
  CHECK(dropped_protection(whole, parse("")) == "basic auth");
  CHECK(dropped_protection(whole, parse(kUsers)) == "TLS");
  CHECK(dropped_protection(whole, parse(kUsers + kTls)) == "client certificates");
  CHECK(dropped_protection(whole, parse(kUsers + kMutualTls)) == "the client CA");
  CHECK(dropped_protection(whole, parse(kUsers + with_ca)) == "client_allowed_sans");
  CHECK(!dropped_protection(whole, whole));
  CHECK(!dropped_protection(parse(""), whole));
}

}  // namespace
}  // namespace pmu::test
