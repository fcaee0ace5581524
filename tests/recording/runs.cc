#include "recording/runs.h"

#include <random>
#include <stdexcept>

#include "analysis/rows/row_pipeline.h"
#include "os/descriptor.h"
#include "store/recording_writer.h"
#include "support/memory_source.h"

namespace perfslice::test {
namespace {

class RandomRun {
 public:
  RandomRun(uint32_t seed, size_t most, bool with_marks, const Layout& layout)
      : random_(seed),
        most_(most),
        with_marks_(with_marks),
        layout_(layout),
        batch_(layout.columns.size()) {}

  void play(Sink& sink) {
    sink.run_began(100);
    for (uint64_t step = below(80); step != 0; --step) act(sink);
    while (!live_.empty()) end_thread(live_.begin()->first, sink);
    Outcome outcome;
    outcome.exit = {below(4) == 0 ? 9 : 0, now_ns_ + below(1000), below(1000), below(1000)};
    outcome.notices = {"mind \xff this"};
    if (below(4) == 0) outcome.omissions = {"that was left out"};
    outcome.limited = below(8) == 0;
    outcome.row_remarks = {"and this"};
    if (below(4) == 0) outcome.column_times.assign(layout_.columns.size(), {100, below(100)});
    sink.run_ended(outcome);
  }

 private:
  struct State {
    Thread thread;
    std::vector<uint64_t> counts;
    CounterTime time;
  };

  uint64_t below(uint64_t limit) { return random_() % limit; }

  State& state_of(int32_t id) {
    State& state = live_[id];
    if (state.counts.empty()) {
      state.thread = layout_.per_cpu ? Thread{-1, -1, "", id} : Thread{100 + id / 2, 100 + id, "a"};
      state.counts.resize(layout_.columns.size());
    }
    if (below(10) == 0) state.thread.name = below(2) == 0 ? "=b,\"\n" : "\xc3";
    return state;
  }

  Snapshot advance(State& state) {
    for (size_t column = 0; column < state.counts.size(); ++column) {
      // Every width of a series, from none to the widest.
      state.counts[column] += column == 1 ? 7 : random_() >> (18 + below(46));
    }
    state.time.enabled_ns += below(2) * 50;
    state.time.running_ns += below(2) * 20;
    const Notes flags = below(20) == 0 ? 2 * below(16) : 0;
    const Notes lacking = below(40) == 0 ? kLacking.on(below(state.counts.size())) : 0;
    return {state.counts, flags | lacking, state.time, random_()};
  }

  void end_thread(int32_t id, Sink& sink) {
    State& state = state_of(id);
    sink.thread_ended(state.thread,
                      below(3) == 0 ? Snapshot{state.counts, 0, state.time} : advance(state));
    live_.erase(id);
  }

  void mark(const State& state, Sink& sink) {
    const bool by_event = layout_.clock.kind == Clock::Kind::kEvent;
    Mark mark{static_cast<Mark::Kind>(below(3)), "",
              (by_event ? state.counts[0] : now_ns_) + below(9)};
    if (mark.kind != Mark::Kind::kEnd) mark.name = below(2) == 0 ? "m" : "a;\"b\",\n";
    if (below(8) != 0) mark.counts = state.counts;
    sink.marked(state.thread, mark);
  }

  void act(Sink& sink) {
    const auto id = static_cast<int32_t>(below(5));
    const uint64_t choice = below(10);
    if (choice == 0) return end_thread(id, sink);
    if (choice == 1) return sink.code_mapped({100, 4096, 8192, 0, "/bin/true"});
    if (choice < 4 && layout_.clock.kind == Clock::Kind::kWallTime) {
      return sink.tick(now_ns_ += 1000 + below(50));
    }
    State& state = state_of(id);
    for (uint64_t left = with_marks_ ? below(3) : 0; left != 0; --left) mark(state, sink);
    batch_.clear();
    batch_.thread() = state.thread;
    for (uint64_t left = below(most_ + 1); left != 0; --left) batch_.append(advance(state));
    sink.snapshots(batch_);
  }

