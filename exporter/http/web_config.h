#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "http/http_message.h"

struct ssl_ctx_st;

namespace pmu {

// A certificate, a key or a bundle of CAs: a file, or text in the web config itself.
struct PemSource {
  std::string origin;  // "FILE:LINE: KEY", for messages.
  std::string path;    // Empty for text in the web config.
  std::string text;    // For a file, empty until somebody reads it.
};

struct ClientAuth {
  bool requested = false;
  bool required = false;
  bool verified = false;
};

struct TlsSettings {
  std::string origin;
  PemSource certificate;
  PemSource key;
  std::optional<PemSource> client_ca;
  ClientAuth client_auth;
  std::vector<std::string> allowed_sans;  // Empty to allow any.
  int min_version = 0;                    // These four are in OpenSSL's terms.
  int max_version = 0;
  std::string ciphers;  // Of TLS 1.2 and earlier.
  std::string curves;   // Empty for OpenSSL's choice.
  bool prefer_server_ciphers = true;
};

struct RateLimit {
  std::chrono::nanoseconds interval{0};  // Zero for no limit.
  uint64_t burst = 0;
};

// Names and bcrypt hashes.
using Users = std::map<std::string, std::string>;

// The file of --web.config.file, in the format of Prometheus's exporter-toolkit.
struct WebConfig {
  std::optional<TlsSettings> tls;
  std::shared_ptr<ssl_ctx_st> tls_context;  // Null for plain HTTP, and until somebody reads the PEM files.
  Users users;                              // Empty if no password is needed.
  Headers headers;                          // For every response.
  RateLimit rate_limit;
};

// Reads no file: `path` is for messages and relative paths. Throws an InputError.
WebConfig parse_web_config(const std::string& text, const std::string& path);

// The PEM sources must have their text. Throws an InputError that names the source at fault. A connection
// must hold the pointer for as long as it lives: OpenSSL's own count does not cover the rules for clients.
std::shared_ptr<ssl_ctx_st> make_tls_context(const TlsSettings& settings);

// The name of a protection that `before` has and `after` lacks.
std::optional<std::string> dropped_protection(const WebConfig& before, const WebConfig& after);

}  // namespace pmu
