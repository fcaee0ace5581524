// Restartable sequences. The program's area is really registered, so the kernel keeps its CPU
// number; translator/copying.cc makes the critical sections abort.
#pragma once

#include <cstdint>

#include "runtime/support/gates.h"
#include "runtime/threads/thread.h"

namespace perfslice::runtime {

SyscallResult register_rseq(Thread& thread, const Syscall& rseq);

// The descriptor that the program has armed, if the translator has not recognised it; else 0.
uint64_t unrecognised_critical_section(const Thread& thread);
void learn_critical_section(uint64_t descriptor);

// Makes a critical section that is under way abort. The kernel may not notice preemption during a
// system call of ours, and must not be left pointing into code that may be flushed.
void disarm_critical_section(const Thread& thread);

// If the thread is in a section, moves it to the abort handler.
void abort_critical_section(Thread& thread);

}  // namespace perfslice::runtime
