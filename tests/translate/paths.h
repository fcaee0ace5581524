// What the tests of traces and of block vectors share.
#pragma once

#include "translate/fixtures.h"

namespace perfslice::test {

inline Result perfslice_with(const Words& arguments) {
  return run(Words{perfslice_path()} + arguments);
}

// The lines of `trace --format csv`.
inline std::string trace_text(const Words& options, const Words& command, int status = 0) {
  const TempDir folder;
  const Result result =
      perfslice_with(Words{"trace", "--format", "csv", "-o", folder.path("lines")} + options +
                     Words{"--"} + command);
  EXPECT_EQ(result.status, status) << result;
  return folder.read("lines");
}

inline Csv trace_of(const Words& options, const Words& command, int status = 0) {
  return Csv(trace_text(options, command, status));
}

// Names only the first line that differs.
inline testing::AssertionResult same_lines(const Words& got, const Words& wanted) {
  const auto [ours, theirs] = std::ranges::mismatch(got, wanted);
  if (ours == got.end() && theirs == wanted.end()) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "line " << ours - got.begin() << " is " << (ours == got.end() ? "missing" : *ours)
         << ", and should be " << (theirs == wanted.end() ? "missing" : *theirs);
}

// For each program of exact/, with the step engine as the reference.
class BesideStepping : public testing::TestWithParam<std::filesystem::path> {
 public:
  static std::string name(const testing::TestParamInfo<std::filesystem::path>& info) {
    return info.param.stem();
  }

 protected:
  void SetUp() override {
    if (read_whole(GetParam()).find("needs: avx512f") != std::string::npos &&
        !__builtin_cpu_supports("avx512f")) {
      GTEST_SKIP() << "this CPU has no AVX-512";
    }
    const std::string reason = unavailable("step");
    if (!reason.empty()) GTEST_SKIP() << reason;
  }

  const Words command_ = {program(GetParam().stem())};
  TempDir folder_;
};

}  // namespace perfslice::test
