#include <fmt/core.h>

#include <set>

#include "cli/destination.h"
#include "cli/formulas.h"
#include "cli/host_facts.h"
#include "cli/measurement.h"
#include "cli/reading.h"
#include "cli/recording_file.h"
#include "cli/subcommands.h"
#include "core/text.h"
#include "store/recording_writer.h"
#include "symbols/identities.h"

namespace perfslice {
namespace {

constexpr const char* kRecordExamples = R"(Examples:
  perfslice record -I 1M:instructions -e cycles -o run.slices -- python3 job.py
  mpirun -n 4 perfslice record -I 10M:instructions -o 'run.%h.%r.slices' -- ./solver
)";

std::vector<Symbol> functions_of(const std::string& path) {
  const std::optional<Binary> binary = Binary::open(path);
  return binary ? binary->functions() : std::vector<Symbol>();
}

// A recording on its way to its file, with what `stat` would have said on stderr.
class Recorder final : public RunSink {
 public:
  Recorder(const Header& header, RecordingFile& file, bool keep_symbols, bool quiet)
      : announcement_(header.setup.announcement),
        file_(file),
        quiet_(quiet),
        writer_(header,
                {.write = [this](std::string_view bytes) { file_.write(bytes, stalled_); },
                 .identify = [this](const std::string& path) { return identities_.of(path); },
                 .list_symbols = keep_symbols ? functions_of : nullptr}) {}

  Sink& run_began(int32_t command_pid) override {
    if (writer_.bytes() == 0 && !announcement_.empty() && !quiet_) tell(announcement_);
    return writer_.run_began(command_pid);
  }

  void run_ended(const Outcome& outcome, bool interrupted) override {
    writer_.run_ended(outcome, interrupted);
    for (const std::string& notice : outcome.notices) {
      if (told_.insert(notice).second) tell(notice);
    }
  }

  void end() override {
    if (writer_.bytes() == 0) return;
    writer_.end();
    file_.finish();
    if (!quiet_) tell(fmt::format("wrote {} bytes to {}", writer_.bytes(), file_.name()));
  }

  void on_stall(std::function<void()> action) override { stalled_ = std::move(action); }

 private:
  const std::string announcement_;
  RecordingFile& file_;
  const bool quiet_;
  std::function<void()> stalled_;
  Identities identities_;
  RecordingWriter writer_;
  std::set<std::string> told_;
};

}  // namespace

int run_record(const Arguments& arguments) {
  CommandLine line({"record", "[--] COMMAND [ARGUMENT...]",
                    "Runs a command, and stores its counts for `perfslice report` and `diff`.",
                    fmt::format("{}\n{}\n{}", kEventsHelp, kRecordExamples, kStatusHelp)},
                   CommandLine::Operands::kCommand);
  RunFlags run_flags(line);
  std::optional<std::string> output;
  std::vector<std::string> metrics;
  bool keep_symbols = false;
  bool quiet = false;
  line.value("-o,--output", output, "FILE",
             "Write to FILE (run.slices), or - for stdout. %h is the host, %r the\n"
             "MPI or Slurm rank, %p a pid. An earlier FILE is kept as FILE.old");
  line.values("--metric", metrics, "NAME=FORMULA", "Count its events, and have `report` print it");
  line.flag("--symbols", keep_symbols,
            "Store the names of functions, so that they outlast the binaries");
  line.flag("-q,--quiet", quiet, "Print only what went wrong");
  line.refuse({"--format", "-x", "--field-separator", "-j", "--json-output", "--summary", "-B",
               "--big-num", "--no-big-num", "--append", "--log-fd"},
              "a recording has one format, so give that to `perfslice report`");
  if (!line.parse(arguments)) return 0;
  if (output == "--" || output == "") throw Error("-o has no file name", "give one");

  const std::string path = expand_output_name(output.value_or(kDefaultRecording));
  RunOptions run = run_flags.options();
  run.addresses = run.request.interval.clock.kind == Clock::Kind::kEvent;
  if (keep_symbols && !run.addresses) {
    throw Error("--symbols needs an event clock", "add one, as in -I 100k:instructions");
  }
  add_metric_events(metrics, run.request);
  const Measurement measurement(run);
  parse_metrics(metrics, measurement.setup().layout);

  RecordingFile file(path, measurement.job().program.path);
  Recorder recorder({measurement.setup(), metrics, host_facts()}, file, keep_symbols, quiet);
  return measurement.run(recorder);
}

}  // namespace perfslice
