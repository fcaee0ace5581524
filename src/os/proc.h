#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace perfslice {

// What /proc says of a thread; nothing once it has been reaped.
std::optional<std::string> thread_name(pid_t tid);
std::optional<pid_t> process_of(pid_t tid);

}  // namespace perfslice
