#pragma once

#include <string>

#include "core/job.h"

namespace perfslice {

// The notice for a run that ended before Job::alarm was due.
inline std::string missed_alarm_notice(const Job& job) {
  return "no signal was sent: the first thread ended before " + std::to_string(job.alarm->count) +
         " " + job.columns[job.alarm->column].name;
}

}  // namespace perfslice
