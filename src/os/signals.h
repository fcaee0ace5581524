#pragma once

#include <sys/types.h>

#include <csignal>

#include "os/descriptor.h"

namespace perfslice {

// Ignores SIGPIPE and SIGXFSZ, so that a failed write is an error, and resets SIGCHLD, so that
// children can be waited for. Call it first in `main`: it saves our original dispositions and mask.
void take_over_signals();

// Restores the saved dispositions and mask, in a child that is about to exec.
void restore_original_signals();

// Start a thread while one of these exists, so that it takes none of the signals that the engines
// wait for.
class AllSignalsBlocked {
 public:
  AllSignalsBlocked();
  AllSignalsBlocked(const AllSignalsBlocked&) = delete;
  AllSignalsBlocked& operator=(const AllSignalsBlocked&) = delete;
  ~AllSignalsBlocked() { pthread_sigmask(SIG_SETMASK, &former_, nullptr); }

 private:
  sigset_t former_ = {};
};

// While a relay exists, HUP, INT, QUIT, TERM, USR1 and USR2 leave us running and reach `target`
// exactly once, whether they were sent to us alone or, like Ctrl-C, to the whole process group.
// Only one relay may exist at a time.
class SignalRelay {
 public:
  explicit SignalRelay(pid_t target);
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  ~SignalRelay();

 private:
  Descriptor channel_;
  pid_t witness_ = -1;
};

// For a run without a command: from now on, INT and TERM are requests to end even if they were
// ignored, as they are in a shell's background job.
void catch_end_requests();

// How many of HUP, INT, QUIT and TERM have arrived since the first relay began. The first signal
// never kills us, so that totals are printed; a later one does, unless a relay exists.
int end_requests();

// While set, end_requests() is higher by one. Any thread may call this.
void set_timed_out(bool expired);

}  // namespace perfslice
