#pragma once

#include <memory>

#include "http/web_config.h"

namespace pmu {

// The PEM sources must have their text. Throws an InputError that names the source at fault. A connection
// must hold the pointer for as long as it lives: OpenSSL's own count does not cover the rules for clients.
std::shared_ptr<ssl_ctx_st> make_tls_context(const TlsSettings& settings);

}  // namespace pmu
