// Functions as events and as regions. The thread must be paused.
#pragma once

#include "runtime/threads/thread.h"

namespace perfslice::runtime {

// The thread has come to its rip from outside any function there. Returns whether one is probed.
bool arrive(Thread& thread);

// After a return or an indirect jump, which may have left a function by return, longjmp or throw.
void follow_stack(Thread& thread);
// The same after a sigreturn from that stack pointer. The handler may have put in another context.
void follow_sigreturn(Thread& thread, uint64_t from);

}  // namespace perfslice::runtime
