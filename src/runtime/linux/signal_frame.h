// The frames in which the program's signal handlers run, laid out as the kernel's.
#pragma once

#include "runtime/support/gates.h"
#include "runtime/threads/thread.h"

namespace perfslice::runtime {

// Saves the thread's state and sets it up to run the handler. False if the frame cannot be written.
bool enter_handler(Thread& thread, const Signal& signal, const SignalAction& action);

// rt_sigreturn. False if the frame is bad.
bool leave_handler(Thread& thread);

// Gives the CPU and the kernel the program's state, by a real rt_sigreturn.
[[noreturn]] void resume_natively(Thread& thread);

// Sleeps for ever under a signal frame, through which a debugger finds the program's state.
[[noreturn]] void sleep_under_frame(Thread& thread);

SyscallResult change_alternate_stack(Thread& thread, const Syscall& sigaltstack);
// Asks for AMX. As natively, it fails if a thread's signal stack is too small for the larger
// frames.
SyscallResult request_vector_component(Thread& thread, const Syscall& arch_prctl);

bool on_alternate_stack(const Thread& thread, uint64_t sp);

// Takes the flags that a program may set from `flags`.
void set_program_flags(Context& context, uint64_t flags);

}  // namespace perfslice::runtime
