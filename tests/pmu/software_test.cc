// Targets, periods and events that need no PMU.
#include <sys/stat.h>
#include <sys/wait.h>

#include "core/boundaries.h"
#include "core/error.h"
#include "engine/perf/perf_source.h"
#include "events/event_list.h"
#include "os/child.h"
#include "os/perf_event.h"
#include "os/proc.h"
#include "plan/plan.h"
#include "pmu/fixtures.h"

namespace perfslice::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::Each;
using testing::ElementsAre;
using testing::Ge;
using testing::HasSubstr;
using testing::Le;

const Words kEvery100 = {"--engine", "perf", "-I", "100:page-faults", "-e", "minor-faults"};
const Words kFourThreads = {"migrate", "1000", "2000", "3000", "4000"};

// Starting a static program or a thread adds a few.
auto about(uint64_t faults, uint64_t tasks = 1) {
  return AllOf(Ge(faults), Le(faults + tasks * 90));
}

std::vector<uint64_t> sums_of_whole_rows(const Csv& csv) {
  std::vector<uint64_t> sums;
  for (const Csv& thread : csv.threads()) {
    EXPECT_THAT(full_widths(thread), Each(100U));
    sums.push_back(thread.sum("page-faults"));
  }
  std::ranges::sort(sums);
  return sums;
}

class Targets : public WithPerfEvents {};

TEST_F(Targets, ThreadsThatMigrateHaveExactRowsThatSumToTheTotals) {
  const CsvResult result =
      run_csv(kEvery100 + Words{"--summary", "--no-big-num"}, subject(kFourThreads));
  EXPECT_THAT(sums_of_whole_rows(result.csv),
              ElementsAre(about(0), about(1000), about(2000), about(3000), about(4000)));
  EXPECT_THAT(result.err,
              ContainsRegex(" " + std::to_string(result.csv.sum("page-faults")) + " +page-faults"));
  EXPECT_THAT(result.err, HasSubstr("100 full rows: exactly 100; skid: median 0, worst 0"));
}

TEST_F(Targets, SoDoThoseOfAnUnprivilegedUser) {
  if (geteuid() != 0) GTEST_SKIP() << "the other tests are unprivileged already";
  if (kernel_setting("perf_event_paranoid") > 2) GTEST_SKIP() << "only root may count here";
  const Words options = kEvery100 + Words{"--format", "csv", "-o", "-"};
  EXPECT_THAT(sums_of_whole_rows(Csv(run(stat_as_nobody(folder_, options, kFourThreads)).out)),
              ElementsAre(about(0), about(1000), about(2000), about(3000), about(4000)));
  EXPECT_THAT(
      sums_of_whole_rows(Csv(run(stat_as_nobody(folder_, options, {"children", "2", "450"})).out)),
      ElementsAre(about(0), about(450), about(450)));
}

TEST_F(Targets, ShortChildrenFreeTheirDescriptors) {
  const size_t children = is_disposable_machine() ? 300 : 5000;
  const Words command = stat_command(kEvery100 + Words{"--format", "csv", "-o", "-"}) +
                        subject({"children", std::to_string(children), "100"});
  const Result result = run(in_shell(R"(ulimit -n 256; exec "$@")", command));
  EXPECT_EQ(result.err, "");
  const Csv csv(result.out);
  EXPECT_GE(std::ranges::count(csv.numbers("page-faults"), 100), children);
  EXPECT_THAT(csv.texts("note"), Each(testing::AnyOf("", "partial")));
}

