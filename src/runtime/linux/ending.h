// The ways in which a thread or a process ends, each with exact counts left for the tool.
#pragma once

#include <string_view>

#include "runtime/engine/thread.h"
#include "runtime/support/gates.h"
#include "runtime/support/text.h"

namespace perfslice::runtime {

inline constexpr int kStatusFailure = 125;

// exit and exit_group. It returns only if a signal must be delivered first.
SyscallResult exit_thread_or_process(Thread& thread, const Syscall& call);

// The default action of a fatal signal.
[[noreturn]] void die_of(Thread& thread, const siginfo_t& info);
[[noreturn]] void die_of(Thread& thread, int signal);

// What seccomp's strict mode does: the process dies of SIGKILL only if this is its last thread.
[[noreturn]] void kill_thread(Thread& thread);

// Ends the process with status 125, and tells the user that it did `what`.
[[noreturn]] void give_up(Thread& thread, std::string_view what);

// For a fault in the runtime itself, after which nothing can be relied on.
[[noreturn]] void crash(int signal, uint64_t pc);

Message name_of_process();

// A line for the summary, which starts by naming the calling process.
template <typename... Parts>
Message about_process(const Parts&... parts) {
  return Message(name_of_process().view(), parts...);
}

}  // namespace perfslice::runtime
