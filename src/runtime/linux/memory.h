// System calls that change the address space.
#pragma once

#include "runtime/support/gates.h"
#include "runtime/threads/thread.h"

namespace perfslice::runtime {

SyscallResult map_memory(Thread& thread, Syscall mmap);
SyscallResult unmap_memory(Thread& thread, Syscall munmap);
SyscallResult protect_memory(Thread& thread, Syscall mprotect);
SyscallResult seal_memory(Thread& thread, Syscall mseal);
SyscallResult set_personality(Thread& thread, const Syscall& personality);
SyscallResult move_break(Thread& thread, const Syscall& brk);
SyscallResult remap_memory(Thread& thread, const Syscall& mremap);
SyscallResult advise_on_memory(Thread& thread, Syscall madvise);
SyscallResult advise_on_process(Thread& thread, const Syscall& process_madvise);
SyscallResult attach_segment(Thread& thread, const Syscall& shmat);
SyscallResult detach_segment(Thread& thread, const Syscall& shmdt);

// For a call whose first two arguments are a range of memory: has `execute` make it for the parts
// that are not the runtime's. A program that finds ours in /proc/self/maps may try anything on it.
SyscallResult spare_own_memory(Thread& thread, Syscall call,
                               SyscallResult (*execute)(Thread&, Syscall));

// For a jump to memory that is not known to be code: a driver, or a system call newer than this
// runtime, may have mapped it. Returns true if /proc says that it is code. It is then verified each
// time it runs.
bool adopt_unknown_code(uint64_t address);

// After a write to code that no protection can catch, as through /proc/self/mem.
void forget_all_code();

// mlockall and munlockall, for the program's memory alone. Locking the runtime's would populate it,
// and would count against RLIMIT_MEMLOCK.
SyscallResult lock_all_memory(Thread& thread, const Syscall& call);

}  // namespace perfslice::runtime
