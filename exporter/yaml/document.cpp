#include "yaml/document.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cmath>

#include "base/files.h"
#include "base/input_error.h"
#include "base/text.h"

namespace pmu {
namespace {

std::string describe_unknown_key(const YamlNode& map, const YamlNode& value,
                                 const std::vector<std::string>& known) {
  std::string advice = suggest_spelling(value.key, known);
  if (advice.empty() && map.bracketed && value.kind == YamlNode::Kind::null) {
    advice = "; between braces, put a value that has a comma in quotes";
  }
  if (advice.empty()) advice = "; the keys here are " + join(known, ", ");
  return fmt::format("unknown key '{}'{}", value.key, advice);
}

}  // namespace

std::string YamlNode::origin() const {
  return fmt::format("{}:{}", *file, line);
}

void YamlNode::fail(const std::string& cause) const {
  throw InputError(origin() + ": " + cause);
}

void YamlNode::check_keys(const std::vector<std::string>& known) const {
  if (kind == Kind::null) return;
  if (kind != Kind::map) {
    const std::string subject = key.empty() ? "the file" : "'" + key + "'";
    fail(fmt::format("{} must hold 'key: value' pairs, with a space after the colon; its keys are {}",
                     subject, join(known, ", ")));
  }
  for (const YamlNode& value : children) {
    const auto is_its_key = [&](const std::string& name) { return equal_ignoring_case(name, value.key); };
    if (std::ranges::none_of(known, is_its_key)) value.fail(describe_unknown_key(*this, value, known));
    const YamlNode& first = *std::ranges::find_if(children, is_its_key, &YamlNode::key);
    if (&first != &value) value.fail(fmt::format("the key '{}' repeats line {}", value.key, first.line));
  }
}

const YamlNode* YamlNode::find(std::string_view name) const {
  if (kind != Kind::map) return nullptr;
  for (const YamlNode& value : children) {
    if (value.kind != Kind::null && equal_ignoring_case(value.key, name)) return &value;
  }
  return nullptr;
}

std::span<const YamlNode> YamlNode::items() const {
  if (kind == Kind::list || kind == Kind::null) return children;
  return {this, 1};
}

const std::string& YamlNode::text() const {
  if (kind == Kind::list) fail(fmt::format("'{}' takes a single value here, not a list", key));
  if (kind == Kind::map) {
    fail(
        fmt::format("'{}' takes a single value here, not 'key: value' pairs; quote text that has ': '", key));
  }
  return scalar;
}

bool YamlNode::boolean() const {
  const std::string word = to_lower(trim(text()));
  if (word == "true" || word == "yes" || word == "on" || word == "y") return true;
  if (word == "false" || word == "no" || word == "off" || word == "n") return false;
  fail(fmt::format("'{}' must be true or false, not '{}'", key, scalar));
}

uint64_t YamlNode::whole_number(uint64_t least, uint64_t most) const {
  // Read as a real number, since Helm and JSON tools write 1000 as 1000.0 or 1e+03.
  const double number = parse_double(trim(text())).value_or(NAN);
  const bool may_group_thousands = scalar.ends_with(".000");
  if (number != std::floor(number) || may_group_thousands || number < static_cast<double>(least) ||
      number > static_cast<double>(most)) {
    fail(fmt::format("'{}' must be a whole number from {} to {}, not '{}'", key, least, most, scalar));
  }
  return static_cast<uint64_t>(number);
}

std::string read_yaml_text(const std::string& path) {
  std::optional<std::string> text = read_file(path, kLargestYamlBytes);
  if (text) return std::move(*text);
  if (errno == EFBIG) {
    throw InputError(
        fmt::format("{}: the file passes the size limit of {} KiB", path, kLargestYamlBytes >> 10));
  }
  throw InputError(fmt::format("{}: cannot read it: {}", path, error_text(errno)));
}

}  // namespace pmu
