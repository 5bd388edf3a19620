#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <list>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "http/basic_auth.h"
#include "http/web_config.h"

namespace pmu {

// One for each connection, so that only clients who send a password and leave can fill the queue.
inline constexpr size_t kMostPendingPasswords = 128;

enum class Verdict : uint8_t { accepted, refused, busy };

// Checks passwords one at a time, away from the server's thread, and remembers the verdicts. So a scraper
// that has been let in once never waits, however many wrong passwords others send. A first check goes ahead
// of those from busier addresses. For the server's thread.
class PasswordChecker {
 public:
  using Post = std::function<void(std::function<void()>)>;
  using Done = std::function<void(Verdict)>;

  // `post` brings a task from another thread to the server's. A check takes seconds at a high cost and nobody
  // waits for it, so `post` may be called after this is destroyed, and must then drop the task.
  explicit PasswordChecker(Post post) : post_(std::move(post)) {}
  PasswordChecker(const PasswordChecker&) = delete;
  PasswordChecker& operator=(const PasswordChecker&) = delete;

  // `users` must not be empty. Calls `done` once, at once or later.
  void check(const Credentials& credentials, const Users& users, const std::string& peer, Done done);

 private:
  using Digest = std::array<unsigned char, 32>;

  struct Check {
    Digest digest;
    std::string password;
    std::string hash;
    bool user_exists = false;
    std::string peer;
    std::vector<Done> waiting;
  };

  void order_fairly();
  void start_next();
  void finish(bool matches);
  void turn_away_last();

  Post post_;
  std::list<Check> pending_;
  std::optional<Check> running_;
  // Apart, so that wrong passwords cannot push out the right ones.
  std::set<Digest> accepted_;
  std::set<Digest> refused_;
};

}  // namespace pmu
