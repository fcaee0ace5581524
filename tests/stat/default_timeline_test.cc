// Plain `record` stores rows, so that every view works.
#include "stat/fixtures.h"

namespace perfslice::test {
namespace {

using testing::HasSubstr;

class DefaultTimeline : public testing::TestWithParam<Words> {
 protected:
  void SetUp() override {
    shrink_environment();
    const std::string reason = unavailable(GetParam()[1]);
    if (!reason.empty()) GTEST_SKIP() << reason;
  }

  Result tool(const Words& arguments) const {
    return run(Words{"env", "-C", folder_.path(), perfslice_path()} + arguments);
  }
  Result record(const Words& options) const {
    const char* faults = GetParam()[1] == "step" ? "200" : "60000";
    return tool(Words{"record"} + GetParam() + options + subject({"faults", faults}));
  }

  TempDir folder_;
};

TEST_P(DefaultTimeline, ServesEveryView) {
  ASSERT_EQ(record({}).status, 0);
  ASSERT_EQ(record({"--symbols", "--metric", "seconds=time-ns/1e9"}).status, 0);
  EXPECT_GT(Csv(tool({"report", "--format", "csv"}).out).size(), 3U);
  for (const Words& view : {Words{"--plot"}, Words{"--phases"}, Words{"--summary"},
                            Words{"--by-function"}, Words{"--format", "html", "-o", "page"}}) {
    const Result result = tool(Words{"report"} + view);
    EXPECT_EQ(result.status, 0) << result;
  }
  const Result diff = tool({"diff", "run.slices.old", "run.slices"});
  EXPECT_EQ(diff.status, 0) << diff;
  EXPECT_THAT(diff.out, testing::Not(HasSubstr("clocks differ")));
}

TEST_P(DefaultTimeline, IsLeftOutOnRequest) {
  ASSERT_EQ(record({"--totals"}).status, 0);
  EXPECT_THAT(tool({"report", "--phases"}).err, HasSubstr("without --totals"));
  EXPECT_THAT(record({"--totals", "-I", "10"}).err, HasSubstr("only one"));
}

INSTANTIATE_TEST_SUITE_P(Under, DefaultTimeline,
                         testing::Values(Words{"--engine", "perf"},
                                         Words{"--engine", "perf", "-e", "page-faults"},
                                         Words{"--engine", "translate"},
                                         Words{"--engine", "translate", "-e", "branch-misses"},
                                         Words{"--engine", "step"}));

}  // namespace
}  // namespace perfslice::test
