// record and report as a user runs them.
#include <csignal>
#include <filesystem>

#include "analysis/rows/row_pipeline.h"
#include "measure/measurement.h"
#include "recording/commands.h"
#include "recording/runs.h"

namespace perfslice::test {
namespace {

TEST_F(Recorded, ReportGivesTheRowsOfStatAtThatIntervalOrAMultiple) {
  const Words command = {kPhases, "100000", "100000"};
  ASSERT_EQ(record("run.slices", command).status, 0);
  for (const char* interval : {"10k:instructions", "70k:instructions"}) {
    Words options = kExactly;
    *std::ranges::find(options, "10k:instructions") = interval;
    const Result live =
        run(perfslice(Words{"stat"} + options + Words{"--format", "csv", "-o", "-"} + command));
    EXPECT_EQ(report_csv({"-I", interval}).anonymous_rows(), Csv(live.out).anonymous_rows());
  }
  EXPECT_EQ(report_csv({"--totals"}).sum("branches"), report_csv({}).sum("branches"));
}

TEST_F(Recorded, IntervalCountShortensOnlyTheListing) {
  record("run.slices", {kPhases, "100000", "1"}, kExactly + Words{"--interval-count", "3"});
  EXPECT_EQ(report_csv({}).sum("instructions"), 30'000U);
  EXPECT_EQ(report_csv({"--totals", "--to", "200k"}).sum("instructions"), 200'000U);
  const uint64_t total = report_csv({"--totals"}).sum("instructions");
  EXPECT_EQ(report_csv({"--by-function"}).sum("instructions"), total);
  EXPECT_EQ(report_csv({"-I", "20k:instructions"}).sum("instructions"), total);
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

TEST_F(Recorded, TheProgramsOutputStaysOutOfARecordingOnStdout) {
  for (const char* output : {"-", "/dev/stdout"}) {
    const Result recorded = record(output, {"echo", "ran"}, kExactly + Words{"-q"});
    EXPECT_EQ(recorded.err, "ran\n");
    folder_.write("f", recorded.out);
    EXPECT_GT(report_csv({"f"}).sum("instructions"), 0U);
  }
  const Result mixed =
      run(in_shell("\"$@\" 2>&1", perfslice({"record", "-o", "-", "echo", "ran"})));
  EXPECT_EQ(mixed.status, 125);
  EXPECT_THAT(lines_of(mixed.out), testing::ElementsAre(HasSubstr("mixed into the recording")));
}

TEST_F(Recorded, AModelsRecordedParametersRepeatTheRun) {
  const Words options = kExactly + Words{"-e", "model/cycles/", "--cpu-model"};
  const Words command = {kPhases, "100000", "100000"};
  record("preset", command, options + Words{"skylake"});
  const Csv header = report_csv({"preset", "--header"});
  const Words keys = header.texts("key");
  const auto value = [&](const char* key) {
    return header.texts("value").at(
        static_cast<size_t>(std::ranges::find(keys, key) - keys.begin()));
  };
  EXPECT_THAT(value("model"), HasSubstr("skylake, version"));
  record("repeat", command, options + Words{folder_.write("model.json", value("parameters"))});
  EXPECT_EQ(report_csv({"repeat"}).anonymous_rows(), report_csv({"preset"}).anonymous_rows());
  EXPECT_EQ(report({"preset", "--top", "3", "--by", "IPC", "-x,"}).out,
            report({"preset", "--top", "3", "--by", "instructions/cycles", "-x,"}).out);
}

TEST_F(Recorded, AHostileCommandStaysTextInEveryView) {
  record("f", {"true", "\x1b[2J\n| <img src=x> \"\xff"});
  for (const Words& view : {Words{"report", "f", "--header"}, Words{"report", "f", "--totals"},
                            Words{"report", "f", "--summary"}, Words{"diff", "f", "f"}}) {
    EXPECT_THAT(run(perfslice(view)).out, HasSubstr(R"(true \x1b[2J\x0a| <img src=x> "\xff)"));
  }
  EXPECT_THAT(diff({"f", "f", "--format", "markdown"}).out, HasSubstr(R"(\| &lt;img src=x\>)"));
  EXPECT_THAT(report({"f", "--header", "-j"}).out, HasSubstr(R"(\u001b[2J\n| <img src=x> \")"));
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
           {{"report", events, "--tid", "x"}, "is not an id"},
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

TEST(Measurement, GivesItsRowsToAnySink) {
  if (const std::string reason = unavailable("perf"); !reason.empty()) GTEST_SKIP() << reason;
  Request request{.engine = Engine::kPerf, .interval = parse_interval("2:page-faults")};
  request.program.argv = {kPhases, "100000", "1"};
  const Measurement measurement(request);
  struct Widths final : RowSink {
    void rows(const RowBatch& batch) override {
      for (const Row& row : batch.rows) all.push_back(row.counts[0]);
    }
    std::vector<uint64_t> all;
  } widths;
  const Query everything;
  RowPipeline pipeline(measurement.job(), everything, widths);
  EXPECT_EQ(measurement.run(pipeline), 0);
  ASSERT_GT(widths.all.size(), 5U);
  widths.all.pop_back();
  EXPECT_THAT(widths.all, testing::Each(2U));
}

}  // namespace
}  // namespace perfslice::test
