#include "http/web_config.h"

#include <fmt/core.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/text.h"
#include "base/valid_text.h"
#include "http/basic_auth.h"
#include "yaml/document.h"
#include "yaml/duration.h"

namespace pmu {
namespace {

template <typename Meaning>
using Choices = std::vector<std::pair<std::string, Meaning>>;

template <typename Meaning>
Meaning choose(const YamlNode& node, const Choices<Meaning>& choices) {
  std::vector<std::string> names;
  for (const auto& [name, meaning] : choices) {
    if (equal_ignoring_case(name, trim(node.text()))) return meaning;
    names.push_back(name);
  }
  node.fail(fmt::format("'{}' cannot be '{}'; it takes {}", node.key, node.text(), join(names, ", ")));
}

// As in exporter-toolkit, an empty string is no setting.
const YamlNode* find_setting(const YamlNode& map, std::string_view key) {
  const YamlNode* node = map.find(key);
  return node != nullptr && node->kind == YamlNode::Kind::scalar && node->scalar.empty() ? nullptr : node;
}

std::optional<PemSource> parse_pem_source(const YamlNode& tls, const std::string& key) {
  if (const YamlNode* file = find_setting(tls, key + "_file")) {
    const std::string& path = file->text();
    // It may be a private key, which a message about a missing file would print.
    if (path.find("-----BEGIN") != std::string::npos) {
      file->fail(fmt::format("'{}' takes a path; PEM text goes under '{}'", file->key, key));
    }
    return PemSource{.origin = file->origin() + ": " + file->key,
                     .path = std::filesystem::path(*tls.file).parent_path() / path};
  }
  const YamlNode* text = find_setting(tls, key);
  if (text == nullptr) return std::nullopt;
  return PemSource{.origin = text->origin() + ": " + text->key, .text = text->text()};
}

PemSource require_pem_source(const YamlNode& tls, const std::string& key) {
  std::optional<PemSource> source = parse_pem_source(tls, key);
  if (!source) tls.fail(fmt::format("'{0}' needs '{1}_file' or '{1}'", tls.key, key));
  return std::move(*source);
}

void parse_client_auth(const YamlNode& tls, TlsSettings& settings) {
  if (const YamlNode* type = find_setting(tls, "client_auth_type")) {
    settings.client_auth = choose<ClientAuth>(
        *type, {{"NoClientCert", {}},
                {"RequestClientCert", {.requested = true}},
                {"RequireAnyClientCert", {.requested = true, .required = true}},
                {"RequireClientCert", {.requested = true, .required = true}},
                {"VerifyClientCertIfGiven", {.requested = true, .verified = true}},
                {"RequireAndVerifyClientCert", {.requested = true, .required = true, .verified = true}}});
  }
  constexpr const char* kFix = "has no effect without 'client_auth_type: RequireAndVerifyClientCert'";
  settings.client_ca = parse_pem_source(tls, "client_ca");
  if (settings.client_ca && !settings.client_auth.requested) tls.fail(fmt::format("a client CA {}", kFix));

  const YamlNode* sans = tls.find("client_allowed_sans");
  if (sans == nullptr) return;
  if (!settings.client_auth.required) sans->fail(fmt::format("'{}' {}", sans->key, kFix));
  if (sans->items().empty())
    sans->fail(fmt::format("'{}' is empty, which would refuse everybody", sans->key));
  for (const YamlNode& san : sans->items()) settings.allowed_sans.push_back(san.text());
}

int parse_version(const YamlNode* node, int usual) {
  if (node == nullptr) return usual;
  return choose<int>(*node, {{"TLS10", TLS1_VERSION},
                             {"TLS11", TLS1_1_VERSION},
                             {"TLS12", TLS1_2_VERSION},
                             {"TLS13", TLS1_3_VERSION}});
}

// The suites that Go counts as secure, by their standard names and OpenSSL's. In Go too, those of TLS 1.3 are
// accepted and always on.
Choices<std::string> cipher_choices() {
  Choices<std::string> choices{
      {"TLS_AES_128_GCM_SHA256", ""}, {"TLS_AES_256_GCM_SHA384", ""}, {"TLS_CHACHA20_POLY1305_SHA256", ""}};
  for (const std::string exchange : {"ECDHE_ECDSA", "ECDHE_RSA", "RSA"}) {
    for (const char* cipher : {"AES_128_GCM_SHA256", "AES_256_GCM_SHA384", "CHACHA20_POLY1305_SHA256",
                               "AES_128_CBC_SHA", "AES_256_CBC_SHA"}) {
      const std::string name = fmt::format("TLS_{}_WITH_{}", exchange, cipher);
      const std::string openssl_name = OPENSSL_cipher_name(name.c_str());
      if (openssl_name != "(NONE)") choices.emplace_back(name, openssl_name);
    }
  }
  return choices;
}

// A list in OpenSSL's form, or nothing if the key is absent or has no items.
std::optional<std::string> parse_algorithms(const YamlNode* list, const Choices<std::string>& choices) {
  if (list == nullptr || list->items().empty()) return std::nullopt;
  std::vector<std::string> names;
  for (const YamlNode& item : list->items()) {
    std::string name = choose(item, choices);
    if (!name.empty() && std::ranges::count(names, name) == 0) names.push_back(std::move(name));
  }
  return join(names, ":");
}

void parse_protocol(const YamlNode& tls, TlsSettings& settings) {
  settings.min_version = parse_version(find_setting(tls, "min_version"), TLS1_2_VERSION);
  settings.max_version = parse_version(find_setting(tls, "max_version"), TLS1_3_VERSION);
  settings.ciphers = parse_algorithms(find_setting(tls, "cipher_suites"), cipher_choices())
                         .value_or("ECDHE+AESGCM:ECDHE+CHACHA20");
  if (settings.ciphers.empty()) settings.min_version = TLS1_3_VERSION;
  if (settings.max_version < std::max(settings.min_version, TLS1_2_VERSION)) {
    tls.fail("'max_version' is below TLS12, or below what 'min_version' and 'cipher_suites' allow");
  }
  const Choices<std::string> curves{
      {"X25519", "X25519"}, {"CurveP256", "P-256"}, {"CurveP384", "P-384"}, {"CurveP521", "P-521"}};
  settings.curves = parse_algorithms(find_setting(tls, "curve_preferences"), curves).value_or("");
  if (const YamlNode* prefer = find_setting(tls, "prefer_server_cipher_suites")) {
    settings.prefer_server_ciphers = prefer->boolean();
  }
}

std::optional<TlsSettings> parse_tls(const YamlNode& tls) {
  tls.check_keys({"cert_file", "key_file", "cert", "key", "client_auth_type", "client_ca_file", "client_ca",
                  "client_allowed_sans", "min_version", "max_version", "cipher_suites",
                  "prefer_server_cipher_suites", "curve_preferences"});
  const auto is_set = [&tls](const YamlNode& node) { return find_setting(tls, node.key) != nullptr; };
  if (std::ranges::none_of(tls.children, is_set)) return std::nullopt;
  TlsSettings settings{.origin = tls.origin()};
  settings.certificate = require_pem_source(tls, "cert");
  settings.key = require_pem_source(tls, "key");
  parse_client_auth(tls, settings);
  parse_protocol(tls, settings);
  return settings;
}

std::string parse_header_value(const YamlNode& node, const std::string& name) {
  if (name == "X-Frame-Options")
    return choose<std::string>(node, {{"deny", "deny"}, {"sameorigin", "sameorigin"}});
  if (name == "X-Content-Type-Options") return choose<std::string>(node, {{"nosniff", "nosniff"}});
  // A long policy is often written over several lines.
  std::string value(trim(node.text()));
  std::ranges::replace(value, '\n', ' ');
  if (!is_valid_text(value)) node.fail(fmt::format("'{}' holds a control character", node.key));
  constexpr size_t kLongestBytes = 65'000;  // Beast takes little more.
  if (value.size() > kLongestBytes) node.fail(fmt::format("'{}' passes {} bytes", node.key, kLongestBytes));
  return value;
}

Headers parse_headers(const YamlNode& http) {
  http.check_keys({"http2", "headers"});
  // Checked, and then of no effect: clients agree on HTTP/1.1, which is no less safe.
  if (const YamlNode* http2 = find_setting(http, "http2")) http2->boolean();
  const YamlNode* headers = http.find("headers");
  if (headers == nullptr) return {};
  const std::vector<std::string> names{"Content-Security-Policy", "Strict-Transport-Security",
                                       "X-Content-Type-Options", "X-Frame-Options", "X-XSS-Protection"};
  headers->check_keys(names);
  Headers values;
  for (const std::string& name : names) {
    if (const YamlNode* header = find_setting(*headers, name))
      values[name] = parse_header_value(*header, name);
  }
  return values;
}

// No message here shows a value: it may be a password.
Users parse_users(const YamlNode& map) {
  if (map.kind != YamlNode::Kind::map) {
    map.fail(fmt::format("'{}' must hold 'name: hash' pairs, with a space after the colon", map.key));
  }
  Users users;
  for (const YamlNode& user : map.children) {
    if (user.key.find(':') != std::string::npos) user.fail("a user's name cannot hold a colon");
    const std::string_view hash = trim(user.text());
    if (!is_bcrypt_hash(hash)) {
      user.fail(fmt::format("the password of '{}' is not a bcrypt hash; make one with: htpasswd -nBC 10 ''",
                            user.key));
    }
    users.emplace(user.key, hash);
  }
  return users;
}

RateLimit parse_rate_limit(const YamlNode& map) {
  constexpr uint64_t kLargestBurst = 1'000'000'000;
  map.check_keys({"interval", "burst"});
  RateLimit limit;
  if (const YamlNode* burst = map.find("burst")) limit.burst = burst->whole_number(0, kLargestBurst);
  const YamlNode* interval = map.find("interval");
  if (interval == nullptr || interval->text() == "0") return limit;
  const auto duration = parse_duration(interval->text());
  if (!duration) interval->fail(fmt::format("'{}' is not a duration such as 1s or 100ms", interval->text()));
  limit.interval = *duration;
  if (limit.interval.count() > 0 && limit.burst == 0) map.fail("'rate_limit' needs a 'burst' of at least 1");
  return limit;
}

}  // namespace

WebConfig parse_web_config(const std::string& text, const std::string& path) {
  const YamlNode root = parse_yaml(text, path);
  root.check_keys({"tls_server_config", "http_server_config", "basic_auth_users", "rate_limit"});
  WebConfig config;
  if (const YamlNode* tls = root.find("tls_server_config")) config.tls = parse_tls(*tls);
  if (const YamlNode* http = root.find("http_server_config")) config.headers = parse_headers(*http);
  if (const YamlNode* users = root.find("basic_auth_users")) config.users = parse_users(*users);
  if (const YamlNode* limit = root.find("rate_limit")) config.rate_limit = parse_rate_limit(*limit);
  return config;
}

std::optional<std::string> dropped_protection(const WebConfig& before, const WebConfig& after) {
  if (!before.users.empty() && after.users.empty()) return "basic auth";
  if (!before.tls) return std::nullopt;
  if (!after.tls) return "TLS";
  const ClientAuth had = before.tls->client_auth;
  const ClientAuth has = after.tls->client_auth;
  if ((had.required && !has.required) || (had.verified && !has.verified)) return "client certificates";
  if (before.tls->client_ca && !after.tls->client_ca) return "the client CA";
  if (!before.tls->allowed_sans.empty() && after.tls->allowed_sans.empty()) return "client_allowed_sans";
  return std::nullopt;
}

}  // namespace pmu
