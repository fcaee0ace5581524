// Fixtures for tests that run perfslice in a folder of their own.
#pragma once

#include <gmock/gmock.h>

#include <string>

#include "stat/fixtures.h"

namespace perfslice::test {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

inline const std::string kPhases = TEST_PROGRAMS "/phases";
inline const Words kExactly = {"--engine",         "translate", "--reproducible", "-I",
                               "10k:instructions", "-e",        "branches"};

inline bool is_installed(const std::string& program) {
  return run({"sh", "-c", "command -v " + program}).status == 0;
}

class Commands : public testing::Test {
 protected:
  Words perfslice(const Words& arguments) const {
    return Words{"env", "-C", folder_.path(), perfslice_path()} + arguments;
  }
  Result report(const Words& arguments) const {
    return run(perfslice(Words{"report"} + arguments));
  }
  Csv report_csv(const Words& arguments) const {
    const Result result = report(arguments + Words{"--format", "csv"});
    EXPECT_EQ(result.status, 0) << result;
    return Csv(result.out);
  }

  TempDir folder_;
};

class Recorded : public Commands {
 protected:
  void SetUp() override {
    if (const std::string reason = unavailable("translate"); !reason.empty())
      GTEST_SKIP() << reason;
  }

  Result record(const std::string& file, const Words& command,
                const Words& options = kExactly) const {
    return run(perfslice(Words{"record", "-o", file} + options + Words{"--"} + command));
  }
  Result diff(const Words& arguments) const { return run(perfslice(Words{"diff"} + arguments)); }
};

}  // namespace perfslice::test
