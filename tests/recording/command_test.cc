// record, report and diff as a user runs them.
#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <map>
#include <sstream>

#include "recording/runs.h"
#include "stat/fixtures.h"

namespace perfslice::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

const std::string kPhases = TEST_PROGRAMS "/phases";
const Words kExactly = {"--engine",         "translate", "--reproducible", "-I",
                        "10k:instructions", "-e",        "branches"};

bool is_installed(const std::string& program) {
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

TEST_F(Recorded, ReportGivesTheRowsOfStatAtThatIntervalOrAMultiple) {
  const Words command = {kPhases, "100000", "100000"};
  ASSERT_EQ(record("run.slices", command).status, 0);
  for (const char* interval : {"10k:instructions", "70k:instructions"}) {
    const Result live = run(perfslice(
        Words{"stat"} + kExactly + Words{"-I", interval, "--format", "csv", "-o", "-"} + command));
    EXPECT_EQ(report_csv({"-I", interval}).anonymous_rows(), Csv(live.out).anonymous_rows());
  }
  EXPECT_EQ(report_csv({"--totals"}).sum("branches"), report_csv({}).sum("branches"));
}

TEST_F(Recorded, AnEarlierFileBecomesOldOnlyOnceTheProgramStarts) {
  folder_.write("f", "earlier");
  EXPECT_EQ(record("f", {folder_.write("broken", "#!/nowhere\n", 0755)}).status / 2, 63);
  EXPECT_EQ(folder_.read("f"), "earlier");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder_.path()), {}), 2);
  EXPECT_EQ(record("f", {"sh", "-c", "exit 3"}).status, 3);
  EXPECT_EQ(folder_.read("f.old"), "earlier");
  EXPECT_EQ(report({"f"}).status, 0);
}

TEST_F(Recorded, OfTheEnvironmentOnlyItsSizeAndTunablesAreKept) {
  run(Words{"env", "-i", "TOKEN=hunter2", "GLIBC_TUNABLES=a=1"} +
      perfslice(Words{"record"} + kExactly + Words{kPhases, "1", "1"}));
  EXPECT_THAT(folder_.read("run.slices"),
              AllOf(Not(HasSubstr("hunter2")), Not(HasSubstr("TOKEN"))));
  EXPECT_THAT(report({"--header", "-x="}).out,
              AllOf(HasSubstr("environment-bytes=33\n"), HasSubstr("GLIBC_TUNABLES=\"a=1\"\n"),
                    HasSubstr("libc=glibc 2.")));
}

TEST_F(Recorded, TheFileIsWholeAfterASignalAndUsableAfterAKill) {
  for (const int signal : {SIGINT, SIGTERM, SIGKILL}) {
    const std::string file = std::to_string(signal);
    Process recorder(
        perfslice(Words{"record", "-o", file} + kExactly + Words{kPhases, "500000", "1", "wait"}));
    // The rows reach the file while the program sleeps.
    ASSERT_TRUE(eventually([&] {
      return lines_of(report({file, "--format", "csv"}).out).size() > 200;
    }));
    ASSERT_TRUE(eventually([&] { return recorder.out() == "waiting\n"; }));
    kill(recorder.pid(), signal);
    EXPECT_EQ(recorder.wait().status, 128 + signal);
    const Result result = report({file, "--totals"});
    EXPECT_EQ(result.status, 0);
    EXPECT_EQ(result.out.find("incomplete") != std::string::npos, signal == SIGKILL) << result;
    EXPECT_EQ(diff({file, file, "--fail-above", "instructions=1%"}).status, 1);
  }
}

TEST_F(Recorded, AFullDiskLetsTheProgramFinishAndLeavesWholeChunks) {
  const Words command =
      perfslice({"record", "-o", "-", "--engine", "translate", "-I", "100:instructions", "-e",
                 "branches", kPhases, "3000000", "3000000"});
  const std::string file = folder_.path("f");
  // Through a pipe, since the limit would also bind the translator's shared memory.
  const Result result =
      run(in_shell("{ \"$@\"; echo status $? >&2; } | head -c 3000 >" + file, command));
  EXPECT_THAT(result.err, HasSubstr("cannot write stdout"));
  EXPECT_THAT(result.err, HasSubstr("status 125"));
  EXPECT_THAT(report({"f", "--totals", "-x,"}).err, HasSubstr("incomplete"));
  EXPECT_THAT(record("/dev/full", {"echo", "ran"}),
              AllOf(testing::Field(&Result::status, 125), testing::Field(&Result::out, "ran\n")));
}

