// Call stacks, against counts that follow from the source of programs/stacks.cc.
#include <set>

#include "profile/fixtures.h"

namespace perfslice::test {
namespace {

// The stack without the C library's frames, which differ between its versions.
std::string among(const std::set<std::string>& own, const std::string& stack) {
  std::string kept;
  for (const std::string& frame : fields_of(stack, ';')) {
    if (own.contains(frame)) kept += (kept.empty() ? "" : ";") + frame;
  }
  return kept;
}

struct Way {
  std::string name;
  Counts spins;  // By the stack above spin().
};

std::ostream& operator<<(std::ostream& stream, const Way& way) { return stream << way.name; }

class Stacks : public Profiled, public testing::WithParamInterface<Way> {};

TEST_P(Stacks, AreThoseThatRan) {
  profile({kStacks, GetParam().name}, {"-I", "1k:instructions"});
  const Csv table = report_csv({"--by-function"});
  std::set<std::string> names = {"melted_[i]"};
  const std::vector<std::string> files = table.texts("file");
  const std::vector<std::string> all = table.texts("function");
  for (size_t row = 0; row < all.size(); ++row) {
    if (files[row] == kStacks && all[row] != "_start" && all[row] != "spin") names.insert(all[row]);
  }
  Counts spins;
  const Counts stacks = folded();
  for (const auto& [stack, count] : stacks) {
    if (stack.ends_with(";spin")) spins[among(names, stack)] += count;
  }
  EXPECT_EQ(spins, GetParam().spins);
  const uint64_t total = report_csv({"--totals"}).sum("instructions");
  EXPECT_EQ(total_of(stacks), total);
  EXPECT_EQ(table.sum("instructions"), total);
}

INSTANTIATE_TEST_SUITE_P(
    Profiles, Stacks,
    testing::Values(
        Way{"recursion", {{"main;recursion;even", spun(100)}}},
        Way{"tail", {{"main;tail;forwards", spun(100)}, {"main;tail", spun(200)}}},
        Way{"callback", {{"main;callback;compare", spun(100)}, {"main;callback", spun(200)}}},
        Way{"jump", {{"main;jump;between;leave", spun(100)}, {"main;jump", spun(200)}}},
        Way{"exception",
            {{"main;exception;guarded;thrower", spun(100)},
             {"main;exception;guarded;Guard::~Guard()", spun(300)},
             {"main;exception", spun(50) + spun(150)}}},
        Way{"signalled",
            {{"main;signalled;raise_with;handler", spun(100)}, {"main;signalled", spun(200)}}},
        Way{"escape",
            {{"main;escape;raise_with;escaper;leave", spun(100)}, {"main;escape", spun(200)}}},
        Way{"coroutines",
            {{"ping", 3 * spun(100)}, {"pong", 3 * spun(200)}, {"main;coroutines", spun(400)}}},
        Way{"threads", {{"worker", 3 * spun(100)}}},
        Way{"children",
            {{"main;children;in_child", spun(100)},
             {"main;tail;forwards", spun(100)},
             {"main;tail", spun(200)}}},
        Way{"deep", {{"diver;descend", spun(100)}, {"diver", spun(200)}}},
        Way{"inlined", {{"main;inlined;melted_[i]", spun(100)}}}),
    testing::PrintToStringParamName());

TEST_F(Profiled, ARecursiveFunctionIsInclusiveOnceAndCalledEachTime) {
  profile({kStacks, "recursion"});
  Counts own = functions();
  Counts calls = functions("calls");
  Counts inclusive = functions("inclusive:instructions");
  EXPECT_EQ(calls["even"], 6U);
  EXPECT_EQ(calls["odd"], 5U);
  EXPECT_EQ(inclusive["even"], own["even"] + own["odd"] + spun(100));
  EXPECT_EQ(inclusive["recursion"], own["recursion"] + inclusive["even"]);
  EXPECT_EQ(sums({"--callers", "even"}, "caller", "calls"), (Counts{{"odd", 5}, {"recursion", 1}}));
}

TEST_F(Profiled, TwoMillionFramesTakeLittleRoom) {
  profile({kStacks, "deep"});
  EXPECT_EQ(functions("calls")["descend"], 2'000'001U);
  EXPECT_LT(folder_.read("run.slices").size(), 500'000U);
}

TEST_F(Profiled, ALibrarysFunctionIsCalledByThePltsCaller) {
  profile({kStacks, "callback"});
  EXPECT_EQ(sums({"--callers", "qsort"}, "caller", "calls"), (Counts{{"callback", 1}}));
  EXPECT_EQ(functions("calls")["qsort@plt"], 1U);
}

TEST_F(Profiled, RegionLeavesOutTheRestButKeepsItsCallers) {
  profile({kStacks, "requests"}, {"--region", "slow_path"});
  EXPECT_EQ(functions()["spin"], spun(50'000));
  EXPECT_EQ(total_of(functions()), report_csv({"--totals"}).sum("instructions"));
  EXPECT_THAT(folded(), testing::Each(testing::Key(HasSubstr("main;requests;handle;slow_path"))));
}

class SampledStacks : public Commands {};

TEST_F(SampledStacks, ComeFromTheKernelInOurRecordingsAndInPerfs) {
  if (const std::string reason = unavailable("perf"); !reason.empty()) GTEST_SKIP() << reason;
  const std::string program = folder_.path("words");
  ASSERT_EQ(run({"gcc", "-O0", "-o", program, kSources + "words.c"}).status, 0);
  const Words loop = {"sh", "-c", "for i in 1 2 3 4 5 6 7 8 9 10; do ./words; done"};
  const Result ours = run(
      perfslice(Words{"record", "-g", "--engine", "perf", "-I", "250us:task-clock", "--"} + loop));
  ASSERT_EQ(ours.status, 0) << ours;
  Words files = {"run.slices"};
  if (is_installed("perf")) {
    files.emplace_back("perf.data");
    run(Words{"env", "-C", folder_.path(), "perf", "record", "-g", "-N", "-e", "cpu-clock:u",
              "--"} +
        loop);
  }
  for (const std::string& file : files) {
    EXPECT_THAT(report({file, "--format", "folded"}).out, HasSubstr(";main;count_word "));
    EXPECT_THAT(report({file, "--callers", "count_word"}).out,
                AllOf(HasSubstr("sampled/"), HasSubstr(" main ")));
  }
}

}  // namespace
}  // namespace perfslice::test