TEST_F(Targets, WithoutPtraceNothingIsMissingFromTheTotals) {
  const Words denied = subject({"denying", "ptrace"});
  for (const Words& start : {stat_command({"--no-ptrace"}), denied + stat_command({})}) {
    const Result result =
        run(start + kEvery100 + Words{"--format", "csv", "-o", "-"} + subject(kFourThreads));
    const Csv csv(result.out);
    EXPECT_THAT(result.err, HasSubstr("without ptrace"));
    EXPECT_THAT(csv.sum("page-faults"), about(10'000, 5));
    for (const Csv& thread : csv.threads()) EXPECT_THAT(full_widths(thread), Each(100U));
    if (is_kernel_at_least(6, 12)) {
      EXPECT_GE(csv.threads().size(), 4U);
    }
  }
  const Csv totals =
      run_csv({"--no-ptrace", "--per-thread", "-e", "page-faults"}, subject(kFourThreads)).csv;
  EXPECT_THAT(totals.sum("page-faults"), about(10'000, 5));
}

TEST_F(Targets, ASanitizerBuildIsNotTraced) {
  const Words program = {TEST_PROGRAMS "/sanitized"};
  if (run(Words{"env"} + program).status != 0) GTEST_SKIP() << "it does not run here";
  for (const Words& command : {program, in_shell(R"("$@" && true)", program)}) {
    const CsvResult result = run_csv(kEvery100, command);
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_THAT(result.err, HasSubstr("sanitizer"));
    EXPECT_GE(result.csv.sum("page-faults"), 300U);
  }
}

class Attached : public WithPerfEvents {
 protected:
  // Returns when counting has begun.
  std::unique_ptr<Process> attach(const Words& options) {
    EXPECT_TRUE(eventually([&] { return program_.out() == "ready\n"; }));
    auto tool = std::make_unique<Process>(
        stat_command(options + Words{std::to_string(program_.pid()), "--format", "csv", "-o",
                                     folder_.path("rows")}));
    EXPECT_TRUE(eventually([&] { return folder_.has("rows") && !folder_.read("rows").empty(); }))
        << tool->err();
    return tool;
  }

  void let_threads_run() {
    folder_.write("go", "");
    ASSERT_TRUE(eventually([&] { return program_.out().find("joined") != std::string::npos; }));
  }

  void expect_native_end() {
    folder_.write("go", "");
    folder_.write("end", "");
    const Result result = program_.wait();
    EXPECT_EQ(result.status, 0);
    EXPECT_EQ(result.out, "ready\ndone\njoined\nready\ndone\n");
  }

  Process program_{
      subject({"threads-between", folder_.path("go"), folder_.path("end"), "1000", "2000"})};
};

TEST_F(Attached, CtrlCDetachesAndLeavesItRunning) {
  const auto tool = attach(kEvery100 + Words{"-p"});
  let_threads_run();
  kill(tool->pid(), SIGINT);
  const Result result = tool->wait();
  EXPECT_EQ(result.status, 0);
  const Csv csv(folder_.read("rows"));
  EXPECT_THAT(csv.sum("page-faults"), about(3000, 3));
  if (result.err.find("without ptrace") == std::string::npos) {
    EXPECT_THAT(sums_of_whole_rows(csv), ElementsAre(about(0), about(1000), about(2000)));
  }
  EXPECT_THAT(read_file("/proc/" + std::to_string(program_.pid()) + "/status").value(),
              HasSubstr("TracerPid:\t0"));
  expect_native_end();
}

TEST_F(Attached, ItEndsWithTheProcess) {
  const auto tool = attach({"-I", "5", "-e", "page-faults", "-p"});
  expect_native_end();
  EXPECT_EQ(tool->wait().status, 0);
  EXPECT_THAT(Csv(folder_.read("rows")).sum("page-faults"), about(3000, 3));
}

TEST_F(Attached, OneThreadIsCountedAlone) {
  const auto tool = attach(kEvery100 + Words{"-t"});
  expect_native_end();
  EXPECT_EQ(tool->wait().status, 0);
  const Csv csv(folder_.read("rows"));
  EXPECT_THAT(csv.numbers("tid"), ElementsAre(program_.pid()));
  EXPECT_THAT(csv.sum("page-faults"), about(1));
}

TEST_F(Attached, TheProcessSurvivesOurDeath) {
  const auto tool = attach(kEvery100 + Words{"-p"});
  kill(tool->pid(), SIGKILL);
  expect_native_end();
}

TEST_F(Targets, EachCpuHasAClock) {
  if (!is_disposable_machine()) GTEST_SKIP() << "it would count other people's processes";
  const Csv csv = run_csv(kEvery100 + Words{"-a"}, subject(kFourThreads)).csv;
  EXPECT_GE(csv.sum("page-faults"), 10'000U);
  EXPECT_THAT(csv.numbers("cpu"), testing::Contains(0U));
  EXPECT_GE(std::ranges::count(csv.numbers("page-faults"), 100), 98);
  const Csv summed = run_csv({"-C", "0", "-I", "10", "-e", "cpu-clock"}, {"sleep", "0.1"}).csv;
  EXPECT_NEAR(summed.sum("cpu-clock"), summed.sum("time-ns"), 1e7);
}

class Switching : public WithPerfEvents {
 protected:
  CsvResult controlled(const Words& options) {
    const std::string commands = folder_.path("ctl");
    const std::string acks = folder_.path("ack");
    mkfifo(commands.c_str(), 0600);
    mkfifo(acks.c_str(), 0600);
    return run_csv(options + Words{"-D", "-1", "--control", "fifo:" + commands + "," + acks},
                   subject({"controlled", commands, acks, "300"}));
  }
};

TEST_F(Switching, OnlyWhatIsEnabledCounts) {
  for (const Words& options :
       {Words{"-e", "page-faults"}, kEvery100, kEvery100 + Words{"--no-ptrace"},
        Words{"-I", "1", "-e", "page-faults", "--per-thread"}}) {
    uint64_t sum = 0;
    for (const std::string& cell : controlled(options).csv.texts("page-faults"))
      sum += cell.empty() ? 0 : std::stoull(cell);
    EXPECT_THAT(sum, AllOf(Ge(600U), Le(610U))) << options.back();
  }
}

TEST_F(Switching, UnderTheOtherEnginesToo) {
  for (const char* engine : {"step", "translate"}) {
    if (const std::string reason = unavailable(engine); !reason.empty()) GTEST_SKIP() << reason;
    EXPECT_THAT(controlled({"--engine", engine, "-e", "syscalls"}).csv.sum("syscalls"),
                AllOf(Ge(600U), Le(630U)))
        << engine;
  }
}

class Periods : public WithPerfEvents {};

TEST_F(Periods, JitterGivesTheWidthsOfItsSeed) {
  const auto expect_seeded = [](const Words& options, const Words& command) {
    const Csv csv =
        run_csv(options + Words{"-c", "500", "--jitter", "20%", "--seed", "42"}, command).csv;
    ASSERT_GE(csv.size(), 10U);
    Boundaries expected(500, 100, 42);
    for (const uint64_t width : full_widths(csv)) {
      ASSERT_EQ(width, expected.width());
      expected.advance();
    }
  };
  expect_seeded({"-e", "{page-faults,minor-faults}:S"}, subject({"faults", "6000"}));
  shrink_environment();
  if (unavailable("step").empty()) expect_seeded({"--engine", "step"}, subject({"loop", "1000"}));
}

TEST_F(Periods, ARateCutsCpuTime) {
  const Csv csv = run_csv({"-F", "2000", "-e", "task-clock"}, subject({"loop", "30000000"})).csv;
  EXPECT_THAT(csv.size(), AllOf(Ge(3U), Le(csv.sum("task-clock") / 450'000 + 2)));
}

TEST_F(Periods, JitterOnTimeStopsThreadsAndTheySurviveOurDeath) {
  expect_to_survive_a_kill({"-I", "100us:task-clock", "--jitter", "50%", "-e", "faults"}, 50);
}

class Kinds : public WithPerfEvents {};

TEST_F(Kinds, ATracepointIsAClock) {
  if (!tracepoint_folder()) GTEST_SKIP() << "tracefs is not readable";
  const Csv csv = run_csv({"-I", "10:syscalls:sys_enter_madvise", "-e", "faults/name=pf/"},
                          subject({"faults", "55"}))
                      .csv;
  EXPECT_THAT(csv.numbers("syscalls:sys_enter_madvise"), ElementsAre(10, 10, 10, 10, 10, 5));
  EXPECT_EQ(csv.numbers("pf").at(2), 10U);
}

TEST_F(Kinds, MoreBreakpointsThanRegistersTakePasses) {
  const uint64_t address = std::stoull(run(subject({"writes", "0"})).out, nullptr, 16);
  std::string events;
  for (int word = 0; word < 7; ++word) {
    events +=
        "mem:" + std::to_string(address + 8 * word) + "/8:w:u/name=w" + std::to_string(word) + "/,";
  }
  const Words program = subject({"writes", "30"});
  if (run_stat(Words{"-e", events} + program).err.find("--passes") == std::string::npos) {
    GTEST_SKIP() << "this CPU has no breakpoints, or enough";
  }
  const Csv csv = run_csv({"--passes", "-c", "10", "-e", events}, program).csv;
  for (uint64_t word = 0; word < 7; ++word) {
    EXPECT_EQ(csv.sum("w" + std::to_string(word)), 30 * (word + 1));
    EXPECT_EQ(csv.numbers("w" + std::to_string(word)).at(1), 10 * (word + 1));
  }
}

TEST_F(Kinds, ListAndDoctorAgreeWithWhatRuns) {
  EXPECT_THAT(run({perfslice_path(), "list", "page-f"}).out,
              ContainsRegex("page-faults +software +perf\n"));
  EXPECT_THAT(
      run({perfslice_path(), "list", "--vendor", "amd", "--explain", "cpu/event=0x28f,umask=0x03/"})
          .out,
      HasSubstr("0x20000038f"));
  const bool counts = run_stat({"--engine", "perf", "-e", "cycles", "true"}).status == 0;
  EXPECT_THAT(run({perfslice_path(), "doctor", "--json"}).out,
              HasSubstr(counts ? R"("pmu": true)" : R"("pmu": false)"));
  EXPECT_THAT(run(subject({"denying", "perf_event_open", perfslice_path(), "doctor"})).out,
              ContainsRegex("seccomp +unavailable"));
}

// Keeps what a source reports, and runs `on_row` for each row.
class Collector final : public Sink {
 public:
  void snapshots(const Batch& batch) override {
    for (const uint64_t address : batch.addresses()) {
      const auto holder = std::ranges::find_if(mappings_, [&](const CodeMapping& each) {
        return each.pid == batch.thread().pid && each.start <= address && address < each.end;
      });
      paths.push_back(holder != mappings_.end() ? holder->path : "unknown");
      if (on_row) on_row();
    }
  }
  void thread_ended(const Thread& /*thread*/, const Snapshot& /*last*/) override {}
  void tick(uint64_t /*time_ns*/) override {}
  void code_mapped(const CodeMapping& mapping) override {
    mappings_.insert(mappings_.begin(), mapping);
  }
  void idle() override {}

  std::vector<std::string> paths;
  std::function<void()> on_row;

 private:
  std::vector<CodeMapping> mappings_;
};

Job job_for(const std::string& interval, const Words& command) {
  const Request request{.engine = Engine::kPerf,
                        .interval = parse_interval(interval),
                        .events = parse_events("faults")};
  const Plan chosen = plan(request, probe_host(request));
  return {.program = {command[0], command},
          .columns = chosen.layout.columns,
          .clock = chosen.layout.clock,
          .passes = chosen.passes};
}

class Sources : public WithPerfEvents {};

TEST_F(Sources, MappingsComeBeforeTheAddressesInThem) {
  for (const bool ptrace : {true, false}) {
    Job job = job_for("100:page-faults", subject({"family", "2000"}));
    job.addresses = true;
    job.ptrace = ptrace;
    Collector sink;
    const auto source = make_perf_source(job);
    source->start();
    source->run(sink);
    EXPECT_THAT(sink.paths, Each(testing::EndsWith("/subject")));
    EXPECT_GE(sink.paths.size(), ptrace ? 40U : 0U);
  }
}

// The stepping of --exact, with CPU time in the place of a hardware counter.
TEST_F(Sources, SteppingLeavesNoTraceEvenIfItIsCutShort) {
  for (const bool cut_short : {false, true}) {
    const std::string go = cut_short ? "go-later" : "go";
    Job job = job_for("20ms:task-clock", subject({"fragile", folder_.path(go)}));
    job.exact = true;
    Calibration steering = without_stepping(job, job.passes[0]);
    // With the whole period as its margin, it never stops stepping.
    steering.margin = cut_short ? job.clock.period : job.clock.period / 2;
    Collector sink;
    sink.on_row = [&] {
      if (sink.paths.size() < 8) return;
      if (cut_short) throw Error("enough");
      folder_.write(go, "");
    };
    auto source = make_pass_source(job, 0, steering);
    const pid_t pid = source->start();
    int wait_status = 0;
    try {
      wait_status = source->run(sink).exit.wait_status;
    } catch (const Error&) {
      source.reset();
      folder_.write(go, "");
      waitpid(pid, &wait_status, 0);
    }
    EXPECT_EQ(shell_status(wait_status), 7);
  }
}

}  // namespace
}  // namespace perfslice::test
