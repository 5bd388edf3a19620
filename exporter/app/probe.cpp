#include <fmt/core.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <stdexcept>

#include "app/commands.h"
#include "http/http_message.h"
#include "http/listen_address.h"

namespace pmu {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;
using Tcp = asio::ip::tcp;

constexpr std::chrono::seconds kTimeout{3};

// A health check has no certificate and may not know that the port speaks TLS. Such a port shows that it is
// alive by turning the plain request down: it hangs up, or answers with an alert or a 400.
void require_health(const ListenAddress& address) {
  asio::io_context context;
  Tcp::socket socket(context);
  http::request<http::empty_body> request(http::verb::get, std::string(kHealthyPath), 11);
  request.set(http::field::host, "localhost");
  request.keep_alive(false);
  boost::beast::flat_buffer input;
  http::response_parser<http::empty_body> response;

  // With no host, the resolver gives the loopback addresses.
  const std::string host = address.host == "0.0.0.0" || address.host == "::" ? "" : address.host;
  error_code unresolved;
  const auto candidates = Tcp::resolver(context).resolve(host, std::to_string(address.port),
                                                         Tcp::resolver::numeric_service, unresolved);
  if (unresolved) throw std::runtime_error(unresolved.message());
  asio::async_connect(socket, candidates, [&](error_code error, const Tcp::endpoint& /*chosen*/) {
    if (error) throw std::runtime_error(error.message());
    http::write(socket, request, error);
    http::async_read_header(socket, input, response, [](error_code /*turned_down*/, size_t /*size*/) {});
  });
  context.run_for(kTimeout);
  if (!context.stopped()) throw std::runtime_error("Connection timed out");
  const Status status = response.get().result();
  if (response.is_header_done() && status != Status::ok && status != Status::bad_request) {
    throw std::runtime_error(fmt::format("it answered {}", response.get().result_int()));
  }
}

}  // namespace

int run_probe(const Flags& flags) {
  const ListenAddress address = parse_listen_address(flags.web.listen_addresses.front());
  try {
    require_health(address);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("no healthy exporter at {}: {}", to_text(address), error.what()));
  }
  return 0;
}

}  // namespace pmu
