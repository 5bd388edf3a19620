#pragma once

#include <boost/beast/http/status.hpp>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace pmu {

using HttpClock = std::chrono::steady_clock;
using Status = boost::beast::http::status;
using Headers = std::map<std::string, std::string>;

inline constexpr std::string_view kHealthyPath = "/-/healthy";
inline constexpr std::string_view kReadyPath = "/-/ready";

// Probes need no password: a kubelet or a load balancer has none.
inline bool is_probe(std::string_view path) {
  return path == kHealthyPath || path == kReadyPath;
}

// The parts of a request that the server looks at. A header that was not sent is empty.
struct Request {
  std::string method;
  std::string path;
  std::string accept_encoding;
  std::string authorization;
  std::string peer;  // The client's IP address.
};

// Bytes that responses can share. They stay as they are while anybody holds `owner`.
struct Body {
  std::string_view bytes;
  std::shared_ptr<const void> owner;  // Null for a constant.
};

struct Response {
  Status status = Status::ok;
  std::string_view content_type = "text/plain; charset=utf-8";
  Headers headers;  // Further ones.
  Body body;
};

// A plain answer. The text must be a constant.
Response text_response(Status status, std::string_view text, Headers headers = {});

enum class Encoding : uint8_t { identity, gzip };

// The client's choice by RFC 9110, section 12.5.3, with gzip winning a tie. Nothing if it refuses both.
std::optional<Encoding> choose_encoding(std::string_view accept_encoding);

// The decoded path of a request's target, which may have a query or, from a proxy, a scheme and host.
std::string path_of(std::string_view target);

}  // namespace pmu
