#include "os/signals.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>

#include "core/error.h"

namespace perfslice {
namespace {

constexpr std::array kRelayed = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
constexpr std::array kTakenOver = {SIGPIPE, SIGXFSZ, SIGCHLD};

// After exec a signal is either ignored or has its default action, so two sets are enough.
sigset_t original_mask;
sigset_t originally_ignored;

volatile sig_atomic_t witness_channel = -1;
volatile sig_atomic_t end_request_count = 0;
std::atomic<bool> timed_out = false;

void restore_disposition(int number) {
  std::signal(number, sigismember(&originally_ignored, number) == 1 ? SIG_IGN : SIG_DFL);
}

void tell_witness(int number) {
  const int saved_errno = errno;
  const bool ignored = sigismember(&originally_ignored, number) == 1;
  const bool asks_to_end = number != SIGUSR1 && number != SIGUSR2 && !ignored;
  if (asks_to_end) end_request_count = end_request_count + 1;
  if (witness_channel >= 0) {
    send(witness_channel, &number, sizeof number, MSG_DONTWAIT | MSG_NOSIGNAL);
  } else if (asks_to_end && end_request_count > 1) {
    restore_disposition(number);
    raise(number);
  }
  errno = saved_errno;
}

void handle_relayed() {
  struct sigaction action {};
  action.sa_handler = tell_witness;
  action.sa_flags = SA_RESTART;
  for (const int number : kRelayed) sigaction(number, &action, nullptr);
}

bool take_pending(int number) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, number);
  const timespec no_wait{};
  return sigtimedwait(&set, nullptr, &no_wait) == number;
}

// A signal does not say whether it was sent to one process or to its group, and many programs take
// a second signal as "stop at once". So a *witness* process in our group keeps the signals blocked:
// if one is pending there too, it was sent to the group, and the program already has it. The kernel
// signals a group's newest member first, so the witness gets the signal before we do.
[[noreturn]] void be_witness(int channel, pid_t target) {
  prctl(PR_SET_NAME, "signal-relay");
  dup2(channel, STDIN_FILENO);
  closefrom(STDIN_FILENO + 1);
  int number = 0;
  while (TEMP_FAILURE_RETRY(read(STDIN_FILENO, &number, sizeof number)) == sizeof number) {
    const bool sent_to_group = take_pending(number);
    if (!sent_to_group || getpgid(target) != getpgrp()) kill(target, number);
  }
  _exit(0);
}

}  // namespace

void take_over_signals() {
  sigprocmask(SIG_SETMASK, nullptr, &original_mask);
  const auto remember = [](int number) {
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    if (action.sa_handler == SIG_IGN) sigaddset(&originally_ignored, number);
  };
  for (const int number : kRelayed) remember(number);
  for (const int number : kTakenOver) {
    remember(number);
    std::signal(number, number == SIGCHLD ? SIG_DFL : SIG_IGN);
  }
}

void restore_original_signals() {
  for (const int number : kRelayed) restore_disposition(number);
  for (const int number : kTakenOver) restore_disposition(number);
  sigprocmask(SIG_SETMASK, &original_mask, nullptr);
}

AllSignalsBlocked::AllSignalsBlocked() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &former_);
}

SignalRelay::SignalRelay(pid_t target) {
  auto [ours, theirs] = make_channel();
  sigset_t relayed;
  sigemptyset(&relayed);
  for (const int number : kRelayed) sigaddset(&relayed, number);
  sigset_t mask;
  sigprocmask(SIG_BLOCK, &relayed, &mask);

  witness_ = fork();
  if (witness_ == 0) be_witness(theirs.get(), target);
  const int fork_errno = errno;
  if (witness_ > 0) {
    channel_ = std::move(ours);
    witness_channel = channel_.get();
    handle_relayed();
  }
  sigprocmask(SIG_SETMASK, &mask, nullptr);
  if (witness_ < 0) throw Error::from_errno("cannot fork", fork_errno, "raise `ulimit -u`");
}

SignalRelay::~SignalRelay() {
  witness_channel = -1;
  // The witness may be stopped, and would then never see the channel close.
  if (waitpid(witness_, nullptr, WNOHANG) == 0) {
    kill(witness_, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(witness_, nullptr, 0));
  }
}

void catch_end_requests() {
  sigdelset(&originally_ignored, SIGINT);
  sigdelset(&originally_ignored, SIGTERM);
  handle_relayed();
}

int end_requests() { return end_request_count + (timed_out ? 1 : 0); }

void set_timed_out(bool expired) { timed_out = expired; }

}  // namespace perfslice
