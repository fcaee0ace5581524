// `perfslice doctor --self-test`.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace perfslice {

struct TestResult {
  enum class Status : uint8_t { kPassed, kFailed, kSkipped };

  std::string check;
  Status status = Status::kPassed;
  std::string detail;
};

// Measures a program of known counts with the perf engine, on this machine's hardware counters.
// Like a Measurement, it may return in a child process.
std::vector<TestResult> run_self_test(bool ptrace_works);

}  // namespace perfslice
