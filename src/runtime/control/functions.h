// Functions as events (`call:`) and as regions (--region). The thread's meter must be paused.
//
// A call of a region's function belongs to the stack that it is on. When the thread switches to
// another, as a coroutine does, the call is suspended until some thread comes back to that stack.
// longjmp and throw look just the same, but never come back.
#pragma once

#include "runtime/threads/thread.h"

namespace perfslice::runtime {

// Call it when the thread has been called or has jumped to its rip. Returns whether a probed
// function starts there.
bool arrive(Thread& thread);

// After a return or an indirect jump, which may have left a function by return, longjmp or throw.
void follow_stack(Thread& thread);
// The same after a sigreturn with stack pointer `from`, as the handler may have switched contexts.
void follow_sigreturn(Thread& thread, uint64_t from);

// Call it at any exit. It notes how deep the call's stack goes, since a signal handler may jump
// back to here from a stack of its own.
void note_stack_depth(Thread& thread);

}  // namespace perfslice::runtime
