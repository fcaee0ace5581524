#pragma once

#include "runtime/threads/thread.h"

namespace perfslice::runtime {

// The calls of the function of --region. A call belongs to the stack that it is on: when the thread
// switches to another, as a coroutine does, the call is suspended until some thread comes back.
// longjmp and throw look just the same, but never come back. The thread must be paused.

// The thread is at the function's first instruction.
void enter_region_call(Thread& thread);

// After a return, an indirect jump or a sigreturn.
void follow_region_call(Thread& thread);

// At any visit to the runtime. A signal handler may jump back to here from a stack of its own.
void note_stack_depth(Thread& thread);

}  // namespace perfslice::runtime
