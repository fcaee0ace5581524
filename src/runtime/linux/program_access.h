// System calls and writes to memory that the runtime makes on the program's behalf.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/support/gates.h"
#include "runtime/threads/thread.h"
#include "runtime/translator/code_memory.h"

namespace perfslice::runtime {

// Passes the call to the kernel, unless a signal is waiting.
inline SyscallResult forward(Thread& thread, const Syscall& call) {
  return perfslice_program_syscall(&call, &thread.context.pending_signals);
}

// Lifts our write protection from any code in this memory. The runtime lock must not be held.
void prepare_for_write(uint64_t address, uint64_t size, CodeMemory::WrittenBy written_by);

bool write_guest(uint64_t address, const void* buffer, size_t size);
template <typename T>
bool write_guest(uint64_t address, const T& value) {
  return write_guest(address, &value, sizeof value);
}

// The translator write-protects hot pages of writable code. The kernel takes no fault there that we
// could catch: it fails with EFAULT. So this lifts the protection wherever `call` may write, now or
// later, and then has `execute` make the call.
SyscallResult allow_kernel_writes(Thread& thread, Syscall& call,
                                  SyscallResult (*execute)(Thread&, Syscall&));

}  // namespace perfslice::runtime
