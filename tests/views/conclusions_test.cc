// What diff and the tables conclude from made-up runs.
#include "views/made_up.h"

namespace perfslice::test {
namespace {

using testing::ElementsAre;

class Conclusions : public Commands {
 protected:
  Result compared(const MadeUpThread& a, const MadeUpThread& b, const Words& options = {}) const {
    folder_.write("a", made_up_recording({a}));
    folder_.write("b", made_up_recording({b}));
    return run(perfslice(Words{"diff", "a", "b"} + options));
  }
  std::string conclusion(const MadeUpThread& a, const MadeUpThread& b) const {
    return lines_of(compared(a, b).out).at(0);
  }
};

// Regions called "request" of these lengths, end to end, at one cycle to an instruction.
std::vector<Mark> requests(const std::vector<uint64_t>& lengths) {
  std::vector<Mark> marks;
  uint64_t at = 0;
  for (const uint64_t length : lengths) {
    marks.push_back({Mark::Kind::kBegin, "request", at, {at, at, at / 10}});
    at += length;
    marks.push_back({Mark::Kind::kEnd, "", at, {at, at, at / 10}});
  }
  return marks;
}

TEST_F(Conclusions, MoreCyclesForTheSameInstructionsHaveAPlaceAndAFunction) {
  const auto run_with = [](uint64_t cycles) {
    return MadeUpThread{
        {{200, 500, 100, "parse"}, {40, cycles, 100, "lookup"}, {200, 500, 100, "print"}}};
  };
  EXPECT_EQ(conclusion(run_with(500), run_with(40'500)),
            " The runs differ most from 200000 to 240000 instructions:u in A: there tsc/cycles/ "
            "changed by a factor of 81, most in lookup.");
}

TEST_F(Conclusions, ScatterInCyclesIsNoChange) {
  MadeUpThread a, b;
  for (uint64_t row = 0; row < 400; ++row) {
    a.stretches.push_back({1, 900 + row * 37 % 200});
    b.stretches.push_back({1, 910 + row * 91 % 200});
  }
  EXPECT_THAT(conclusion(a, b), HasSubstr("do not part"));
}

TEST_F(Conclusions, ALongerRunOfTheSameWorkDiffersThroughoutAndNotPastAnEnd) {
  const MadeUpThread a = {{{1000, 1000, 100, "count"}}};
  const MadeUpThread b = {{{1030, 1000, 100, "count"}}};
  EXPECT_THAT(conclusion(a, b),
              AllOf(HasSubstr("differ throughout"), HasSubstr("+3%, most in count")));
  EXPECT_THAT(compared(a, b).out, Not(HasSubstr("intervals that differ")));
}

TEST_F(Conclusions, OneRowMoreIsNotBlamedOnTheLastRow) {
  const std::string found =
      conclusion({{{20, 1000, 100, "read"}, {59, 1000, 100, "count"}, {1, 1000, 101, "count"}}},
                 {{{20, 1000, 100, "read"}, {59, 1000, 100, "count"}, {2, 1000, 90, "count"}}});
  EXPECT_THAT(found, Not(HasSubstr("from 79000")));
}

TEST_F(Conclusions, AfterInsertedWorkTheRunsLineUpAgain) {
  const Csv found(
      compared({{{100, 1000, 100, "read"}, {100, 1000, 100, "sort"}, {100, 1000, 100, "write"}}},
               {{{100, 1000, 100, "read"},
                 {50, 1000, 100, "check"},
                 {100, 1000, 100, "sort"},
                 {100, 1000, 200, "write"}}},
               {"--format", "csv"})
          .out);
  const std::vector<std::string> kinds = found.texts("kind");
  const auto place = [&](const char* kind) {
    const size_t row = std::ranges::find(kinds, kind) - kinds.begin();
    return found.texts("function").at(row) + " " + found.texts("from").at(row) + " " +
           found.texts("from_in_b").at(row) + " " + found.texts("to_in_b").at(row);
  };
  EXPECT_EQ(place("inserted"), "check 100000 100000 150000");
  EXPECT_EQ(place("changed"), "write 200000 250000 350000");
}

TEST_F(Conclusions, WorkInLargerPiecesIsNoPlace) {
  MadeUpThread small;
  for (int piece = 0; piece < 10; ++piece) {
    small.stretches.insert(small.stretches.end(),
                           {{40, 1000, 100, "sort"}, {20, 1000, 100, "code"}});
  }
  EXPECT_THAT(conclusion(small, {{{410, 1000, 100, "sort"}, {200, 1000, 100, "code"}}}),
              AllOf(HasSubstr("differ throughout"), HasSubstr("most in sort")));
}

TEST_F(Conclusions, ARegionThatDoublesIsListedAndGated) {
  const MadeUpThread a = {{{1000}}, "job", requests({6000})};
  const MadeUpThread b = {{{1006}}, "job", requests({12'000})};
  EXPECT_THAT(compared(a, b).out, ContainsRegex("\\+100.00% +request"));
  EXPECT_EQ(compared(a, b, {"--fail-above", "instructions=1%"}).status, 0);
  for (const char* gate : {"request=50%", "branches@region:Request=50%"}) {
    EXPECT_THAT(compared(a, b, {"--fail-above", gate}).out,
                ContainsRegex("FAILED: .* region 'request' changed by \\+100%"));
  }
}

TEST_F(Conclusions, AFallIsNotCalledWithinTheLimit) {
  const MadeUpThread a = {{{10}}};
  const MadeUpThread b = {{{10, 1000, 0}}};
  EXPECT_THAT(
      compared(a, b, {"--fail-above", "branches=1%"}).out,
      HasSubstr("Passed: branches:u changed by -100%, but --fail-above limits only growth"));
  for (const char* gate : {"branches=5%", "branches=-5%"}) {
    EXPECT_EQ(compared(a, b, {"--fail-below", gate}).status, 1);
    EXPECT_EQ(compared(b, b, {"--fail-below", "instructions=5%"}).status, 0);
  }
}

TEST_F(Conclusions, PhasesAndFunctionsHaveTheirShareOfCycles) {
  folder_.write("run.slices",
                made_up_recording({{{{900, 250, 100, "fast"}, {100, 6750, 100, "slow"}}}}));
  for (const char* view : {"--phases", "--by-function"}) {
    EXPECT_THAT(report({view}).out, ContainsRegex("10.00% +75.00% .* slow")) << view;
  }
}

TEST_F(Conclusions, RegionsHaveTheirSpreadAndTheirSlowest) {
  std::vector<uint64_t> lengths(200, 1000);
  lengths[50] = 2000;
  lengths[60] = 3000;
  lengths[150] = 9000;
  folder_.write("run.slices", made_up_recording({{{{211}}, "job", requests(lengths)}}));
  const Csv regions = report_csv({"--regions"});
  EXPECT_EQ(regions.sum("median:tsc/cycles/"), 1000U);
  EXPECT_EQ(regions.sum("p99:tsc/cycles/"), 2000U);
  EXPECT_EQ(regions.sum("max:tsc/cycles/"), 9000U);
  EXPECT_THAT(report({"--regions"}).out,
              HasSubstr("--by-function --tid 100 --from 153000 --to 162000"));
}

TEST_F(Conclusions, TheLowestRowsComeWithTheirPositionsAndPlainNames) {
  folder_.write(
      "run.slices",
      made_up_recording({{{{5}, {1, 4000}, {5}, {1, 2000}, {1, 9000, 1, "work", kNotePartial}}}}));
  const Csv rows = report_csv({"--bottom", "2", "--position", "--metric", "cpi=cycles/instructions",
                               "--plain-metric-names"});
  EXPECT_THAT(rows.numbers("position"), ElementsAre(6000, 12'000));
  EXPECT_THAT(rows.texts("cpi"), ElementsAre("4", "2"));
  EXPECT_THAT(report({"--top", "1", "--position", "--format", "jsonl", "--metric",
                      "cpi=cycles/instructions"})
                  .out,
              HasSubstr(R"("position":13000,"tsc/cpi/":9})"));
}

TEST_F(Conclusions, ALongNameFitsATerminalAndIsWholeInAFile) {
  const std::string name =
      "std::map<std::basic_string<char, std::char_traits<char>, std::allocator<char> >, "
      "std::vector<int, std::allocator<int> > >::find(std::basic_string<char> const&)";
  folder_.write("run.slices", made_up_recording({{{{10, 1000, 100, name}}}}));
  const Result shown =
      run({"env", "-C", folder_.path(), "script", "-qec",
           "stty cols 130; " + perfslice_path() + " report --by-function", "/dev/null"});
  EXPECT_THAT(shown.out, ContainsRegex("std::map<.*\\.\\.\\..*>::find"));
  EXPECT_THAT(lines_of(shown.out), testing::Each(testing::SizeIs(testing::Le(131))));
  EXPECT_THAT(report({"--by-function"}).out, HasSubstr(name));
}

}  // namespace
}  // namespace perfslice::test
