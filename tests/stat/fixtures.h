#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>
#include <cstdlib>
#include <string>

#include "support/machine.h"
#include "support/process.h"

namespace perfslice::test {

// A command line for programs/subject.c.
inline Words subject(const Words& arguments) { return Words{TEST_PROGRAMS "/subject"} + arguments; }

// `script` run by sh, in which "$@" is `command`.
inline Words in_shell(const std::string& script, const Words& command) {
  return Words{"sh", "-c", script, "sh"} + command;
}

// libc's start-up spends tens of thousands of instructions on a large environment, which is
// seconds of single-stepping.
inline void shrink_environment() {
  clearenv();
  setenv("PATH", "/usr/local/bin:/usr/bin:/bin", 1);
}

// perfslice is killed once it has written `lines`. The program must still get to its own end.
inline void expect_to_survive_a_kill(const Words& options, size_t lines,
                                     const std::string& mode = "fragile") {
  const TempDir folder;
  const std::string rows = folder.write("rows", "");
  Process tool(stat_command(options + Words{"--format", "csv", "-o", rows}) +
               in_shell(R"("$@"; echo "status $?")", subject({mode, folder.path("go")})));
  ASSERT_TRUE(eventually([&] {
    return !tool.out().empty() && lines_of(folder.read("rows")).size() >= lines;
  })) << tool.err();
  kill(tool.pid(), SIGKILL);
  ASSERT_TRUE(eventually([&] { return tool.err().find("runs on") != std::string::npos; }));
  folder.write("go", "");
  EXPECT_TRUE(eventually([&] { return tool.out().find("status") != std::string::npos; }));
  EXPECT_EQ(tool.out(), "ready\ndone\nstatus 7\n");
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
