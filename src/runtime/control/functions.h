// Functions as events (`call:`) and as regions (--region). The thread's meter must be paused.
//
// A call of a region's function belongs to the stack that it is on. When the thread switches to
// another, as a coroutine does, the call is suspended until some thread comes back to that stack.
// longjmp and throw look just the same, but never come back.
#pragma once

#include "runtime/threads/thread.h"

namespace perfslice::runtime {

// The thread has come to its rip from outside any function there. Returns whether one is probed.
bool arrive(Thread& thread);

// After a return or an indirect jump, which may have left a function by return, longjmp or throw.
void follow_stack(Thread& thread);
// The same after a sigreturn from that stack pointer. The handler may have put in another context.
void follow_sigreturn(Thread& thread, uint64_t from);

// At any exit. A signal handler may jump back to here from a stack of its own.
void note_stack_depth(Thread& thread);

}  // namespace perfslice::runtime
