// Functions as events, clocks and regions. programs/functions.cc derives the counts.
#include <filesystem>

#include "control/fixtures.h"
#include "symbols/function_names.h"

namespace perfslice::test {
namespace {

using testing::HasSubstr;

uint64_t calls_of(const std::string& name, const Words& command) {
  const CsvResult result = translated({"-e", "call:" + name}, command);
  EXPECT_EQ(result.status, 0) << result;
  return result.csv.sum("call:" + name);
}

uint64_t inside(const std::string& name, const std::string& way, const Words& options = {}) {
  return translated(Words{"--region", name, "-e", "instructions"} + options,
                    {built("functions"), way})
      .csv.sum("instructions");
}

TEST(Call, CountsEveryArrivalButNoLoop) {
  for (const char* way : {"frames", "thread", "fork"}) {
    EXPECT_EQ(calls_of("countdown", {built("functions"), way}), 10) << way;
  }
  EXPECT_EQ(calls_of("countdown", {built("functions"), "twice"}), 20);
  EXPECT_EQ(calls_of("descend", {built("functions"), "descend"}), 80);
  EXPECT_EQ(calls_of("on_signal", {built("functions"), "signal"}), 10);
  EXPECT_EQ(calls_of("_start", {built("landing")}), 1);
  // A bare label reaches to the next, so its 69 jumps back are a loop.
  EXPECT_EQ(calls_of("round", {built("landing")}), 1);
}

TEST(Call, ChangesNoOtherCount) {
  const Words command = {built("functions"), "twice"};
  const Words options = {"--reproducible", "-e", "instructions,branches"};
  const Csv plain = translated(options, command).csv;
  const Csv probed = translated(options + Words{"-e", "call:countdown,call:strlen"}, command).csv;
  EXPECT_EQ(probed.sum("instructions"), plain.sum("instructions"));
  EXPECT_EQ(probed.sum("branches"), plain.sum("branches"));
}

TEST(Call, FindsLibrariesResolvedFunctionsAndWrappedPrograms) {
  EXPECT_EQ(calls_of("fork", {built("functions"), "fork"}), 10);
  // The same length, so that the program compares it as often.
  EXPECT_EQ(calls_of("strlen", {built("functions"), "strlen"}),
            calls_of("strlen", {built("functions"), "nelrts"}) + 10);
  EXPECT_EQ(calls_of("countdown", {"env", built("functions"), "frames"}), 10);
  EXPECT_EQ(calls_of("step", {"env", built("functions"), "step"}), 10);
  EXPECT_EQ(calls_of("countdown@" + built("functions"),
                     {"sh", "-c", "P=" + built("functions") + "; $P frames; $P frames"}),
            20);
}

TEST(Call, RunsNoLoaderThatAMereArgumentNames) {
  const TempDir folder;
  folder.write("loader", "#!/bin/sh\n: >ran\n", 0755);
  std::filesystem::copy(built("functions"), folder.path("original"));
  std::string program = folder.read("original");
  const std::string loader("./loader", sizeof "./loader");
  folder.write("data", program.replace(program.find("/lib64/ld-"), loader.size(), loader));

  for (const char* event : {"call:fork", "call:fork@./data"}) {
    EXPECT_FALSE(folder.has("ran"));
    run(Words{"env", "-C", folder.path()} + stat_command({"-e", event, "wc", "./data"}));
  }
  EXPECT_TRUE(folder.has("ran"));
}

TEST(Call, TakesCxxNamesAsPeopleWriteThem) {
  const Words command = {built("functions"), "names"};
  EXPECT_EQ(calls_of("game::draw", command), 20);
  EXPECT_EQ(calls_of("game::draw(int)", command), 10);
  EXPECT_EQ(calls_of("game::draw( int,char const * )", command), 10);
  EXPECT_EQ(calls_of("_ZN4game4drawEi", command), 10);
  EXPECT_EQ(calls_of("game::shade", command), 20);
  EXPECT_EQ(calls_of("game::shade<short>", command), 10);
}

TEST(Call, AnUnknownNameSuggestsTheNearest) {
  for (const auto& [typed, nearest] : {std::pair("countdwon", "countdown"),
                                       {"draw", "game::draw"},
                                       {"game::draw(long)", "game::draw(int"}}) {
    const Result result = run_stat({"--region", typed, built("functions")});
    EXPECT_EQ(result.status, 125);
    EXPECT_THAT(result.err, HasSubstr(std::string("did you mean '") + nearest));
  }
  EXPECT_THAT(run_stat({"--engine", "step", "-e", "call:main", built("functions")}).err,
              HasSubstr("use --engine translate"));
}

TEST(Call, AsAClockGivesARowForEach) {
  for (const char* events : {"instructions", "instructions,branch-misses"}) {
    const Csv csv = translated({"-I", "1:call:countdown", "-e", events, "--region", "countdown"},
                               {built("functions"), "frames"})
                        .csv;
    std::vector<uint64_t> expected = {0};
    for (uint64_t frame = 1; frame <= 10; ++frame) expected.push_back(2000 * frame + 1);
    EXPECT_EQ(csv.numbers("instructions"), expected);
    EXPECT_EQ(csv.sum("call:countdown"), 10);
  }
}

TEST(Region, CountsTheFunctionAndItsCallees) {
  EXPECT_EQ(inside("twice", "twice"), 10 * 408);
  EXPECT_EQ(inside("twice", "twice", {"-e", "branch-misses"}), 10 * 408);
  EXPECT_EQ(inside("twice", "twice", {"-I", "7:instructions"}), 10 * 408);
  EXPECT_EQ(inside("descend", "descend"), 10 * 38);
  EXPECT_EQ(inside("countdown", "thread"), 10 * 201);
  EXPECT_EQ(inside("countdown", "fork"), 10 * 201);
}

TEST(Region, EndsAtALongjmpOrAThrow) {
  EXPECT_EQ(inside("escape", "escape"), 10 * 3);
  // What follows each would be 20 million.
  EXPECT_THAT(inside("game::jump_out", "longjmp"),
              testing::AllOf(testing::Gt(200), testing::Lt(10'000)));
  EXPECT_THAT(inside("game::throw_out", "throw"),
              testing::AllOf(testing::Gt(10'000), testing::Lt(1'000'000)));
}

TEST(Region, MakesARecordingIncomparableWithAWholeRun) {
  const TempDir folder;
  const Words record = {perfslice_path(), "record", "--engine", "translate", "-e", "instructions"};
  run(record + Words{"-o", folder.path("whole"), built("functions"), "twice"});
  run(record + Words{"-o", folder.path("part"), "--region", "twice", built("functions"), "twice"});
  const Result diff = run({perfslice_path(), "diff", folder.path("whole"), folder.path("part")});
  EXPECT_THAT(diff.out + diff.err, HasSubstr("regions differ"));
}

TEST(Region, SaysIfItNeverRan) {
  EXPECT_THAT(run_stat({"--region", "twice", built("functions")}).err,
              HasSubstr("was never called"));
}

TEST(FunctionPattern, MatchesCopiesButNotParts) {
  EXPECT_TRUE(FunctionPattern("f").matches("f.constprop.0.isra.0"));
  EXPECT_FALSE(FunctionPattern("f").matches("f.part.0"));
  EXPECT_FALSE(FunctionPattern("f").matches("_Z1fv.cold"));
  EXPECT_FALSE(FunctionPattern("f").matches("_ZZ1fvENKUlvE_clEv"));  // A lambda in it.
  EXPECT_FALSE(FunctionPattern("A::f").matches("_ZThn8_N1A1fEv"));   // A thunk to it.
  EXPECT_TRUE(FunctionPattern("f").matches("_ZN12_GLOBAL__N_11fB5cxx11Ev"));
  EXPECT_TRUE(FunctionPattern("A::operator()").matches("_ZNK1AclEi"));
  EXPECT_TRUE(FunctionPattern("A::operator<(A const&)").matches("_ZNK1AltERKS_"));
  EXPECT_TRUE(FunctionPattern("operator new").matches("_Znwm"));
  EXPECT_TRUE(FunctionPattern("A::~A").matches("_ZN1AD2Ev"));
  EXPECT_TRUE(FunctionPattern("app::main").matches("_ZN3app4main17h0f1e2d3c4b5a6978E"));
}

}  // namespace
}  // namespace perfslice::test
