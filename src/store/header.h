#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "core/job.h"

namespace perfslice {

inline constexpr size_t kLongestName = 4096;  // For the name of a thread or an event.

// The keys of Header::facts. Any may be missing.
namespace fact {
inline constexpr const char* kRecorder = "recorder";
inline constexpr const char* kStarted = "started";  // Seconds since 1970.
inline constexpr const char* kHost = "host";
inline constexpr const char* kRank = "rank";
inline constexpr const char* kRanks = "ranks";  // The number of ranks in the MPI job.
inline constexpr const char* kKernel = "kernel";
inline constexpr const char* kArchitecture = "architecture";
inline constexpr const char* kCpu = "cpu";
inline constexpr const char* kLibc = "libc";
inline constexpr const char* kEnvironmentSize = "environment-bytes";
inline constexpr const char* kTunables = "GLIBC_TUNABLES";
}  // namespace fact

// The description at the start of a file, before its first run.
struct Header {
  Job job;  // Only the fields needed to interpret the numbers are stored.
  std::map<std::string, std::string> facts;  // About the machine and the recording.
  // Each snapshot is one sample of one event, so rows mean little until they are re-binned.
  bool sampled = false;

  std::string fact(const std::string& key) const {
    return facts.contains(key) ? facts.at(key) : "";
  }
};

const char* origin_name(Origin origin);

}  // namespace perfslice
