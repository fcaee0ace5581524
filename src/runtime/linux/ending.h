// The ways in which a thread or a process ends, each with exact counts left for the tool.
#pragma once

#include <string_view>

#include "runtime/engine/thread.h"
#include "runtime/support/gates.h"

namespace perfslice::runtime {

inline constexpr int kStatusFailure = 125;

// exit and exit_group. It returns only if a signal must be delivered first.
SyscallResult exit_thread_or_process(Thread& thread, const Syscall& call);

// The default action of a fatal signal.
[[noreturn]] void die_of(Thread& thread, int signal);

// What seccomp's strict mode does: the process dies of SIGKILL only if this is its last thread.
[[noreturn]] void kill_thread(Thread& thread);

// Ends the process with status 125, and tells the user that it did `what`.
[[noreturn]] void give_up(Thread& thread, std::string_view what);

// For a fault in the runtime itself, after which nothing can be relied on.
[[noreturn]] void crash(int signal, uint64_t pc);

// Adds a line about the calling process to the summary.
void notify_about_process(std::string_view what);

}  // namespace perfslice::runtime
