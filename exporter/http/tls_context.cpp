#include <arpa/inet.h>
#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>

#include "base/input_error.h"
#include "http/web_config.h"

namespace pmu {
namespace {

template <typename Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

struct Context {
  Owned<SSL_CTX> openssl{SSL_CTX_new(TLS_server_method()), SSL_CTX_free};
  bool verify_clients = false;
  std::vector<std::string> allowed_sans;
};

// Adds OpenSSL's own word on the cause, and leaves none behind for the connections of this thread to find.
[[noreturn]] void fail(const std::string& origin, std::string_view cause) {
  const char* detail = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  if (detail == nullptr) throw InputError(fmt::format("{}: {}", origin, cause));
  throw InputError(fmt::format("{}: {} ({})", origin, cause, detail));
}

[[noreturn]] void fail(const PemSource& source, std::string_view cause) {
  fail(source.path.empty() ? source.origin : source.origin + " " + source.path, cause);
}

Owned<BIO> open_text(const PemSource& source) {
  return {BIO_new_mem_buf(source.text.data(), static_cast<int>(source.text.size())), BIO_free_all};
}

// OpenSSL would otherwise ask on the terminal.
int no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*context*/) {
  return -1;
}

std::vector<Owned<X509>> read_certificates(const PemSource& source) {
  const Owned<BIO> text = open_text(source);
  std::vector<Owned<X509>> certificates;
  while (X509* certificate = PEM_read_bio_X509(text.get(), nullptr, no_passphrase, nullptr)) {
    certificates.emplace_back(certificate, X509_free);
  }
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) fail(source, "a certificate is damaged");
  ERR_clear_error();
  if (certificates.empty()) fail(source, "it holds no PEM certificate");
  return certificates;
}

void set_identity(SSL_CTX* context, const TlsSettings& settings) {
  const std::vector<Owned<X509>> chain = read_certificates(settings.certificate);
  for (const Owned<X509>& certificate : chain) {
    const bool added = certificate == chain.front()
                           ? SSL_CTX_use_certificate(context, certificate.get()) == 1
                           : SSL_CTX_add1_chain_cert(context, certificate.get()) == 1;
    if (!added) fail(settings.certificate, "the certificate cannot be used");
  }
  const Owned<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(open_text(settings.key).get(), nullptr, no_passphrase, nullptr), EVP_PKEY_free);
  if (!key) fail(settings.key, "it holds no PEM private key without a passphrase");
  if (X509_check_private_key(chain.front().get(), key.get()) != 1 ||
      SSL_CTX_use_PrivateKey(context, key.get()) != 1) {
    fail(settings.key, "the key does not belong to the certificate");
  }
}

void set_protocol(SSL_CTX* context, const TlsSettings& settings) {
  // Without resumption every connection is checked against the CAs of the moment.
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  if (settings.prefer_server_ciphers) SSL_CTX_set_options(context, SSL_OP_CIPHER_SERVER_PREFERENCE);
  if (SSL_CTX_set_min_proto_version(context, settings.min_version) != 1 ||
      SSL_CTX_set_max_proto_version(context, settings.max_version) != 1) {
    fail(settings.origin, "this OpenSSL lacks the TLS versions");
  }
  if (!settings.ciphers.empty() && SSL_CTX_set_cipher_list(context, settings.ciphers.c_str()) != 1) {
    fail(settings.origin, "this OpenSSL lacks the cipher suites");
  }
  if (!settings.curves.empty() && SSL_CTX_set1_groups_list(context, settings.curves.c_str()) != 1) {
    fail(settings.origin, "this OpenSSL lacks the curves");
  }
}

// The text of a DNS name, e-mail address, URI or IP address.
std::optional<std::string> name_text(const GENERAL_NAME* name) {
  int type = 0;
  const auto* value = static_cast<const ASN1_STRING*>(GENERAL_NAME_get0_value(name, &type));
  if (type != GEN_DNS && type != GEN_EMAIL && type != GEN_URI && type != GEN_IPADD) return std::nullopt;
  std::string bytes(reinterpret_cast<const char*>(ASN1_STRING_get0_data(value)), ASN1_STRING_length(value));
  if (type != GEN_IPADD) return bytes;
  if (bytes.size() != sizeof(in_addr) && bytes.size() != sizeof(in6_addr)) return std::nullopt;
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(bytes.size() == sizeof(in_addr) ? AF_INET : AF_INET6, bytes.data(), text.data(), text.size());
  return text.data();
}

bool has_allowed_name(const X509* certificate, const std::vector<std::string>& allowed) {
  const Owned<GENERAL_NAMES> names(
      static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)),
      GENERAL_NAMES_free);
  for (int index = 0; index < sk_GENERAL_NAME_num(names.get()); ++index) {
    const auto text = name_text(sk_GENERAL_NAME_value(names.get(), index));
    if (text && std::ranges::count(allowed, *text) > 0) return true;
  }
  return false;
}

int admit_client(X509_STORE_CTX* chain, void* argument) {
  const auto& context = *static_cast<const Context*>(argument);
  if (context.verify_clients && X509_verify_cert(chain) != 1) return 0;
  if (context.allowed_sans.empty()) return 1;
  if (has_allowed_name(X509_STORE_CTX_get0_cert(chain), context.allowed_sans)) return 1;
  X509_STORE_CTX_set_error(chain, X509_V_ERR_CERT_REJECTED);
  return 0;
}

void set_client_rules(Context& context, const TlsSettings& settings) {
  SSL_CTX* openssl = context.openssl.get();
  context.verify_clients = settings.client_auth.verified;
  context.allowed_sans = settings.allowed_sans;
  SSL_CTX_set_cert_verify_callback(openssl, admit_client, &context);
  const int required = settings.client_auth.required ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0;
  SSL_CTX_set_verify(openssl, SSL_VERIFY_PEER | required, nullptr);
  if (!settings.client_ca) {
    // As in Go, no CA of one's own means the system's.
    if (settings.client_auth.verified) SSL_CTX_set_default_verify_paths(openssl);
    return;
  }
  // Go trusts every certificate of the bundle, an intermediate CA's too.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(openssl), X509_V_FLAG_PARTIAL_CHAIN);
  for (const Owned<X509>& authority : read_certificates(*settings.client_ca)) {
    if (X509_STORE_add_cert(SSL_CTX_get_cert_store(openssl), authority.get()) != 1 ||
        SSL_CTX_add_client_CA(openssl, authority.get()) != 1) {
      fail(*settings.client_ca, "a certificate cannot be used");
    }
  }
}

}  // namespace

std::shared_ptr<SSL_CTX> make_tls_context(const TlsSettings& settings) {
  ERR_clear_error();
  const auto context = std::make_shared<Context>();
  if (!context->openssl) fail(settings.origin, "cannot start OpenSSL");
  set_protocol(context->openssl.get(), settings);
  set_identity(context->openssl.get(), settings);
  if (settings.client_auth.requested) set_client_rules(*context, settings);
  return {context, context->openssl.get()};
}

}  // namespace pmu
