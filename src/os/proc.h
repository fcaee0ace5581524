#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "core/code.h"

namespace perfslice {

// These read /proc, and return nullopt once the thread has been reaped.
std::optional<std::string> thread_name(pid_t tid);
std::optional<pid_t> process_of(pid_t tid);
std::optional<pid_t> parent_of(pid_t tid);
bool is_alive(pid_t tid);    // False for a zombie.
bool is_stopped(pid_t tid);  // In a job-control stop.

// Whether its effective user or group is not its real one, as after the exec of a setuid program.
bool has_borrowed_ids(pid_t tid);

// `pid` and all its current descendants, parents first.
std::vector<pid_t> family_of(pid_t pid);
std::vector<pid_t> threads_of(pid_t pid);
// The executable mappings of the process `pid`, as its thread `tid` sees them.
std::vector<CodeMapping> code_of(pid_t pid, pid_t tid);

// The number in /proc/sys/kernel/NAME.
std::optional<int> kernel_setting(const std::string& name);
bool is_kernel_at_least(int major, int minor);
std::string host_name();

}  // namespace perfslice
