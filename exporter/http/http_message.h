#pragma once

#include <cstdint>
#include <ctime>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace pmu {

// The parts of a request that the server looks at. A header that was not sent is empty.
struct Request {
  std::string method;
  std::string target;
  std::string accept_encoding;
  std::string authorization;
  std::string peer;  // The client's IP address.
};

enum class Status : uint16_t {
  ok = 200,
  bad_request = 400,
  unauthorized = 401,
  not_found = 404,
  method_not_allowed = 405,
  not_acceptable = 406,
  too_many_requests = 429,
  headers_too_large = 431,
  unavailable = 503,
};

// Bytes that responses can share. They stay as they are while anybody holds `owner`.
struct Body {
  std::string_view bytes;
  std::shared_ptr<const void> owner;  // Null for a constant.
};

struct Response {
  Status status = Status::ok;
  std::string_view content_type = "text/plain; charset=utf-8";
  std::string headers;  // Further header lines, each with its CRLF.
  Body body;
};

// A plain answer. The text must be a constant.
Response text_response(Status status, std::string_view text);

enum class Encoding : uint8_t { identity, gzip };

// The client's choice by RFC 9110, section 12.5.3, with gzip winning a tie. Nothing if it refuses both.
std::optional<Encoding> choose_encoding(std::string_view accept_encoding);

// The decoded path of a request's target, which may have a query or, from a proxy, a scheme and host.
std::string path_of(std::string_view target);

// The status line and headers, up to the empty line.
std::string response_head(const Response& response, bool keep_alive, std::time_t now);

}  // namespace pmu
