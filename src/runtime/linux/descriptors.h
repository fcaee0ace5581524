// The runtime keeps three descriptors open, so that it can follow execve whatever the program has
// done to its directory, user and environment. To the program they are not there.
#pragma once

#include <cstdint>

#include "runtime/support/gates.h"
#include "runtime/threads/thread.h"

namespace perfslice::runtime {

// Higher numbers would enlarge the kernel's table of descriptors, which every fork copies.
inline constexpr uint64_t kFirstHiddenNumber = 1024;

// Moves a descriptor to where the program is unlikely to want one, and marks it close-on-exec.
// The process must have one thread, and its limits must be lifted.
int hide_descriptor(int fd);

// Moves a hidden descriptor to the first free number from `lowest` up. Hold the runtime lock.
bool move_hidden(Process& process, int& hidden, uint64_t lowest);

bool is_hidden(const Process& process, uint64_t fd);

SyscallResult duplicate_onto(Thread& thread, const Syscall& dup2);
SyscallResult close_descriptors(Thread& thread, const Syscall& close_range);
// getdents64, without our entries if the directory lists a translated process's descriptors.
SyscallResult list_directory(Thread& thread, const Syscall& getdents);

}  // namespace perfslice::runtime
