#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace pmu {

struct Credentials {
  std::string user;
  std::string password;
};

// From the value of an Authorization header (RFC 7617).
std::optional<Credentials> parse_basic_auth(std::string_view authorization);

bool is_bcrypt_hash(std::string_view hash);

// Slow by design: tens of milliseconds at the usual cost.
bool password_matches(const std::string& password, const std::string& hash) noexcept;

}  // namespace pmu
