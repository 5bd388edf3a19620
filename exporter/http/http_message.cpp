#include "http/http_message.h"

#include <algorithm>
#include <charconv>

#include "base/text.h"

namespace pmu {
namespace {

// The weight in parameters such as "; q=0.5". One that cannot be read is no wish for the coding.
double weight_of(std::string_view parameters) {
  for (const std::string_view parameter : split(parameters, ';')) {
    const size_t equals = parameter.find('=');
    if (equals == std::string_view::npos || !equal_ignoring_case(trim(parameter.substr(0, equals)), "q"))
      continue;
    const double weight = parse_double(trim(parameter.substr(equals + 1))).value_or(0);
    return weight > 0 ? weight : 0;
  }
  return 1;
}

// The byte for which text that starts like "%2F" stands.
std::optional<char> escaped_byte(std::string_view text) {
  if (text.size() < 3 || text.front() != '%') return std::nullopt;
  unsigned char byte = 0;
  if (std::from_chars(text.begin() + 1, text.begin() + 3, byte, 16).ptr != text.begin() + 3)
    return std::nullopt;
  return static_cast<char>(byte);
}

}  // namespace

Response text_response(Status status, std::string_view text, Headers headers) {
  return {.status = status, .headers = std::move(headers), .body = {.bytes = text}};
}

std::optional<Encoding> choose_encoding(std::string_view accept_encoding) {
  std::optional<double> gzip;
  std::optional<double> identity;
  std::optional<double> others;
  for (const std::string_view item : split(accept_encoding, ',')) {
    const size_t end = std::min(item.find(';'), item.size());
    const std::string coding = to_lower(trim(item.substr(0, end)));
    const double weight = weight_of(item.substr(end));
    if (coding == "gzip" || coding == "x-gzip") gzip = weight;
    if (coding == "identity") identity = weight;
    if (coding == "*") others = weight;
  }
  if (!gzip) gzip = others;
  if (!identity) identity = others;
  if (gzip.value_or(0) > 0 && gzip >= identity.value_or(0)) return Encoding::gzip;
  if (identity.value_or(1) > 0) return Encoding::identity;
  return std::nullopt;
}

std::string path_of(std::string_view target) {
  target = target.substr(0, target.find('?'));
  if (const size_t scheme = target.find("://");
      !target.starts_with('/') && scheme != std::string_view::npos) {
    const size_t start = target.find('/', scheme + 3);
    target = start == std::string_view::npos ? "/" : target.substr(start);
  }
  std::string path;
  while (!target.empty()) {
    const std::optional<char> byte = escaped_byte(target);
    path += byte.value_or(target.front());
    target.remove_prefix(byte ? 3 : 1);
  }
  return path;
}

}  // namespace pmu
