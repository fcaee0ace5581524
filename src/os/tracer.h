#pragma once

#include <poll.h>
#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "core/source.h"
#include "os/child.h"
#include "os/descriptor.h"

namespace perfslice {

// After any event but kEnded the thread is stopped, and waits for resume() or step().
struct TraceEvent {
  enum class Kind : uint8_t {
    kBorn,     // A new thread or process, before its first instruction.
    kExec,     // Inside a successful execve. The thread may have taken over its leader's tid.
    kCloning,  // Inside clone, fork or vfork.
    kSignal,   // About to receive `signal`.
    kPaused,   // By interrupt(), or at the end of a job-control stop.
    kExiting,
    kEnded,
  };

  Kind kind = Kind::kPaused;
  pid_t tid = 0;
  int signal = 0;
  pid_t former_tid = 0;  // Of kExec.
};

// Follows the threads and children of a command with ptrace, and keeps job control working.
class Tracer {
 public:
  // Attaches to a child that has not been released. Throws Error if ptrace is denied.
  Tracer(Child& child, bool follow_children);
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer();

  // Releases the child and throws as Child::exec does. Its kExec is the first event.
  void start();

  // Everything that has happened, without waiting. Handling all of it before the next call is
  // what keeps a busy thread from starving the others.
  std::span<const TraceEvent> collect();
  // Waits until there may be more, or one of `others` is ready.
  void wait(std::vector<pollfd>& others, uint64_t timeout_ns);

  void resume(pid_t tid, int signal = 0);
  void step(pid_t tid, int signal = 0);
  // Brings about a kPaused, unless another stop comes first.
  static void interrupt(pid_t tid);

  Thread describe(pid_t tid) const;
  bool command_ended() const { return exit_.has_value(); }

  // Lets whatever outlives the command run on, and names it in the notices.
  Outcome finish();

 private:
  struct Task {
    pid_t pid = 0;  // 0 until it is born.
    bool exiting = false;
    bool stepped = false;
    std::optional<int> stop_signal;  // While it waits for us: what it is to receive, or 0.
  };

  void reap();
  void on_stop(pid_t tid, int wait_status);
  void on_birth(pid_t tid);
  void expect_birth(pid_t tid);
  void restart(pid_t tid, int signal, bool stepping);
  void detach_all();
  bool detach(pid_t tid, Task& task);

  Child& child_;
  const bool follow_children_;
  Descriptor child_signals_;
  std::map<pid_t, Task> tasks_;
  std::vector<TraceEvent> events_;
  std::vector<TraceEvent> collected_;
  std::optional<Exit> exit_;
  bool started_ = false;
  bool detaching_ = false;
};

}  // namespace perfslice