  std::mt19937_64 random_;
  size_t most_;
  bool with_marks_;
  const Layout& layout_;
  Batch batch_;
  std::map<int32_t, State> live_;
  uint64_t now_ns_ = 0;
};

// Runs `feed` into a renderer, as RowPrinter does.
Report rendered(const Job& job, const Query& query, Format format,
                const std::function<Extent(Sink&)>& feed) {
  Report report;
  TextBuffer text([&](std::string_view piece) { report.text += piece; });
  const Layout layout = result_layout(job.layout, query);
  const auto renderer =
      make_renderer(layout, {.format = format, .separator = ",", .summary_lines = true}, text);
  renderer->begin();
  RowPipeline pipeline(job, query, *renderer);
  report.extent = feed(pipeline);
  if (pipeline.runs() != 0) {
    Summary summary = pipeline.summary();
    report.notices = summary.notices;
    for (const std::string& caveat : pipeline.caveats()) summary.notices.push_back(caveat);
    renderer->end(summary);
  }
  text.flush();
  return report;
}

}  // namespace

MadeUp random_runs(uint32_t seed, size_t most, bool with_marks) {
  std::mt19937 random(seed);
  Header header;
  header.job.subject = {"job", "", "\xff\n"};
  header.job.caveats = {"made up"};
  if (random() % 8 == 0) header.job.row_limit = 5;
  Layout& layout = header.job.layout;
  for (const char* event : {"instructions", "cycles", "task-clock", "branches", "branch-misses"}) {
    layout.listed.push_back(layout.columns.size());
    Column& column = layout.columns.emplace_back();
    column.name = column.event = event;
    column.origin = static_cast<Origin>(random() % 4);
    column.estimation = static_cast<Estimation>(seed / layout.columns.size() % 3);
    if (column.name == "task-clock") column.unit = Unit::kNanoseconds;
    if (random() % 2 == 0)
      column.encoding.emplace<PerfEncoding>().exclude_kernel = random() % 2 == 0;
    if (random() % 4 == 0) break;
  }
  layout.clock = {static_cast<Clock::Kind>(random() % 3), 1000};
  layout.per_thread = random() % 3 == 0;
  layout.per_cpu = !layout.per_thread && random() % 5 == 0;
  const uint32_t runs = random() % 5 == 0 ? 3 : 1;
  return {header, [=](Sink& out) {
            for (uint32_t run = 0; run < runs; ++run)
              RandomRun(seed + run, most, with_marks, layout).play(out);
          }};
}

std::string stat_text(const MadeUp& runs, const Query& query, Format format) {
  return rendered(runs.header.job, query, format,
                  [&](Sink& out) {
                    runs.play(out);
                    return Extent();
                  })
      .text;
}

std::string recording_of(const MadeUp& runs, bool chunk_at_once) {
  std::string file;
  RecordingWriter::Options options;
  options.write = [&](std::string_view bytes) { file += bytes; };
  options.longest_wait = std::chrono::hours(chunk_at_once ? 0 : 1);
  RecordingWriter writer(runs.header, options);
  runs.play(writer);
  writer.end();
  return file;
}

Report report_of(std::string_view file, const ReportOptions& options) {
  MemorySource source(file, options.from_pipe);
  const std::unique_ptr<Input> input = open_input(source, "it");
  if (options.tick_ns != 0) input->cut_by_time(options.tick_ns);
  return rendered(input->header().job, options.query, options.format, [&](Sink& out) {
    return input->replay(out, options.query.needs_rows() ? Detail::kAddresses : Detail::kTotals,
                         {});
  });
}

std::string contents_of(const std::string& path) {
  if (const std::optional<std::string> bytes = read_file(path, size_t{4} << 20)) return *bytes;
  throw std::runtime_error("cannot read " + path);
}

}  // namespace perfslice::test
