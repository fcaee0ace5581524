// To the kernel, /proc/PID/exe of a translated process is the runtime. The program gets its own.
#pragma once

#include <cstdint>
#include <optional>

#include "runtime/support/gates.h"
#include "runtime/support/text.h"
#include "runtime/threads/thread.h"

namespace perfslice::runtime {

// If `path` is such a link, a path to the descriptor in which that process keeps its program.
std::optional<PathText> program_link(const Process& process, int directory, const char* path);

bool is_in_proc(uint64_t fd);

// Whether that process, or the calling thread's tracer, is one of the programs that we run.
bool is_translated(const Process& caller, int64_t pid);
bool traced_by_translated_process(const Process& process);

// Forwards a system call whose argument `index` is a path, and redirects /proc/PID/exe. If `index`
// is 1, argument 0 is the directory.
SyscallResult forward_with_path(Thread& thread, Syscall call, size_t index);

}  // namespace perfslice::runtime