TEST_F(Recorded, FunctionsAreNamedInAForkedChildToo) {
  record("run.slices", {kPhases, "1000000", "200000", "fork"});
  const Csv functions = report_csv({"--by-function"});
  EXPECT_EQ(functions.texts("function").at(0), "first_phase");
  EXPECT_EQ(functions.texts("function").at(1), "second_phase");
  EXPECT_EQ(functions.sum("instructions"), report_csv({"--totals"}).sum("instructions"));

  const Csv child = report_csv({"--symbols"}).threads().back();
  const Csv chosen =
      report_csv({"--symbols", "--pid", child.texts("pid")[0], "--from", "50k", "--to", "60k"});
  EXPECT_THAT(chosen.texts("function"), testing::ElementsAre("second_phase"));
  EXPECT_EQ(chosen.texts("file")[0], kPhases);
  EXPECT_THAT(chosen.texts("source")[0], ContainsRegex("phases\\.c:1[78]$"));
}

TEST_F(Recorded, AChangedBinaryIsNoticedUnlessItsNamesWereKept) {
  std::filesystem::copy(kPhases, folder_.path("job"));
  record("plain", {"./job", "300000", "1"});
  record("kept", {"./job", "300000", "1"}, kExactly + Words{"--symbols"});
  std::filesystem::remove(folder_.path("job"));
  std::filesystem::copy(perfslice_path(), folder_.path("job"));
  EXPECT_THAT(report({"plain", "--by-function"}).out,
              AllOf(HasSubstr("changed since the recording"), ContainsRegex("\\[unknown\\] +job")));
  EXPECT_THAT(report({"kept", "--by-function"}).out,
              AllOf(HasSubstr("first_phase"), Not(HasSubstr("changed"))));
}

