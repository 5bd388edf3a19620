// Moves bytes and decides little, since Asio and Beast are slow to compile.
#include "http/http_server.h"

#include <pthread.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/buffers_to_string.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <ctime>
#include <list>
#include <thread>

#include "http/connection_pool.h"

namespace pmu {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;
using Tcp = asio::ip::tcp;
using Executor = asio::io_context::executor_type;
using Socket = Tcp::socket::rebind_executor<Executor>::other;
using Acceptor = Tcp::acceptor::rebind_executor<Executor>::other;
using Timer = asio::steady_timer::rebind_executor<Executor>::other;
using Parser = http::request_parser<http::empty_body>;

// For when the process or the machine is out of descriptors or memory. Trying again at once would spin.
constexpr std::chrono::milliseconds kRetryTime{20};

// What all the connections of a server share.
struct Shared {
  // Closes connections as their deadlines pass, with one timer that is set as seldom as it can be.
  void watch_deadlines() {
    const auto next = pool.next_deadline();
    if (next == timer_set_for) return;
    // Cancelling would leave the kernel's timer running, to wake the thread for nothing.
    timer.expires_at(next.value_or(HttpClock::now() + std::chrono::days(1)));
    timer.async_wait([this](error_code error) {
      if (error) return;
      timer_set_for.reset();
      pool.close_overdue(HttpClock::now());
      watch_deadlines();
    });
    timer_set_for = next;
  }

  std::function<std::shared_ptr<const WebConfig>()> config;
  HttpLimits limits;
  Gate gate;
  Timer timer;
  std::optional<HttpClock::time_point> timer_set_for;
  ConnectionPool pool;
};

Request to_request(const Parser::value_type& message, const std::string& peer) {
  Request request{.method = std::string(message.method_string()),
                  .path = path_of({message.target().data(), message.target().size()}),
                  .authorization = std::string(message[http::field::authorization]),
                  .peer = peer};
  for (const auto& field : message) {
    if (field.name() != http::field::accept_encoding) continue;
    request.accept_encoding.append(field.value().data(), field.value().size()) += ',';
  }
  return request;
}

// The status line and the headers. The body follows as it is, so Beast's serializer would only add a few
// microseconds to each response, and a copy of the sockets' code for each of its types of buffers.
std::string write_head(const Response& response, bool keep_alive) {
  http::response<http::empty_body> message(response.status, 11);
  // The program stays in the C locale, whose names of days and months HTTP uses.
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 40> date{};
  std::strftime(date.data(), date.size(), "%a, %d %b %Y %T GMT", gmtime_r(&now, &parts));
  message.set(http::field::date, date.data());
  message.set(http::field::content_type, {response.content_type.data(), response.content_type.size()});
  message.content_length(response.body.bytes.size());
  message.set(http::field::cache_control, "no-store");
  // Also where HTTP/1.1 implies it, for the clients of HTTP/1.0.
  message.set(http::field::connection, keep_alive ? "keep-alive" : "close");
  for (const auto& [name, value] : response.headers) message.set(name, value);
  return boost::beast::buffers_to_string(
      http::fields::writer(message, message.version(), message.result_int()).get());
}

// Alternates between reading a request and sending its response. One operation is pending at a time.
class Connection final : public PooledConnection, public std::enable_shared_from_this<Connection> {
 public:
  Connection(Socket socket, std::string peer, Shared& shared)
      : socket_(std::move(socket)), peer_(std::move(peer)), shared_(shared) {}

  void start() {
    allow(shared_.limits.request_time);
    shared_.watch_deadlines();
    tls_context_ = shared_.config()->tls_context;
    if (!tls_context_) return receive();
    SSL_CTX_up_ref(tls_context_.get());
    asio::ssl::context borrowed(tls_context_.get());
    tls_.emplace(socket_, borrowed);
    tls_->async_handshake(asio::ssl::stream_base::server, then(&Connection::on_handshake));
  }

  void close_socket() override { socket_ = Socket(socket_.get_executor()); }

 private:
  using Step = void (Connection::*)(error_code, size_t);

  // The one handler type of all operations, so that each of Asio's templates is compiled once.
  struct Continuation {
    std::shared_ptr<Connection> connection;
    Step step;

    void operator()(error_code error, size_t size = 0) const {
      try {
        if (connection->socket_.is_open()) ((*connection).*step)(error, size);
      } catch (const std::exception&) {
        connection->close();
        throw;
      }
    }
  };

  Continuation then(Step step) { return {shared_from_this(), step}; }

  void allow(std::chrono::milliseconds time) {
    last_progress = HttpClock::now();
    deadline = last_progress + time;
  }

  void close() {
    shared_.pool.close(*this);
    shared_.watch_deadlines();
  }

  void on_handshake(error_code error, size_t /*size*/) {
    if (!error) {
      last_progress = HttpClock::now();
      return receive();
    }
    spdlog::debug("TLS handshake with {} failed: {}", peer_, error.message());
    tls_.reset();
    const bool spoke_http = error.category() == asio::error::get_ssl_category() &&
                            ERR_GET_REASON(error.value()) == SSL_R_HTTP_REQUEST;
    if (spoke_http) return refuse(Status::bad_request, "This port speaks HTTPS.\n");
    linger({}, 0);
  }

