#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/snapshot.h"

namespace perfslice {

// How the command ended.
struct Exit {
  int wait_status = 0;
  uint64_t elapsed_ns = 0;  // From the start of the program, any delay included.
  uint64_t user_ns = 0;
  uint64_t system_ns = 0;
};

// What is known of a run once it is over.
struct Outcome {
  Exit exit;
  std::vector<std::string> notices;  // For the summary; one line each, with no full stop.
  // What was asked for but is missing from the counts, and why: a child that could not be counted,
  // or that outlived the command. Any omission marks the totals `lost`. Worded like notices.
  std::vector<std::string> omissions;
  // Like notices, but about how the rows were cut (widths, skid). Shown only in output for people.
  std::vector<std::string> row_remarks;
  // One per column if the events were multiplexed; otherwise empty.
  std::vector<CounterTime> column_times;
  // The mean of the core's cycles for each tick of the time-stamp counter, if tsc/cycles/ needed
  // it.
  std::optional<double> core_rate;

  bool interrupted = false;     // perfslice itself was asked to end.
  bool limited = false;         // Job::limit ended the program.
  bool left_stopped = false;    // Job::alarm stopped the command, which has not ended.
  std::string stopped_program;  // The stopped command's executable, if /proc does not show it.

  // These two matter only for a run that is read from a file.
  bool cut_short = false;  // The file ends before the run does, so some threads never end.
  bool timed = true;       // If false, `exit` holds at most the time that the rows span.
};

// A process that was still running when the command ended.
struct Daemon {
  int32_t pid;
  std::string name;
};

// The summary's line about the processes that outlived the command.
std::string outlived_notice(const std::vector<Daemon>& daemons);

// Adds a line of the summary unless it is there already, or there are dozens.
void add_once(std::vector<std::string>& lines, const std::string& line);

}  // namespace perfslice
