#pragma once

#include <sys/types.h>

#include "os/descriptor.h"

namespace perfslice {

// Makes a failed write an error rather than a death, and our children waitable. Call it first
// in `main`: it remembers the dispositions and the mask that we were started with.
void take_over_signals();

// Brings those back, in a child that is about to exec.
void restore_original_signals();

// While it lives, a signal that asks a program to end or to act (HUP, INT, QUIT, TERM, USR1, USR2)
// leaves us running and reaches `target` once, whether it was sent to us alone or, as Ctrl-C is,
// to the whole process group. There is one relay at a time.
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

// How many of HUP, INT, QUIT and TERM have come since the first relay began. The first never ends
// us, so that totals are printed; a later one does, if no relay lives.
int end_requests();

// Adds one to that for as long as a timeout has expired. Any thread may call it.
void set_timed_out(bool expired);

}  // namespace perfslice
