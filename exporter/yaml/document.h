#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pmu {

inline constexpr size_t kLargestYamlBytes = size_t{512} << 10;
inline constexpr size_t kDeepestYamlNesting = 16;
// These two count what aliases expand to.
inline constexpr size_t kMostYamlValues = 100'000;
inline constexpr size_t kMostYamlTextBytes = size_t{4} << 20;

// A value of a settings file. Aliases and merge keys are resolved, and no key is repeated. Every method that
// finds a mistake throws an InputError that starts with the file and line.
struct YamlNode {
  enum class Kind : uint8_t { null, scalar, list, map };

  Kind kind = Kind::null;
  std::string scalar;
  std::vector<YamlNode> children;  // A list's items, or a map's values.
  std::string key;                 // What it is called in its map. A list's items have the list's key.
  bool quoted = false;
  bool bracketed = false;  // A list or map in flow style, where a bare comma ends a value.
  std::shared_ptr<const std::string> file;
  int line = 1;

  // "FILE:LINE"
  std::string origin() const;
  [[noreturn]] void fail(const std::string& cause) const;

  // Requires a map, or nothing, whose keys are among `known`, each once, in any letter case.
  void check_keys(const std::vector<std::string>& known) const;
  // The value of a key in any letter case. Null if the key is absent or has no value.
  const YamlNode* find(std::string_view name) const;

  // A list's items. Any other value stands for a list of one.
  std::span<const YamlNode> items() const;
  // A single value, as it is written.
  const std::string& text() const;
  bool boolean() const;
  uint64_t whole_number(uint64_t least, uint64_t most) const;
};

// `file` is for messages.
YamlNode parse_yaml(const std::string& text, const std::string& file);

// The bytes of a settings file. Throws an InputError if it cannot be read or is too large.
std::string read_yaml_text(const std::string& path);

}  // namespace pmu
