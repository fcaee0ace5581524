// Random programs, run natively, stepped and translated. Set PERFSLICE_SEEDS=FIRST:COUNT to try
// other programs than the usual ones.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "differential/random_program.h"
#include "engine/translate/configuration.h"
#include "support/process.h"

namespace perfslice::test {
namespace {

const Words kAllEvents = {"instructions",   "branches", "conditional-branches",
                          "taken-branches", "calls",    "returns",
                          "loads",          "stores",   "syscalls"};

// Each makes the translator emit another kind of code. The first event is the clock.
struct Setting {
  uint64_t period;
  Words events;
  Words modelled = {};  // Simulated as well.
};
const std::vector<Setting> kSettings = {
    {1, kAllEvents},
    {7, {"instructions", "branches"}},
    {5000, {"instructions"}},
    {700, {"instructions", "branches"}},
    {4100, {"instructions", "branches"}},
    {1500, {"instructions", "loads"}},
    {1, {"syscalls", "instructions"}},
    {1, {"syscalls", "instructions", "loads", "calls"}},
    {1, {"syscalls", "instructions", "loads"}},
    {3, {"taken-branches", "instructions", "stores"}},
    {11, {"instructions", "taken-branches"}},
    {2, {"calls", "returns", "conditional-branches", "instructions"}},
    {13, {"stores", "loads", "branches", "instructions"}},
    {1, kAllEvents, {"model/cycles/"}},
    {5, {"taken-branches", "instructions", "loads"}, {"branch-misses"}},
};

// Operands are reached in a different way from each: absolutely, through a register, and (with the
// code cache near the top of memory) relative to rip.
constexpr std::array<uint64_t, 3> kAddresses = {0x400000, 0x1000'0000'0000, 0x7fff'b000'0000};

using Rows = std::vector<std::vector<uint64_t>>;

// The rows that follow from what each instruction did.
Rows expected_rows(const Csv& steps, const Setting& setting) {
  Rows columns;
  for (const std::string& event : setting.events) columns.push_back(steps.numbers(event));
  Rows rows;
  bool open = false;
  for (size_t step = 0; step < steps.size(); ++step) {
    if (!std::exchange(open, true)) rows.emplace_back(columns.size());
    for (size_t at = 0; at < columns.size(); ++at) rows.back()[at] += columns[at][step];
    open = rows.back()[0] != setting.period;
  }
  return rows;
}

Rows rows_of(const Csv& csv, const Words& events) {
  Rows rows(csv.size());
  for (const std::string& event : events) {
    const std::vector<uint64_t> column = csv.numbers(event);
    for (size_t row = 0; row < rows.size(); ++row) rows[row].push_back(column[row]);
  }
  return rows;
}

std::set<uint64_t> steps_with(const Csv& steps, const Words& events) {
  std::set<uint64_t> indices;
  for (const std::string& event : events) {
    for (uint64_t index = 0; const uint64_t count : steps.numbers(event)) {
      if (count != 0) indices.insert(index);
      ++index;
    }
  }
  return indices;
}

template <typename Sequence>
testing::AssertionResult same(const Sequence& got, const Sequence& wanted, const char* unit) {
  if (got == wanted) return testing::AssertionSuccess();
  const auto [ours, theirs] = std::mismatch(got.begin(), got.end(), wanted.begin(), wanted.end());
  auto failure = testing::AssertionFailure() << got.size() << " for " << wanted.size() << " "
                                             << unit << ", which part at " << ours - got.begin();
  if (ours != got.end() && theirs != wanted.end()) {
    failure << ": " << testing::PrintToString(*ours) << " for " << testing::PrintToString(*theirs);
  }
  return failure;
}

class Differential : public testing::TestWithParam<uint32_t> {
 protected:
  void SetUp() override {
    const std::string source = folder_.write("program.s", random_program(GetParam()));
    const Result built =
        run({"gcc", "-nostdlib", "-static", "-Wl,-z,noexecstack", "-o", program_, source,
             fmt::format("-Wl,-Ttext-segment={:#x}", kAddresses[GetParam() % kAddresses.size()])});
    ASSERT_EQ(built.status, 0) << built;
    native_ = run({program_});
    ASSERT_EQ(native_.status, 0) << "the program is at fault: " << native_.err;
  }

  void TearDown() override {
    if (HasFailure()) std::puts(run({"objdump", "-d", "-Mintel", program_}).out.c_str());
  }

