#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>

namespace perfslice {

// A traced thread is woken even by signals that it ignores, and some system calls, such as
// epoll_wait, then fail with EINTR. This class makes such a call restart unless a handler runs. A
// restart resets the call's timeout, so the class also ends the call one timeout after its first
// interruption. x86-64 only.
class InterruptedWait {
 public:
  // Call at a signal-delivery stop or a PTRACE_INTERRUPT stop.
  void hide_interruption(pid_t tid);
  // Call at every stop, before hide_interruption.
  void forget_if_over(pid_t tid);

  // While true, the thread must stop at each system call, so that we see the timed call end.
  bool is_timed() const { return timed_.has_value(); }
  // Whether the deadline has passed, so that the thread should be interrupted. True only once.
  bool take_expiry();

 private:
  struct Timed {
    uint64_t call = 0;
    uint64_t address = 0;
    uint64_t deadline_ns = 0;
    int64_t result = 0;  // What the call returns when it times out.
    bool expiry_taken = false;
  };

  std::optional<Timed> timed_;
};

}  // namespace perfslice
