#include "daemon/metrics_server.h"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <thread>

namespace tileyard {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using Tcp = asio::ip::tcp;

constexpr std::chrono::seconds kTimeToAsk{5};
// Each of these takes one connection at a time; further ones wait in the kernel's backlog.
constexpr int kConnections = 16;

class BeastServer final : public MetricsServer {
 public:
  BeastServer(const Endpoint& endpoint, const Tokens& tokens, const std::optional<TlsIdentity>& tls,
              std::function<std::string()> render)
      : tokens_(tokens),
        render_(std::move(render)),
        acceptor_(context_,
                  *Tcp::resolver(context_).resolve(endpoint.host, std::to_string(endpoint.port)).begin()),
        port_(acceptor_.local_endpoint().port()) {
    if (tls) {
      tls_ = std::make_unique<asio::ssl::context>(asio::ssl::context::tls_server);
      tls_->use_certificate_chain(asio::buffer(tls->certificate));
      tls_->use_private_key(asio::buffer(tls->key), asio::ssl::context::pem);
    }
    for (int k = 0; k < kConnections; ++k) asio::co_spawn(context_, accept(), asio::detached);
    thread_ = std::jthread([this] { context_.run(); });
  }
  ~BeastServer() override { context_.stop(); }

  int port() const override { return port_; }

 private:
  asio::awaitable<void> accept() {
    for (;;) {
      bool failed = false;
      try {
        co_await converse(boost::beast::tcp_stream(co_await acceptor_.async_accept(asio::use_awaitable)));
      } catch (const boost::system::system_error&) {
        failed = true;
      }
      if (!failed) continue;
      // The error may be a lack of descriptors, which must not make this spin.
      asio::steady_timer pause(context_, std::chrono::milliseconds(50));
      co_await pause.async_wait(asio::use_awaitable);
    }
  }

  asio::awaitable<void> converse(boost::beast::tcp_stream stream) {
    stream.expires_after(kTimeToAsk);
    if (!tls_) co_return co_await answer(stream);
    asio::ssl::stream<boost::beast::tcp_stream&> secure(stream, *tls_);
    co_await secure.async_handshake(asio::ssl::stream_base::server, asio::use_awaitable);
    co_await answer(secure);
    co_await secure.async_shutdown(asio::use_awaitable);
  }

  template <class Stream>
  asio::awaitable<void> answer(Stream& stream) {
    boost::beast::flat_buffer buffer;
    http::request<http::empty_body> request;
    co_await http::async_read(stream, buffer, request, asio::use_awaitable);
    http::response<http::string_body> response = respond(request);
    response.keep_alive(false);
    response.prepare_payload();
    co_await http::async_write(stream, response, asio::use_awaitable);
  }

  http::response<http::string_body> respond(const http::request<http::empty_body>& request) const {
    const auto make = [&](http::status status, std::string text) {
      http::response<http::string_body> response(status, request.version(), std::move(text));
      response.set(http::field::content_type, "text/plain; version=0.0.4; charset=utf-8");
      if (status == http::status::unauthorized) response.set(http::field::www_authenticate, "Bearer");
      return response;
    };
    if (tokens_.role_of(request[http::field::authorization]) == Role::stranger) {
      return make(http::status::unauthorized,
                  "Send 'Authorization: Bearer TOKEN' with the read-only token.\n");
    }
    const std::string_view target = request.target();
    if (request.method() != http::verb::get || target.substr(0, target.find('?')) != "/metrics") {
      return make(http::status::not_found, "There is only GET /metrics.\n");
    }
    return make(http::status::ok, render_());
  }

  const Tokens& tokens_;
  std::function<std::string()> render_;
  std::unique_ptr<asio::ssl::context> tls_;
  asio::io_context context_;
  Tcp::acceptor acceptor_;
  int port_;
  std::jthread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<MetricsServer>> MetricsServer::start(const Endpoint& endpoint,
                                                                    const Tokens& tokens,
                                                                    const std::optional<TlsIdentity>& tls,
                                                                    std::function<std::string()> render) {
  try {
    return std::make_unique<BeastServer>(endpoint, tokens, tls, std::move(render));
  } catch (const boost::system::system_error& error) {
    return absl::UnavailableError("cannot serve metrics on " + endpoint.text() + ": " +
                                  error.code().message());
  }
}

}  // namespace tileyard