  void receive() {
    if (tls_) {
      tls_->async_read_some(asio::buffer(chunk_), then(&Connection::on_received));
    } else {
      socket_.async_read_some(asio::buffer(chunk_), then(&Connection::on_received));
    }
  }

  void on_received(error_code error, size_t size) {
    if (error) return close();
    input_.append(chunk_.data(), size);
    parse();
  }

  void parse() {
    input_.erase(0, input_.find_first_not_of("\r\n"));  // RFC 9112, section 2.2.
    Parser parser;
    parser.header_limit(shared_.limits.header_bytes);
    error_code error = http::error::need_more;
    const size_t used = input_.empty() ? 0 : parser.put(asio::buffer(input_), error);
    if (error == http::error::header_limit)
      return refuse(Status::request_header_fields_too_large, "The headers are too long.\n");
    if (error == http::error::need_more) {
      // Each further byte must not buy more time.
      deadline = std::min(deadline, HttpClock::now() + shared_.limits.request_time);
      shared_.watch_deadlines();
      return receive();
    }
    if (error) return refuse(Status::bad_request, "This is not a valid HTTP/1.1 request.\n");
    input_.erase(0, used);
    // No route takes a body, so one is not read, and nothing after it can be.
    keep_alive_ = parser.is_done() && parser.keep_alive();
    const std::shared_ptr<const WebConfig> config = shared_.config();
    if (config->tls_context != tls_context_) keep_alive_ = false;
    answering = true;
    head_only_ = parser.get().method() == http::verb::head;
    allow(shared_.limits.stall_time);
    shared_.gate.handle(to_request(parser.get(), peer_), config,
                        [weak = weak_from_this()](Response response) {
                          if (const auto self = weak.lock()) self->respond(std::move(response));
                        });
  }

  void refuse(Status status, std::string_view text) {
    keep_alive_ = false;
    head_only_ = false;
    respond(text_response(status, text));
  }

  void respond(Response response) {
    head_ = write_head(response, keep_alive_);
    if (!head_only_) body = std::move(response.body);
    unsent_ = {asio::buffer(head_), asio::buffer(body.bytes)};
    shared_.pool.limit_old_bodies(body, shared_.limits.old_body_bytes);
    allow(shared_.limits.stall_time);
    send();
  }

  void send() {
    if (tls_) {
      tls_->async_write_some(unsent_, then(&Connection::on_sent));
    } else {
      socket_.async_write_some(unsent_, then(&Connection::on_sent));
    }
  }

  void on_sent(error_code error, size_t size) {
    if (error) return close();
    auto& [unsent_head, unsent_body] = unsent_;
    unsent_body += size - std::min(size, unsent_head.size());
    unsent_head += size;
    if (unsent_head.size() + unsent_body.size() > 0) {
      allow(shared_.limits.stall_time);
      // A later deadline can wait for the timer to go off.
      if (!std::exchange(stall_watched_, true)) shared_.watch_deadlines();
      return send();
    }
    body = {};
    answering = false;
    stall_watched_ = false;
    if (!keep_alive_) return finish();
    allow(shared_.limits.idle_time);
    if (!input_.empty()) return parse();
    // Rounded up, so that a scrape seldom has to move the timer.
    const auto step = shared_.limits.idle_time / 4;
    deadline += step - deadline.time_since_epoch() % step;
    shared_.watch_deadlines();
    receive();
  }

  void finish() {
    allow(shared_.limits.request_time);
    shared_.watch_deadlines();
    if (!tls_) return linger({}, 0);
    tls_->async_shutdown(then(&Connection::linger));
  }

  // Closing with input unread would reset the connection, and the client might lose the response.
  void linger(error_code /*error*/, size_t /*size*/) {
    if (::shutdown(socket_.native_handle(), SHUT_WR) != 0) return close();
    discard_input({}, 0);
  }

  void discard_input(error_code error, size_t /*size*/) {
    if (error) return close();
    socket_.async_read_some(asio::buffer(chunk_), then(&Connection::discard_input));
  }

  Socket socket_;
  std::string peer_;
  Shared& shared_;
  std::shared_ptr<SSL_CTX> tls_context_;
  std::optional<asio::ssl::stream<Socket&>> tls_;

