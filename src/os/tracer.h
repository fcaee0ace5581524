#pragma once

#include <poll.h>
#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "core/error.h"
#include "core/source.h"
#include "os/child.h"
#include "os/descriptor.h"
#include "os/interrupted_wait.h"
#include "os/quiet_step.h"

namespace perfslice {

// After any event but kEnded the thread is stopped, and waits for resume() or step().
struct TraceEvent {
  enum class Kind : uint8_t {
    kBorn,        // A new thread or process, before its first instruction.
    kExec,        // Inside a successful execve. The thread may have taken over its leader's tid.
    kCloning,     // Inside clone, fork or vfork.
    kSignal,      // About to receive `signal`.
    kPaused,      // After interrupt() or a job-control stop, or for an InterruptedWait.
    kOverflow,    // An event that was passed to stop_on_overflow() overflowed.
    kStepped,     // advance() completed a single step.
    kSystemCall,  // At a system call's entry or exit, after advance() or run_to_call().
    kExiting,
    kEnded,
  };

  Kind kind = Kind::kPaused;
  pid_t tid = 0;
  int signal = 0;
  pid_t former_tid = 0;  // For kExec: the tid before the exec.
  pid_t child_tid = 0;   // For kCloning. The child's kBorn comes later.
};

class PtraceDenied : public Error {
 public:
  using Error::Error;
};

// Follows threads and their children with ptrace, and keeps job control working.
class Tracer {
 public:
  // Attaches to a child that has not been released. Throws PtraceDenied.
  Tracer(Child& child, bool follow_children);
  // Attaches to running processes or threads, without stopping them. Throws PtraceDenied. A tracer
  // reaps all our children, so it must be given any uncounted child as `bystander`.
  Tracer(const Target& target, bool follow_children, Child* bystander);
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer();

  // Releases the child and throws as Child::exec does. The child's kExec is the first event.
  void start();

  // Returns all pending events, without waiting. Handle all of them before the next call, so that a
  // busy thread cannot starve the others.
  std::span<const TraceEvent> collect();
  // Waits until there may be more events, or one of `others` is ready.
  void wait(std::vector<pollfd>& others, uint64_t timeout_ns);

  void resume(pid_t tid, int signal = 0);
  void step(pid_t tid, int signal = 0);
  // Runs at most one instruction, in a way that the program cannot notice; see QuietStep.
  void advance(pid_t tid, int signal = 0);
  // Runs until the next kSystemCall.
  void run_to_call(pid_t tid, int signal = 0) { restart(tid, signal, PTRACE_SYSCALL); }
  // Detaches from a stopped thread, which gives no further event.
  void let_go(pid_t tid);
  // Causes a kPaused, unless another stop comes first.
  static void interrupt(pid_t tid);

  // Readable when wait() would return.
  int fd() const { return child_signals_.get(); }

  std::vector<pid_t> threads() const;
  Thread describe(pid_t tid) const;
  bool command_ended() const { return exit_.has_value(); }
  // The processes that are followed, and have not begun to exit.
  std::set<pid_t> running() const;
  bool follows_any() const { return !tasks_.empty(); }

  // Kills every process that is followed, and returns when they have ended, with no more events.
  void kill_all();
  // Makes finish() leave the command stopped, exactly at its first thread's current ptrace stop.
  void leave_stopped() { leaves_stopped_ = true; }

  // Detaches from all threads, so that any that outlive the command run on.
  Outcome finish();

 private:
  struct Task {
    pid_t pid = 0;          // 0 until its kBorn.
    bool expected = false;  // Its parent's clone event has been seen.
    bool exiting = false;
    bool stepped = false;
    bool holds_trap_flag = false;  // Set by step(); the kernel may fail to clear the flag.
    QuietStep quiet_step;
    InterruptedWait wait;
    bool hides_calls = false;        // It stops at system calls only because `wait` needs it to.
    std::optional<int> stop_signal;  // Set while in a ptrace stop: the signal to deliver, or 0.
  };

  void watch_children();
  bool seize(pid_t tid, long options);
  void attach(const Target& target);
  void reap();
  void end_expired_waits();
  void on_signal(pid_t tid, Task& task, int signal, bool advancing);
  void on_stop(pid_t tid, int wait_status);
  void on_birth(pid_t tid);
  void expect_birth(pid_t tid);
  void release_orphans();
  void restart(pid_t tid, int signal, __ptrace_request request);
  void detach_all();
  bool detach(pid_t tid, Task& task);
  void await_group_stop() const;

  Child* const child_;  // May be null.
  const bool follow_children_;
  std::vector<pid_t> roots_;  // Processes whose threads are followed even without follow_children_.
  Descriptor child_signals_;
  std::map<pid_t, Task> tasks_;
  std::map<pid_t, uint64_t> early_births_;  // Children awaiting a clone event, and since when.
  std::vector<TraceEvent> events_;
  std::vector<TraceEvent> collected_;
  std::optional<Exit> exit_;
  const bool attached_ = false;
  bool started_ = false;
  bool has_timed_waits_ = false;
  bool detaching_ = false;
  bool leaves_stopped_ = false;
};

}  // namespace perfslice
