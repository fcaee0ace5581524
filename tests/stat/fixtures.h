#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "support/process.h"

namespace perfslice::test {

// A command line for programs/subject.c.
inline Words subject(const Words& arguments) { return Words{TEST_PROGRAMS "/subject"} + arguments; }

// `script` run by sh, in which "$@" is `command`.
inline Words in_shell(const std::string& script, const Words& command) {
  return Words{"sh", "-c", script, "sh"} + command;
}

// Why `engine` cannot run here, or nothing. Only a refusal by the system counts.
inline std::string unavailable(const std::string& engine) {
  const std::string message =
      run_stat(Words{"--engine", engine, "--per-thread", "-D", "1min"} + subject({})).err;
  for (const char* reason : {"perf_event_paranoid", "blocked here", "ptrace", "x86-64 only"}) {
    if (message.find(reason) != std::string::npos) return message;
  }
  return {};
}

class WithPerfEvents : public testing::Test {
 protected:
  void SetUp() override {
    const std::string reason = unavailable("perf");
    if (!reason.empty()) GTEST_SKIP() << reason;
  }

  TempDir folder_;
};

}  // namespace perfslice::test
