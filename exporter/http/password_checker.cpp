#include "http/password_checker.h"

#include <openssl/sha.h>

#include <algorithm>
#include <map>
#include <stdexcept>
#include <thread>
#include <utility>

namespace pmu {
namespace {

constexpr size_t kMostRememberedVerdicts = 1024;

// A verdict that got lost would hold up all later checks.
void post_until_taken(const PasswordChecker::Post& post, const std::function<void()>& task) {
  while (true) {
    try {
      return post(task);
    } catch (const std::bad_alloc&) {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
  }
}

}  // namespace

void PasswordChecker::check(const Credentials& credentials, const Users& users, const std::string& peer,
                            Done done) {
  // An unknown user is checked against another's hash, so that the time taken does not tell who exists.
  const auto user = users.find(credentials.user);
  const bool user_exists = user != users.end();
  const std::string& hash = (user_exists ? user : users.begin())->second;

  // With the hash in it, a verdict ends when the web config changes the password or removes the user.
  const std::string question =
      (user_exists ? "+" : "-") + hash + credentials.user + ":" + credentials.password;
  Digest digest{};
  if (SHA256(reinterpret_cast<const unsigned char*>(question.data()), question.size(), digest.data()) ==
      nullptr) {
    throw std::runtime_error("OpenSSL has no SHA-256");
  }
  if (accepted_.contains(digest)) return done(Verdict::accepted);
  if (refused_.contains(digest)) return done(Verdict::refused);

  if (running_ && running_->digest == digest) return running_->waiting.push_back(std::move(done));
  if (const auto same = std::ranges::find(pending_, digest, &Check::digest); same != pending_.end()) {
    same->waiting.push_back(std::move(done));
  } else {
    pending_.push_back({digest, credentials.password, hash, user_exists, peer, {std::move(done)}});
  }
  if (pending_.size() > kMostPendingPasswords) {
    order_fairly();
    turn_away_last();
  }
  start_next();
}

void PasswordChecker::turn_away_last() {
  const std::vector<Done> turned_away = std::move(pending_.back().waiting);
  pending_.pop_back();
  for (const Done& waiter : turned_away) waiter(Verdict::busy);
}

// Puts the checks of the address that has the fewest first, and otherwise keeps their order.
void PasswordChecker::order_fairly() {
  std::map<std::string, size_t> counts;
  for (const Check& check : pending_) ++counts[check.peer];
  pending_.sort(
      [&counts](const Check& left, const Check& right) { return counts[left.peer] < counts[right.peer]; });
}

void PasswordChecker::start_next() {
  if (running_ || pending_.empty()) return;
  order_fairly();
  try {
    // A thread costs little beside a check, and none is left over to sit idle.
    std::thread([this, post = post_, password = pending_.front().password, hash = pending_.front().hash] {
      post_until_taken(post, [this, matches = password_matches(password, hash)] { finish(matches); });
    }).detach();
  } catch (const std::exception&) {
    // There is no room for a thread.
    while (!pending_.empty()) turn_away_last();
    return;
  }
  running_ = std::move(pending_.front());
  pending_.pop_front();
}

void PasswordChecker::finish(bool matches) {
  const Check check = std::exchange(running_, std::nullopt).value();
  const bool accepted = matches && check.user_exists;
  std::set<Digest>& verdicts = accepted ? accepted_ : refused_;
  if (verdicts.size() >= kMostRememberedVerdicts) verdicts.clear();
  verdicts.insert(check.digest);
  for (const Done& done : check.waiting) done(accepted ? Verdict::accepted : Verdict::refused);
  start_next();
}

}  // namespace pmu