TEST_F(Recorded, AJitsMapNamesItsCodeAsText) {
  const Result recorded = record("run.slices", {kPhases, "1", "300000", "jit"});
  const Result csv = report({"--symbols", "--format", "csv"});
  const Result json = report({"--symbols", "-j"});
  unlink(lines_of(recorded.out).at(0).c_str());
  EXPECT_THAT(csv.out, HasSubstr(R"(,"'=LazyCompile:*""hot"", <b>",/tmp/perf-)"));
  EXPECT_THAT(json.out, HasSubstr(R"("function" : "=LazyCompile:*\"hot\", <b>")"));
}

TEST_F(Recorded, MetricsBringTheirEventsAndSummariesAgreeWithTheRows) {
  record("run.slices", {kPhases, "100000", "100000"},
         {"--engine", "translate", "-I", "10k:instructions", "--metric",
          "bpk=1k*branches/instructions"});
  const Csv rows = report_csv({});
  EXPECT_EQ(std::stod(rows.texts("bpk")[3]), static_cast<double>(rows.numbers("branches")[3]) / 10);
  std::vector<uint64_t> branches = rows.numbers("branches");
  if (rows.texts("note").back() == "partial") branches.pop_back();
  std::ranges::sort(branches);
  const Csv summary = report_csv({"--summary"});
  EXPECT_EQ(summary.texts("event")[1], "branches:u");
  EXPECT_EQ(summary.texts("min")[1], std::to_string(branches.front()));
  EXPECT_EQ(summary.texts("median")[1], std::to_string(branches[(branches.size() - 1) / 2]));
  EXPECT_EQ(report_csv({"--top", "2", "--by", "BPK"}).numbers("branches").size(), 2U);
  EXPECT_THAT(
      run_stat({"--engine", "translate", "--metric", "one=calls/calls", "-x,", kPhases, "1", "1"})
          .err,
      HasSubstr(",,,,,1,one\n"));
}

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
  ASSERT_EQ(findings.texts("kind")[3], "first");
  EXPECT_NEAR(std::stod(findings.texts("from")[3]), static_cast<double>(end_of_a), 20'000);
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

TEST_F(Recorded, EachLaunchersRankNamesTheFile) {
  for (const std::string setting : {"OMPI_COMM_WORLD_RANK=1", "PMI_RANK=2", "SLURM_PROCID=3"}) {
    run(Words{"env", setting} +
        perfslice({"record", "-o", "%r.%%", "--engine", "translate", "true"}));
    EXPECT_TRUE(folder_.has(setting.substr(setting.size() - 1) + ".%"));
  }
}

TEST_F(Recorded, RanksUnderMpirunShowTheirImbalance) {
  if (!is_installed("mpirun.openmpi")) GTEST_SKIP() << "Open MPI is not installed";
  const Result job = run(
      Words{"mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--host", "localhost:3",
            "-n", "3"} +
      perfslice(Words{"record", "-o", "run.%h.%r.slices"} + kExactly +
                Words{"sh", "-c", "exec " + kPhases + " $((OMPI_COMM_WORLD_RANK + 1))0000000 1"}));
  ASSERT_EQ(job.status, 0) << job;
  Words files;
  for (const auto& entry : std::filesystem::directory_iterator(folder_.path()))
    files.push_back(entry.path());
  const Csv ranks = report_csv(files);
  EXPECT_THAT(ranks.numbers("rank"), testing::ElementsAre(0, 1, 2));
  EXPECT_NEAR(std::stod(ranks.texts("imbalance:instructions:u").at(2)), 50, 2);
  EXPECT_THAT(report(files).out, ContainsRegex("imbalance +(49|50)\\.[0-9]+%"));
}

TEST_F(Commands, BadInputGetsOneLineWithItsCause) {
  const std::string events = SOURCE_DIR "/tests/recording/golden/version-1-events.slices";
  const std::string times = SOURCE_DIR "/tests/recording/golden/version-1-time.slices";
  folder_.write("copy", contents_of(events));
  for (const auto& [arguments, cause] : std::vector<std::pair<Words, std::string>>{
           {{"report"}, "cannot read 'run.slices'"},
           {{"report", "."}, "is a directory"},
           {{"report", "copy", "-o", "copy"}, "would overwrite"},
           {{"report", events, "-I", "1k:instructions"}, "is finer than"},
           {{"report", events, "-I", "1M:branchs"}, "did you mean 'branches'"},
           {{"report", events, "-I", "10ms"}, "have no wall time"},
           {{"report", events, "--from", "2M", "--to", "1M"}, "is not before"},
           {{"report", events, "--top", "0"}, "is not from 1"},
           {{"report", events, "--totals", "--summary"}, "different reports"},
           {{"report", events, "--pid", "1", "--totals"}, "no thread matches"},
           {{"report", events, "--tid", "x"}, "not a list of ids"},
           {{"report", events, "--metric", "note=1"}, "already a column"},
           {{"report", times, "--by-function"}, "have an address"},
           {{"report", times, "--tid", "1"}, "does not tell threads apart"},
           {{"report", events, times}, "but the first file counts"},
           {{"diff", events}, "takes two files"},
           {{"diff", events, events, "--fail-above", "instructions=1"}, "is not EVENT=PERCENT%"},
           {{"record", "-o", "%x", "echo", "ran"}, "stands for nothing"},
           {{"record", "-o", "no/where", "echo", "ran"}, "create its folder"},
           {{"record", "-x,", "echo", "ran"}, "give that to `perfslice report`"},
           {{"record", "--metric", "m=cycels", "echo", "ran"}, "unknown event"}}) {
    const Result result = run(perfslice(arguments));
    EXPECT_EQ(result.status, 125) << cause;
    EXPECT_EQ(result.out, "") << cause;
    EXPECT_THAT(lines_of(result.err), testing::ElementsAre(HasSubstr(cause)));
  }
  EXPECT_EQ(folder_.read("copy"), contents_of(events));
}

TEST_F(Commands, GoldenNamesOutlastTheirBinary) {
  const Csv functions =
      report_csv({SOURCE_DIR "/tests/recording/golden/version-1-symbols.slices", "--by-function"});
  EXPECT_THAT(functions.texts("function"), testing::ElementsAre("fib", "descend", "_start"));
}

// Holds our totals of a file against the sums of the periods that `perf script` prints.
void expect_agreement_with_perf(const std::string& path) {
  const Result ours = run({perfslice_path(), "report", path, "--totals", "--format", "csv"});
  ASSERT_EQ(ours.status, 0) << ours;
  const Result script =
      run({"perf", "script", "-f", "--no-itrace", "-i", path, "-F", "period,event"});
  std::map<std::string, uint64_t> sums;
  std::istringstream lines(script.out);
  std::string event;
  for (uint64_t period = 0; lines >> period >> event;)
    sums[event.substr(0, event.size() - 1)] += period;
  // An older perf refuses a longer attr.
  EXPECT_TRUE(!sums.empty() || path.ends_with("attr136.data")) << script;
  for (const auto& [name, sum] : sums) EXPECT_EQ(Csv(ours.out).sum(name), sum) << path;
}

TEST(PerfScript, AgreesOnFilesFromRealPmus) {
  const std::string folder = SOURCE_DIR "/../shared/perf-samples";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << folder << " is not there";
  if (!is_installed("perf")) GTEST_SKIP() << "perf is not installed";
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == ".data") expect_agreement_with_perf(entry.path());
  }
}

TEST_F(Commands, PerfScriptAgreesOnFreshFiles) {
  const Words program = {kPhases, "60000000", "1000000", "fork"};
  const std::string path = folder_.path("perf.data");
  for (const Words& options :
       {Words{"-e", "cpu-clock:u,page-faults:u"}, Words{"-z", "-g", "-e", "cpu-clock:u"},
        Words{"-e", "{cpu-clock,page-faults}:uS"}}) {
    const Result perf = run(Words{"env", "perf", "record", "-N", "-o", path} + options + program);
    if (perf.status != 0) GTEST_SKIP() << "perf cannot record here: " << perf.err;
    expect_agreement_with_perf(path);
    EXPECT_EQ(report_csv({"--by-function", path}).texts("function").at(0), "first_phase");
    const Csv totals = report_csv({"--totals", path});
    EXPECT_EQ(report_csv({"-I", "1ms", path}).sum(totals.header()[3]),
              totals.sum(totals.header()[3]));
  }
}

}  // namespace
}  // namespace perfslice::test
