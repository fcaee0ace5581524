#pragma once

#include <sys/prctl.h>

#include "runtime/support/system.h"

namespace perfslice::runtime {

// What the kernel takes the process to be, and shows in /proc.

// PR_SET_MM_MAP, with the program's heap, stack, arguments and auxiliary vector. A kernel without
// checkpoint support refuses.
void set_memory_map(const prctl_mm_map& map);

// For a process that detaches: makes /proc/self/exe the program's file. The kernel allows that only
// with privileges, which a child in a new user namespace has. No other thread may be busy.
bool set_exe_link(int program_fd, bool may_clone);

// Where that fails, the link still leads to the runtime. So the program's descriptor is left open,
// and a runtime that is started through the link finds it, or returns -1.
void leave_program_open(int program_fd);
int find_open_program();

// Names the thread as the kernel would have, for an exec of `path`. `program_fd` may be -1.
void take_name(const char* path, int program_fd);

}  // namespace perfslice::runtime
