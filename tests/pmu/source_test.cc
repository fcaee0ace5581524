// The perf engine as a Source, for what the command line cannot reach without a PMU.
#include <sys/wait.h>

#include "core/error.h"
#include "engine/perf/perf_source.h"
#include "events/event_list.h"
#include "os/child.h"
#include "plan/plan.h"
#include "pmu/fixtures.h"

namespace perfslice::test {
namespace {

using testing::Each;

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
  void code_mapped(const CodeMapping& mapping) override {
    mappings_.insert(mappings_.begin(), mapping);
  }

  std::vector<std::string> paths;
  std::function<void()> on_row;

 private:
  std::vector<CodeMapping> mappings_;
};

Job job_for(const std::string& interval, const Words& command) {
  const Request request{.engine = Engine::kPerf,
                        .interval = parse_interval(interval),
                        .events = parse_events("faults")};
  Job job = plan(request, probe_host(request));
  job.program = {command[0], command};
  return job;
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
    Job job = job_for("3ms:task-clock", subject({"fragile", folder_.path(go)}));
    job.exact = true;
    Calibration steering = without_stepping(job, job.passes[0]);
    // With the whole period as its margin, it never stops stepping.
    steering.margin = cut_short ? job.layout.clock.period : job.layout.clock.period / 2;
    Collector sink;
    sink.on_row = [&] {
      if (sink.paths.size() < 5) return;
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
