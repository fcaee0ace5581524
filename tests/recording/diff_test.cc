// diff and its gates.
#include <algorithm>
#include <array>

#include "recording/commands.h"

namespace perfslice::test {
namespace {

TEST_F(Recorded, DiffFindsWhereTheRunsPartAndGatesOnTheChange) {
  record("a", {kPhases, "500000", "100000"});
  record("b", {kPhases, "500000", "200000"});
  const Result same = diff({"a", "a", "--fail-above", "instructions=0%, branches = 0 %"});
  EXPECT_EQ(same.status, 0) << same;
  EXPECT_THAT(same.out, HasSubstr("do not part"));
  EXPECT_EQ(same.err, "");

  const Result grown = diff({"a", "b", "--fail-above", "instructions=1%", "--format", "csv"});
  EXPECT_EQ(grown.status, 1);
  EXPECT_THAT(grown.out, HasSubstr("\nfunction,instructions:u,second_phase,phases,"));
  const uint64_t end_of_a = report_csv({"a", "--totals"}).sum("instructions");
  const Csv findings(grown.out);
  const Words kinds = findings.texts("kind");
  const size_t first = std::ranges::find(kinds, "first") - kinds.begin();
  ASSERT_LT(first, kinds.size()) << grown;
  EXPECT_NEAR(std::stod(findings.texts("from")[first]), static_cast<double>(end_of_a), 20'000);
  EXPECT_EQ(diff({"b", "a", "--fail-above", "instructions=1%"}).status, 0);
  EXPECT_THAT(diff({"a", "b", "--format", "markdown"}).out, HasSubstr("| second\\_phase"));
}

TEST_F(Recorded, AGateNeverPassesOnWhatItCannotJudge) {
  record("good", {kPhases, "100000", "1"});
  record("crashed", {kPhases, "1000", "1", "crash"});
  record("failed", {"false"});
  record("other", {kPhases, "1000", "1"}, {"--engine", "translate", "-e", "instructions"});
  const std::string good = folder_.read("good");
  folder_.write("cut", good.substr(0, good.size() - 1));
  for (const auto& [b, limit, reason] : std::vector<std::array<std::string, 3>>{
           {"crashed", "instructions=900%", "ended by signal 9"},
           {"failed", "instructions=900%", "exited with status 1"},
           {"cut", "instructions=900%", "is incomplete"},
           {"other", "branches=900%", "missing from B"},
           {"good", "cycles=900%", "missing from both"},
           {"good", "zero=900%", "baseline is zero"}}) {
    const Result result =
        diff({"good", b, "--metric", "zero=0*instructions", "--fail-above", limit});
    EXPECT_EQ(result.status, 1) << result;
    EXPECT_THAT(result.out, ContainsRegex("FAILED: .*" + reason));
  }
}

TEST_F(Recorded, DiffWarnsOfWhatMakesRunsIncomparable) {
  record("a", {kPhases, "1", "1"},
         {"--engine", "translate", "-I", "10k:instructions", "-e", "cycles"});
  run(Words{"env", "GLIBC_TUNABLES=x=1"} +
      perfslice({"record", "-o", "b", "--engine", "translate", "-I", "7k:instructions", "-e",
                 "model/cycles/", kPhases, "1", "1"}));
  const Result result = diff({"a", "b", "--fail-above", "cycles=9000%"});
  for (const char* what : {"origins", "models", "clocks", "environment sizes", "GLIBC_TUNABLES"}) {
    EXPECT_THAT(result.err, HasSubstr(what + std::string(" differ")));
  }
  EXPECT_EQ(result.status, 1);
}

}  // namespace
}  // namespace perfslice::test