  // Checks that it behaves as natively, and returns its rows.
  Csv measure(const std::string& engine, const Setting& setting, const std::string& switches = "") {
    const Result result =
        run(Words{"env", fmt::format("{}={}", kTuningVariable, switches)} +
            stat_command({"--engine", engine, "--reproducible", "--format", "csv", "-o",
                          folder_.path("rows"), "-I",
                          fmt::format("{}:{}", setting.period, setting.events[0]), "-e",
                          fmt::format("{}", fmt::join(setting.events + setting.modelled, ",")),
                          "--", program_}));
    EXPECT_EQ(result.status, 0) << result.err;
    EXPECT_TRUE(same(result.out, native_.out, "bytes of state after `data`"));
    return Csv(folder_.read("rows"));
  }

  void compare(const Csv& steps, const Setting& setting, const std::string& switches) {
    SCOPED_TRACE(fmt::format("every {} of {}, with switches '{}'", setting.period,
                             fmt::join(setting.events + setting.modelled, ","), switches));
    EXPECT_TRUE(same(rows_of(measure("translate", setting, switches), setting.events),
                     expected_rows(steps, setting), "rows"));
  }

  // The instructions that have lines. It checks that the program behaves as natively.
  std::set<uint64_t> traced(const std::string& what, const std::string& switches) {
    const Result result = run({"env", fmt::format("{}={}", kTuningVariable, switches),
                               perfslice_path(), "trace", "--reproducible", "--what", what,
                               "--format", "csv", "-o", folder_.path("lines"), "--", program_});
    EXPECT_EQ(result.status, 0) << result.err;
    EXPECT_TRUE(same(result.out, native_.out, "bytes of state after `data`"));
    const std::vector<uint64_t> indices = Csv(folder_.read("lines")).numbers("index");
    return {indices.begin(), indices.end()};
  }

  uint64_t clusters_compiled() const {
    const std::string told =
        run(Words{"env", fmt::format("{}=hot-after=1,statistics", kTuningVariable)} +
            stat_command({"--engine", "translate", "-e", "instructions", program_}))
            .err;
    constexpr std::string_view kBefore = " compiled ";
    return std::stoull(told.substr(told.find(kBefore) + kBefore.size()));
  }

  TempDir folder_;
  std::string program_ = folder_.path("program");
  Result native_;
};

TEST_P(Differential, StateAndCountsAgree) {
  const Csv steps = measure("step", kSettings[0]);
  const Words pairings = {"no-return-pairing", "no-late-pairing"};
  // A program this short would not reach the second tier otherwise.
  const Words tiers = {"hot-after=1", "hot-after=3", ""};
  for (const Setting& setting : kSettings) {
    for (const std::string& pairing : pairings) {
      for (const std::string& tier : tiers) compare(steps, setting, pairing + "," + tier);
    }
  }

  // Over the seeds, every switch meets every setting in both ways.
  const Words switches = optimisation_switches();
  size_t turn = GetParam();
  for (const std::string& off : switches + Words{fmt::format("{}", fmt::join(switches, ","))}) {
    compare(steps, kSettings[turn++ % kSettings.size()],
            off + "," + pairings[GetParam() % 2] + "," + tiers[GetParam() / 2 % 2]);
  }

  const std::string& pairing = pairings[GetParam() % 2];
  EXPECT_EQ(traced("branches", pairing), steps_with(steps, {"branches"}));
  EXPECT_EQ(traced("memory", pairing), steps_with(steps, {"loads", "stores"}));

  EXPECT_GT(clusters_compiled(), 0);

  // A clock of ticks stops anywhere.
  const Csv timed = measure(
      "translate", {100U << GetParam() % 8, {"cycles", "instructions", "branches"}}, tiers[0]);
  EXPECT_EQ(timed.sum("instructions"), steps.size());
  EXPECT_EQ(timed.sum("branches"), steps.sum("branches"));
}

auto seeds() {
  uint32_t first = 0;
  uint32_t count = 18;
  if (const char* wanted = std::getenv("PERFSLICE_SEEDS")) {
    std::sscanf(wanted, "%u:%u", &first, &count);
  }
  return testing::Range(first, first + count);
}

INSTANTIATE_TEST_SUITE_P(Seed, Differential, seeds(), testing::PrintToStringParamName());

}  // namespace
}  // namespace perfslice::test
