#include "process/held_command.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>

#include "process/capabilities.h"
#include "process/signals.h"

namespace pmu {
namespace {

constexpr int kNotExecutable = 126;
constexpr int kNotFound = 127;
constexpr int kKilledBySignal = 128;

[[noreturn]] void fail() {
  throw std::system_error(errno, std::generic_category(), "cannot start the command");
}

[[noreturn]] void exec_when_told(int channel, std::vector<std::string> arguments) {
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);

  char go = 0;
  if (TEMP_FAILURE_RETRY(recv(channel, &go, 1, 0)) != 1) _exit(kNotExecutable);
  execvp(pointers.front(), pointers.data());
  const int error = errno;
  send(channel, &error, sizeof error, MSG_NOSIGNAL);
  _exit(error == ENOENT ? kNotFound : kNotExecutable);
}

}  // namespace

HeldCommand::HeldCommand(const std::vector<std::string>& arguments) {
  withhold_capabilities_from_programs();
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail();
  channel_ = Descriptor(ends[0]);
  const Descriptor childs_end(ends[1]);
  pid_ = fork();
  if (pid_ < 0) fail();
  if (pid_ == 0) {
    channel_ = Descriptor();
    exec_when_told(childs_end.get(), arguments);
  }
  // If our own parent ignored it, the kernel would throw the exit status away.
  std::signal(SIGCHLD, SIG_DFL);
}

HeldCommand::~HeldCommand() {
  if (exit_status_) return;
  channel_ = Descriptor();
  waitpid(pid_, nullptr, 0);
}

void HeldCommand::run() {
  if (exit_status_) return;
  SignalQueue signals({SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP});
  send(channel_.get(), "!", 1, MSG_NOSIGNAL);
  // A successful exec closes the channel without a word.
  TEMP_FAILURE_RETRY(recv(channel_.get(), &exec_error_, sizeof exec_error_, MSG_WAITALL));

  int status = 0;
  while (waitpid(pid_, &status, WNOHANG) == 0) {
    const std::optional<Signal> signal = signals.take(std::nullopt);
    if (!signal || signal->number == SIGCHLD) continue;
    // A hang-up goes to the session's leader alone, which we may be.
    if (!signal->from_terminal || signal->number == SIGHUP) kill(pid_, signal->number);
  }
  exit_status_ = WIFSIGNALED(status) ? kKilledBySignal + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace pmu
