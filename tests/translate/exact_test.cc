// The translator's rows are those of single-stepping, to the instruction.
#include <array>
#include <cstring>

#include "engine/translate/configuration.h"
#include "translate/fixtures.h"

namespace perfslice::test {
namespace {

const Words kEvents = {"instructions",   "branches", "conditional-branches",
                       "taken-branches", "calls",    "returns",
                       "loads",          "stores",   "syscalls"};

using Indices = std::vector<size_t>;  // Into kEvents.

// The events of every instruction of one run under the step engine.
class Trace {
 public:
  explicit Trace(const std::string& path) {
    Words options = {"--engine", "step", "-I", "1:instructions"};
    for (const std::string& event : kEvents) options = options + Words{"-e", event};
    const CsvResult result = run_csv(options, {path});
    EXPECT_EQ(result.status, 0) << result;
    for (const std::string& event : kEvents) columns_.push_back(result.csv.numbers(event));
  }

  // Rows as Csv::anonymous_rows() gives them. The first event is the clock.
  Words rows(const Indices& events, uint64_t period) const {
    Words rows;
    std::vector<uint64_t> counts(events.size());
    const auto cut = [&](const char* note) {
      std::string row = std::to_string(rows.size()) + ",";
      for (uint64_t& count : counts) row += std::to_string(std::exchange(count, 0)) + ",";
      rows.push_back(row + note);
    };
    for (size_t step = 0; step < columns_[0].size(); ++step) {
      for (size_t at = 0; at < events.size(); ++at) counts[at] += columns_[events[at]][step];
      if (counts[0] == period) cut("");
    }
    if (*std::max_element(counts.begin(), counts.end()) != 0) cut("partial");
    return rows;
  }

 private:
  std::vector<std::vector<uint64_t>> columns_;
};

Indices all_events_led_by(size_t clock) {
  Indices events = {clock};
  for (size_t event = 0; event < kEvents.size(); ++event) {
    if (event != clock) events.push_back(event);
  }
  return events;
}

// Each switch alone, and then all at once. Code is hot almost at once.
Words tunings() {
  Words tunings;
  std::string all;
  for (const std::string& name : optimisation_switches()) {
    tunings.push_back(name + ",hot-after=2");
    all += tunings.back() + ",";
  }
  return tunings + Words{all, "hot-after=1"};
}

class Exact : public testing::TestWithParam<std::filesystem::path> {
 protected:
  void SetUp() override {
    if (source_.find("needs: avx512f") != std::string::npos && !__builtin_cpu_supports("avx512f")) {
      GTEST_SKIP() << "this CPU has no AVX-512";
    }
  }

  void expect_rows(const Trace& trace, const Indices& events, uint64_t period) const {
    Words options = {"-I", std::to_string(period) + ":" + kEvents[events[0]]};
    for (const size_t event : events) options = options + Words{"-e", kEvents[event]};
    SCOPED_TRACE(testing::PrintToString(options));
    const CsvResult result = translate(options, {path_});
    ASSERT_EQ(result.status, 0) << result;
    const Words rows = result.csv.anonymous_rows();
    const Words expected = trace.rows(events, period);
    for (size_t row = 0; row < std::min(rows.size(), expected.size()); ++row) {
      ASSERT_EQ(rows[row], expected[row]);
    }
    ASSERT_EQ(rows.size(), expected.size());
  }

