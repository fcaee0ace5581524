#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>

namespace perfslice {

// Tracing wakes a thread for signals that it ignores, and some system calls, such as epoll_wait,
// then fail with EINTR. This has such a call restart unless a handler runs. A restart begins the
// timeout anew, so it also ends the call one timeout after its first interruption. x86-64 only.
class InterruptedWait {
 public:
  // At a stop for a signal or a pause.
  void hide_interruption(pid_t tid);
  // At every stop, before that.
  void forget_if_over(pid_t tid);

  // While it is, the thread must stop at each system call, so that the end of this one is seen.
  bool is_timed() const { return timed_.has_value(); }
  // Whether the thread should now be interrupted, to time out. It is true only once.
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