  std::array<char, 2048> chunk_{};
  std::string input_;
  std::string head_;
  std::array<asio::const_buffer, 2> unsent_;
  bool keep_alive_ = false;
  bool head_only_ = false;
  bool stall_watched_ = false;
};

// As in other exporters, a name means its IPv4 address, and no host means both families on one socket.
Acceptor listen_on(const Executor& executor, const ListenAddress& address, bool shares_port) {
  const auto found = Tcp::resolver(executor).resolve(address.host, std::to_string(address.port),
                                                     Tcp::resolver::passive | Tcp::resolver::numeric_service);
  std::vector<Tcp::endpoint> candidates(found.begin(), found.end());
  std::ranges::stable_partition(
      candidates, [&](const Tcp::endpoint& each) { return each.address().is_v6() == address.host.empty(); });
  Acceptor acceptor(executor);
  error_code error;
  for (const Tcp::endpoint& endpoint : candidates) {
    if (acceptor.open(endpoint.protocol(), error)) continue;  // The kernel may lack IPv6.
    // [::] takes IPv4 too, unless that would clash with another of the addresses.
    if (endpoint.address().is_v6())
      acceptor.set_option(asio::ip::v6_only(shares_port && !address.host.empty()));
    acceptor.set_option(Acceptor::reuse_address(true));
    acceptor.set_option(Tcp::no_delay(true));  // Accepted sockets inherit it.
    acceptor.bind(endpoint);
    acceptor.listen();
    return acceptor;
  }
  throw boost::system::system_error(error);
}

// Accepts the connections of one listening socket.
class Entrance {
 public:
  Entrance(Acceptor acceptor, Shared& shared)
      : acceptor_(std::move(acceptor)), retry_timer_(acceptor_.get_executor()), shared_(shared) {}

  ListenAddress address() const {
    return {acceptor_.local_endpoint().address().to_string(), acceptor_.local_endpoint().port()};
  }

  // Also after an exception, with which Asio may have lost the handler.
  void keep_accepting() {
    if (token_.use_count() == 1) accept();
  }

 private:
  void accept() {
    acceptor_.async_accept(peer_, [this, token = token_](error_code error, Socket socket) {
      if (error) return retry(error);
      const std::string peer = peer_.address().to_string();
      accept();
      if (shared_.pool.size() >= shared_.limits.connections) shared_.pool.close_longest_waiting();
      const auto connection = std::make_shared<Connection>(std::move(socket), peer, shared_);
      shared_.pool.add(connection);
      connection->start();
    });
  }

  void retry(error_code cause) {
    spdlog::debug("cannot accept a connection: {}", cause.message());
    shared_.pool.close_longest_waiting();
    retry_timer_.expires_after(kRetryTime);
    retry_timer_.async_wait([this, token = token_](error_code /*error*/) { accept(); });
  }

  Acceptor acceptor_;
  Tcp::endpoint peer_;
  Timer retry_timer_;
  std::shared_ptr<int> token_ = std::make_shared<int>();  // A pending handler holds a copy.
  Shared& shared_;
};

HttpLimits fit_to_descriptors(HttpLimits limits, size_t listeners) {
  // Three of Asio, three for the files that pages read, and a connection that has yet to push out another.
  constexpr size_t kOtherDescriptors = 7;
  constexpr size_t kLeastConnections = 2;
  const size_t taken = std::min(kOtherDescriptors + listeners, limits.descriptors);
  limits.connections = std::clamp(limits.descriptors - taken, kLeastConnections, limits.connections);
  return limits;
}

}  // namespace

class HttpServer::Loop {
 public:
  explicit Loop(Options options)
      : shared_{.config = std::move(options.config),
                .limits = fit_to_descriptors(options.limits, options.addresses.size()),
                .gate = Gate(std::move(options.pages),
                             [weak = std::weak_ptr(context_)](std::function<void()> task) {
                               if (const auto context = weak.lock()) asio::post(*context, std::move(task));
                             }),
                .timer = Timer(context_->get_executor())} {
    for (const ListenAddress& address : options.addresses) {
      const bool shares_port =
          address.port != 0 && std::ranges::count(options.addresses, address.port, &ListenAddress::port) > 1;
      try {
        entrances_.emplace_back(listen_on(context_->get_executor(), address, shares_port), shared_);
      } catch (const boost::system::system_error& error) {
        throw std::runtime_error(
            fmt::format("cannot listen on {}: {}", to_text(address), error.code().message()));
      }
    }
    thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
  }

  const std::list<Entrance>& entrances() const { return entrances_; }

 private:
  void run(const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), "pmu-web");
    const std::stop_callback on_stop(stop, [this] { context_->stop(); });
    while (!context_->stopped()) {
      try {
        for (Entrance& entrance : entrances_) entrance.keep_accepting();
        shared_.watch_deadlines();
        context_->run();
      } catch (const std::exception& error) {
        spdlog::error("cannot answer a request: {}", error.what());
        std::this_thread::sleep_for(kRetryTime);
      }
    }
  }

  std::shared_ptr<asio::io_context> context_ = std::make_shared<asio::io_context>(1);
  Shared shared_;
  std::list<Entrance> entrances_;
  std::jthread thread_;
};

HttpServer::HttpServer(Options options) : loop_(std::make_unique<Loop>(std::move(options))) {}

HttpServer::~HttpServer() = default;

std::vector<ListenAddress> HttpServer::addresses() const {
  std::vector<ListenAddress> bound;
  std::ranges::transform(loop_->entrances(), std::back_inserter(bound), &Entrance::address);
  return bound;
}

}  // namespace pmu
