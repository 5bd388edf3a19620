#include "http/basic_auth.h"

#include <crypt.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>

#include <array>
#include <cstring>
#include <vector>

#include "base/text.h"

namespace pmu {
namespace {

std::optional<std::string> decode_base64(std::string_view text) {
  std::vector<unsigned char> bytes(text.size());
  const int size = EVP_DecodeBlock(bytes.data(), reinterpret_cast<const unsigned char*>(text.data()),
                                   static_cast<int>(text.size()));
  // OpenSSL counts a byte for each sign of padding.
  const int padding = static_cast<int>(text.ends_with('=')) + static_cast<int>(text.ends_with("=="));
  if (size < padding) return std::nullopt;
  return std::string(bytes.begin(), bytes.begin() + size - padding);
}

}  // namespace

std::optional<Credentials> parse_basic_auth(std::string_view authorization) {
  const std::vector<std::string_view> words = split(authorization, ' ');
  if (words.size() != 2 || !equal_ignoring_case(words[0], "Basic")) return std::nullopt;
  const std::string pair = decode_base64(words[1]).value_or("");
  const size_t colon = pair.find(':');
  // libcrypt would stop at a NUL, and so accept a password with anything after it.
  if (colon == std::string::npos || pair.find('\0') != std::string::npos) return std::nullopt;
  return Credentials{.user = pair.substr(0, colon), .password = pair.substr(colon + 1)};
}

bool is_bcrypt_hash(std::string_view hash) {
  // Such as $2y$10$, and then 53 characters of salt and digest.
  constexpr size_t kPrefixSize = 7;
  constexpr size_t kSize = 60;
  constexpr uint64_t kLeastCost = 4;
  constexpr uint64_t kMostCost = 31;
  constexpr std::string_view kAlphabet = "./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
  if (hash.size() != kSize || hash[kPrefixSize - 1] != '$') return false;
  if (!hash.starts_with("$2a$") && !hash.starts_with("$2b$") && !hash.starts_with("$2y$")) return false;
  const uint64_t cost = parse_unsigned(hash.substr(4, 2)).value_or(0);
  return cost >= kLeastCost && cost <= kMostCost &&
         hash.find_first_not_of(kAlphabet, kPrefixSize) == std::string_view::npos;
}

bool password_matches(const std::string& password, const std::string& hash) noexcept {
  // bcrypt reads no more, and libcrypt refuses a very long password.
  constexpr size_t kSignificantBytes = 72;
  std::array<char, kSignificantBytes + 1> significant{};
  password.copy(significant.data(), kSignificantBytes);
  crypt_data workspace{};
  const char* computed = crypt_rn(significant.data(), hash.c_str(), &workspace, sizeof workspace);
  return computed != nullptr && std::strlen(computed) == hash.size() &&
         CRYPTO_memcmp(computed, hash.data(), hash.size()) == 0;
}

}  // namespace pmu
