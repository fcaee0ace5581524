// System calls that change the address space, or write to memory that may hold code.
#pragma once

#include "runtime/engine/thread.h"
#include "runtime/support/gates.h"

namespace perfslice::runtime {

SyscallResult map_memory(Thread& thread, Syscall mmap);
SyscallResult unmap_memory(Thread& thread, const Syscall& munmap);
SyscallResult protect_memory(Thread& thread, Syscall mprotect);
SyscallResult set_personality(Thread& thread, const Syscall& personality);
SyscallResult move_break(Thread& thread, const Syscall& brk);
SyscallResult remap_memory(Thread& thread, const Syscall& mremap);
SyscallResult advise_on_memory(Thread& thread, const Syscall& madvise);
SyscallResult attach_segment(Thread& thread, const Syscall& shmat);
SyscallResult detach_segment(Thread& thread, const Syscall& shmdt);

// The kernel fails a call that writes to a page that we have write-protected, so this lifts the
// protection wherever the call may write.
void prepare_for_kernel_writes(const Syscall& call);

// After a write that no mapping shows, as through /proc/self/mem.
void forget_all_code();

}  // namespace perfslice::runtime
