#include "os/interrupted_wait.h"

#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "os/clock.h"
#include "os/descriptor.h"
#include "os/proc.h"
#include "os/tracee.h"

namespace perfslice {

bool InterruptedWait::take_expiry() {
  return timed_ && monotonic_ns() >= timed_->deadline_ns &&
         !std::exchange(timed_->expiry_taken, true);
}

#ifdef __x86_64__

namespace {

// ERESTARTNOHAND, the kernel's internal error for a call that restarts unless a handler runs.
constexpr int64_t kRestartUnlessHandled = -514;

struct Wait {
  std::optional<uint64_t> timeout_ns;
  int64_t result = 0;
};

// Returns nullopt for a timeout of centuries, which could overflow.
std::optional<uint64_t> timeout_of(uint64_t seconds, uint64_t nanoseconds) {
  if (seconds >> 32 != 0) return std::nullopt;
  return seconds * 1'000'000'000 + nanoseconds;
}

std::optional<uint64_t> timespec_at(pid_t tid, uint64_t address) {
  const auto seconds = tracee::read_word(tid, address);
  const auto nanoseconds = tracee::read_word(tid, address + sizeof(uint64_t));
  return seconds && nanoseconds ? timeout_of(*seconds, *nanoseconds) : std::nullopt;
}

std::optional<uint64_t> socket_timeout(pid_t tid, uint64_t fd, int option) {
  const Descriptor process(
      static_cast<int>(syscall(SYS_pidfd_open, process_of(tid).value_or(tid), 0)));
  const Descriptor copy(static_cast<int>(syscall(SYS_pidfd_getfd, process.get(), fd, 0)));
  timeval time{};
  socklen_t size = sizeof time;
  getsockopt(copy.get(), SOL_SOCKET, option, &time, &size);
  if (time.tv_sec == 0 && time.tv_usec == 0) return std::nullopt;
  return timeout_of(time.tv_sec, time.tv_usec * 1000);
}

std::optional<uint64_t> ring_timeout(pid_t tid, const user_regs_struct& state) {
  // IORING_ENTER_EXT_ARG, without ABS_TIMER and EXT_ARG_REG; and io_uring_getevents_arg::ts.
  constexpr uint64_t kTimeoutFlags = 0x68;
  constexpr uint64_t kRelativeTimeout = 0x08;
  constexpr uint64_t kTimespecOffset = 16;
  if ((state.r10 & kTimeoutFlags) != kRelativeTimeout) return std::nullopt;
  return timespec_at(tid, tracee::read_word(tid, state.r8 + kTimespecOffset).value_or(0));
}

// Returns nullopt unless the system call is known to have had no effect when it fails with EINTR.
std::optional<Wait> wait_of(pid_t tid, const user_regs_struct& state) {
  switch (state.orig_rax) {
    case SYS_epoll_wait:
    case SYS_epoll_pwait: {
      const int64_t timeout_ms = static_cast<int32_t>(state.r10);
      return timeout_ms < 0 ? Wait{} : Wait{timeout_ms * 1'000'000};
    }
    case SYS_epoll_pwait2:
      return Wait{timespec_at(tid, state.r10)};
    case SYS_io_getevents:
      return Wait{timespec_at(tid, state.r8)};
    case SYS_io_uring_enter:
      return Wait{ring_timeout(tid, state), -ETIME};
    case SYS_rt_sigtimedwait:
      return Wait{timespec_at(tid, state.rdx), -EAGAIN};
    case SYS_semop:
      return Wait{};
    case SYS_semtimedop:
      return Wait{timespec_at(tid, state.r10), -EAGAIN};
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_accept:
    case SYS_accept4:
      return Wait{socket_timeout(tid, state.rdi, SO_RCVTIMEO), -EAGAIN};
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
      return Wait{socket_timeout(tid, state.rdi, SO_SNDTIMEO), -EAGAIN};
    case SYS_connect:
      return Wait{socket_timeout(tid, state.rdi, SO_SNDTIMEO), -EINPROGRESS};
    default:
      return std::nullopt;
  }
}

}  // namespace

void InterruptedWait::hide_interruption(pid_t tid) {
  auto state = tracee::registers(tid);
  if (!state || !tracee::is_64_bit(*state) || static_cast<int64_t>(state->rax) != -EINTR) return;
  if (!timed_) {
    const std::optional<Wait> wait = wait_of(tid, *state);
    if (!wait) return;
    if (wait->timeout_ns) {
      timed_ = {state->orig_rax, state->rip, monotonic_ns() + *wait->timeout_ns, wait->result};
    }
  }
  const bool expired = timed_ && monotonic_ns() >= timed_->deadline_ns;
  state->rax = static_cast<uint64_t>(expired ? timed_->result : kRestartUnlessHandled);
  if (expired) timed_.reset();
  tracee::set_registers(tid, *state);
}

void InterruptedWait::forget_if_over(pid_t tid) {
  if (!timed_) return;
  const auto state = tracee::registers(tid);
  const auto result = static_cast<int64_t>(state ? state->rax : 0);
  // At a system call's entry, rax holds -ENOSYS.
  const bool unfinished = result == -EINTR || result == kRestartUnlessHandled || result == -ENOSYS;
  if (!unfinished || state->orig_rax != timed_->call || state->rip != timed_->address) {
    timed_.reset();
  }
}

#else

void InterruptedWait::hide_interruption(pid_t /*tid*/) {}
void InterruptedWait::forget_if_over(pid_t /*tid*/) {}

#endif

}  // namespace perfslice
