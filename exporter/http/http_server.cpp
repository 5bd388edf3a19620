// The only file that includes Asio and Beast, which are slow to compile. It moves bytes and decides little.
#include "http/http_server.h"

#include <fcntl.h>
#include <pthread.h>
#include <spdlog/spdlog.h>

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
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

// Closes the connections of a pool as their deadlines pass, with one timer that is set as seldom as it can
// be.
class DeadlineTimer {
 public:
  DeadlineTimer(const Executor& executor, ConnectionPool& pool) : timer_(executor), pool_(pool) {}

  void update() {
    const auto next = pool_.next_deadline();
    if (next == set_for_) return;
    set_for_ = next;
    // Cancelling would leave the kernel's timer running, to wake the thread for nothing.
    timer_.expires_at(next.value_or(HttpClock::now() + std::chrono::days(1)));
    timer_.async_wait([this](error_code error) {
      if (error) return;
      set_for_.reset();
      pool_.close_overdue(HttpClock::now());
      update();
    });
  }

 private:
  Timer timer_;
  ConnectionPool& pool_;
  std::optional<HttpClock::time_point> set_for_;
};

// What all the connections of a server share.
struct Shared {
  HttpService* service;
  HttpLimits limits;
  ConnectionPool& pool;
  DeadlineTimer& deadlines;
};

Request to_request(const Parser::value_type& message, const std::string& peer) {
  Request request{.method = std::string(message.method_string()),
                  .target = std::string(message.target()),
                  .authorization = std::string(message[http::field::authorization]),
                  .peer = peer};
  for (const auto& field : message) {
    if (field.name() != http::field::accept_encoding) continue;
    request.accept_encoding.append(field.value().data(), field.value().size()) += ',';
  }
  return request;
}

// Alternates between reading a request and sending its response. One operation is pending at a time.
class Connection final : public PooledConnection, public std::enable_shared_from_this<Connection> {
 public:
  Connection(Socket socket, std::string peer, const Shared& shared)
      : socket_(std::move(socket)), peer_(std::move(peer)), shared_(shared) {}

  void start() {
    allow(shared_.limits.request_time);
    shared_.deadlines.update();
    tls_context_ = shared_.service->tls_context();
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
      if (connection->socket_.is_open()) ((*connection).*step)(error, size);
    }
  };

  Continuation then(Step step) { return {shared_from_this(), step}; }

  void allow(std::chrono::milliseconds time) {
    last_progress = HttpClock::now();
    deadline = last_progress + time;
  }

  void close() {
    shared_.pool.close(*this);
    shared_.deadlines.update();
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
      return refuse(Status::headers_too_large, "The headers are too long.\n");
    if (error == http::error::need_more) {
      // Each further byte must not buy more time.
      deadline = std::min(deadline, HttpClock::now() + shared_.limits.request_time);
      shared_.deadlines.update();
      return receive();
    }
    if (error) return refuse(Status::bad_request, "This is not a valid HTTP/1.1 request.\n");
    input_.erase(0, used);
    // No route takes a body, so one is not read, and nothing after it can be.
    keep_alive_ = parser.is_done() && parser.keep_alive();
    if (shared_.service->tls_context() != tls_context_) keep_alive_ = false;
    answering = true;
    head_only_ = parser.get().method() == http::verb::head;
    allow(shared_.limits.stall_time);
    shared_.service->handle(to_request(parser.get(), peer_), [weak = weak_from_this()](Response response) {
      if (const auto self = weak.lock()) self->respond(std::move(response));
    });
  }

  void refuse(Status status, std::string_view text) {
    keep_alive_ = false;
    head_only_ = false;
    respond(text_response(status, text));
  }

  void respond(Response response) {
    head_ = response_head(response, keep_alive_, std::time(nullptr));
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
      if (!std::exchange(stall_watched_, true)) shared_.deadlines.update();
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
    shared_.deadlines.update();
    receive();
  }

  void finish() {
    allow(shared_.limits.request_time);
    shared_.deadlines.update();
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
  const Shared& shared_;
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

// Accepts the connections of one listening socket.
class Entrance {
 public:
  Entrance(const Executor& executor, const Listener& listener, const Shared& shared)
      : acceptor_(executor, listener.ipv6 ? Tcp::v6() : Tcp::v4(),
                  fcntl(listener.socket.get(), F_DUPFD_CLOEXEC, 0)),
        retry_timer_(executor),
        shared_(shared) {}

  void accept() {
    acceptor_.async_accept(peer_, [this](error_code error, Socket socket) {
      if (error) return retry(error);
      const std::string peer = peer_.address().to_string();
      accept();
      if (shared_.pool.size() >= shared_.limits.connections) shared_.pool.close_longest_waiting();
      const auto connection = std::make_shared<Connection>(std::move(socket), peer, shared_);
      shared_.pool.add(connection);
      connection->start();
    });
  }

 private:
  // The process or the machine is out of descriptors or memory. Trying again at once would spin.
  void retry(error_code cause) {
    spdlog::debug("cannot accept a connection: {}", cause.message());
    shared_.pool.close_longest_waiting();
    retry_timer_.expires_after(std::chrono::milliseconds(20));
    retry_timer_.async_wait([this](error_code /*error*/) { accept(); });
  }

  Acceptor acceptor_;
  Tcp::endpoint peer_;
  Timer retry_timer_;
  const Shared& shared_;
};

}  // namespace

class HttpServer::Loop {
 public:
  explicit Loop(const HttpLimits& limits) : shared_{nullptr, limits, pool_, deadlines_} {}

  void start(const std::vector<Listener>& listeners, HttpService& service) {
    shared_.service = &service;
    for (const Listener& listener : listeners) {
      entrances_.emplace_back(context_.get_executor(), listener, shared_).accept();
    }
    thread_ = std::thread([this] { run(); });
  }

  void post(std::function<void()> task) { asio::post(context_, std::move(task)); }

  void stop() {
    context_.stop();
    if (thread_.joinable()) thread_.join();
  }

 private:
  void run() {
    pthread_setname_np(pthread_self(), "pmu-web");
    while (!context_.stopped()) {
      try {
        context_.run();
      } catch (const std::exception& error) {
        // The connection at fault is left to its deadline.
        spdlog::error("cannot answer a request: {}", error.what());
        deadlines_.update();
      }
    }
  }

  asio::io_context context_{1};
  ConnectionPool pool_;
  DeadlineTimer deadlines_{context_.get_executor(), pool_};
  Shared shared_;
  std::list<Entrance> entrances_;
  std::thread thread_;
};

HttpServer::HttpServer(const HttpLimits& limits) : loop_(std::make_unique<Loop>(limits)) {}

HttpServer::~HttpServer() {
  stop();
}

void HttpServer::start(const std::vector<Listener>& listeners, HttpService& service) {
  loop_->start(listeners, service);
}

void HttpServer::post(std::function<void()> task) {
  loop_->post(std::move(task));
}

void HttpServer::stop() {
  loop_->stop();
}

}  // namespace pmu
