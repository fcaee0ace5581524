// Exiting with final counts left for the tool, and the messages that explain a failure to the user.
#pragma once

#include <cstdint>
#include <string_view>

#include "runtime/support/text.h"
#include "runtime/threads/thread.h"

namespace perfslice::runtime {

inline constexpr int kStatusFailure = 125;

// Makes the system call `number`, exit or exit_group, and frees the Thread for reuse.
[[noreturn]] void exit_now(Thread& thread, uint64_t number, uint64_t status);

// Blocks signals, halts the other threads and closes this thread's channel. The tool closes theirs
// when it sees that the process has gone.
void end_process_counts(Thread& thread);

// Adds to the disk cache what the process has translated. Signals must be blocked.
void save_translations(const Thread& thread, bool ending);

// Ends the process with status 125, and tells the user that it did `what`.
[[noreturn]] void give_up(Thread& thread, std::string_view what);

// For a fault in the runtime itself, after which no state can be trusted.
[[noreturn]] void crash(int signal, uint64_t pc);

Message name_of_process();

// A line for the summary, which starts by naming the calling process.
template <typename... Parts>
Message about_process(const Parts&... parts) {
  return Message(name_of_process().view(), parts...);
}

}  // namespace perfslice::runtime