  std::string source_ = read_whole(GetParam());
  std::string path_ = program(GetParam().stem());
};

TEST_P(Exact, TotalsAreThoseDerivedInTheSource) {
  const Csv csv = translate({"-e", "instructions,branches"}, {path_}).csv;
  EXPECT_EQ(csv.sum("instructions"), number_after("expect: instructions=", source_));
  EXPECT_EQ(csv.sum("branches"), number_after(" branches=", source_));
}

TEST_P(Exact, RowsAreThoseOfSingleStepping) {
  const std::string reason = unavailable("step");
  if (!reason.empty()) GTEST_SKIP() << reason;
  const Trace trace(path_);

  for (size_t clock = 0; clock < kEvents.size(); ++clock) {
    for (const uint64_t period : {3, 64, 1000})
      expect_rows(trace, all_events_led_by(clock), period);
    // Fewer events are counted by other code.
    expect_rows(trace, {clock}, 1);
    if (clock != 0) expect_rows(trace, {0, clock}, 97);
  }
  for (const std::string& switches : tunings()) {
    SCOPED_TRACE(switches);
    const Tuning tuning(switches);
    expect_rows(trace, {0, 1}, 7);
    expect_rows(trace, {0, 1}, 997);
    expect_rows(trace, all_events_led_by(0), 1000);
    expect_rows(trace, all_events_led_by(3), 13);
  }
}

INSTANTIATE_TEST_SUITE_P(Case, Exact, testing::ValuesIn(sources_in("exact")),
                         [](const auto& test) { return test.param.stem().string(); });

TEST(ExactCounts, AllNineEventsAreThoseDerivedInTheSource) {
  Words options;
  for (const std::string& event : kEvents) options = options + Words{"-e", event};
  EXPECT_THAT(translate(options, {program("every_event")}).csv.anonymous_rows(),
              testing::ElementsAre("0,112,47,26,34,10,10,34,33,1,"));
}

TEST(ExactCounts, AsynchronousSignalsAddOnlyTheirHandlers) {
  for (const std::string& switches : tunings() + Words{""}) {
    SCOPED_TRACE(switches);
    const Tuning tuning(switches);
    const CsvResult result = translate({"-I", "100k:instructions", "-e", "branches,syscalls"},
                                       {program("interrupted_loop")});
    std::array<uint64_t, 2> words = {};
    ASSERT_EQ(result.out.size(), sizeof words) << result;
    std::memcpy(words.data(), result.out.data(), sizeof words);
    const auto [rounds, signals] = words;
    EXPECT_EQ(result.csv.sum("instructions"), 27 + 10 * rounds + 4 * signals);
    EXPECT_EQ(result.csv.sum("branches"), 4 * rounds + signals);
    EXPECT_EQ(result.csv.sum("syscalls"), 5 + signals);
    expect_whole_rows(result.csv, 100'000);
  }
}

TEST(ExactCounts, CrossSignalsForkAndExec) {
  const Words options = {"--per-thread", "-e", "instructions,syscalls"};
  const Words command = {program("signals_and_children"), program("every_event")};
  EXPECT_THAT(translate(options, command).csv.anonymous_rows(),
              testing::UnorderedElementsAre("0,41,8,", "0,119,2,"));
  EXPECT_THAT(translate(options + Words{"--no-inherit"}, command).csv.anonymous_rows(),
              testing::ElementsAre("0,41,8,"));
}

TEST(ExactCounts, FlushesWhileThreadsRunChangeNoCount) {
  const Words command = {program("code"), "much_code_in_threads"};
  const auto rows_of_workers = [&](const std::string& switches) {
    const Tuning tuning(switches);
    const CsvResult result = translate({"-I", "50k:instructions", "-e", "branches"}, command);
    EXPECT_EQ(result.out, run(command).out);
    // What follows a worker's loop depends on the other threads.
    std::vector<Words> rows;
    for (const Csv& thread : result.csv.threads()) {
      if (thread.sum("instructions") < 1'000'000 || thread.texts("pid") == thread.texts("tid"))
        continue;
      rows.push_back(thread.anonymous_rows());
      rows.back().pop_back();
    }
    return rows;
  };
  const std::vector<Words> expected = rows_of_workers("");
  EXPECT_THAT(expected, testing::SizeIs(3));
  EXPECT_EQ(rows_of_workers("cache=1"), expected);
}

}  // namespace
}  // namespace perfslice::test
