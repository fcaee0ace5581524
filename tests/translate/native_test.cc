// Programs that are written to catch a translator out give their native output and status.
#include "translate/fixtures.h"

namespace perfslice::test {
namespace {

using testing::HasSubstr;
using testing::Not;

struct Case {
  std::string name;
  Words command;
  size_t least_threads = 1;
};

std::ostream& operator<<(std::ostream& stream, const Case& test) { return stream << test.name; }

std::vector<Case> all_cases() {
  std::vector<Case> cases;
  for (const std::filesystem::path& source : sources_in("transparent")) {
    cases.push_back({source.stem(),
                     {program(source.stem())},
                     number_after("// threads: ", read_whole(source), 1)});
  }
  for (const std::string topic :
       {"children", "code", "hot", "identity", "resources", "signals", "threads"}) {
    for (const std::string& scenario : lines_of(run({program(topic)}).out)) {
      cases.push_back({topic + "_" + scenario, {program(topic), scenario}});
    }
  }
  return cases;
}

Words in_folder(const TempDir& folder, const Words& command) {
  return Words{"env", "-C", folder.path()} + command;
}

// The most that any process has translated, by the notices of the switch `statistics`; else 0.
uint64_t most_fragments(const Result& result) {
  uint64_t most = 0;
  for (const std::string& line : lines_of(result.err)) {
    if (line.ends_with(" fragments")) most = std::max(most, number_after(" translated ", line));
  }
  return most;
}

Result translate_in(const TempDir& folder, const std::string& switches, const Words& command) {
  const Tuning tuning(switches);
  const Words cache = switches == "statistics" ? Words{"--no-cache"} : Words{};
  return run(in_folder(folder, translate_command(cache +
                                                 Words{"-I", "100k:instructions", "-e", "branches",
                                                       "--format", "csv", "-o", "rows.csv", "--"} +
                                                 command)));
}

// Halfway from what any dynamic program translates to `all` that this one does, so within its own
// code. A static program has fewer in all, and one that is killed tells of none.
uint64_t fragment_in_mid_run(uint64_t all) {
  const uint64_t start_up = most_fragments(translate_in(TempDir(), "statistics", {"true"}));
  return all > start_up ? (start_up + all) / 2 : (all != 0 ? all : start_up) * 3 / 4;
}

class AsNative : public testing::TestWithParam<Case> {
 protected:
  Result expect_as_native(const std::string& switches) const {
    SCOPED_TRACE(switches);
    const TempDir folder;
    const Result result = translate_in(folder, switches, GetParam().command);
    EXPECT_EQ(result.out, native_.out);
    EXPECT_EQ(result.status, native_.status) << result;
    EXPECT_THAT(result.err, Not(HasSubstr("ran natively")));
    const Csv csv(folder.read("rows.csv"));
    expect_whole_rows(csv, 100'000);
    EXPECT_GE(csv.threads().size(), GetParam().least_threads);
    return result;
  }

  Result native_;
};

TEST_P(AsNative, OutputAndStatus) {
  const Case& test = GetParam();
  if (test.name == "async_signals" && !__builtin_cpu_supports("avx2")) {
    GTEST_SKIP() << "this CPU has no AVX2";
  }
  native_ = run(in_folder(TempDir(), test.command));
  ASSERT_NE(native_.out, "") << native_;
  ASSERT_THAT(native_.out, Not(HasSubstr("FAILED")));

  const uint64_t fragments = most_fragments(expect_as_native("statistics"));
  expect_as_native("");  // The first fills the disk cache, and the second runs from it.
  expect_as_native("");
  expect_as_native("cache=1,no-watching");  // A small cache is flushed on the way.

  // Most of these programs are too short to reach the second tier by themselves.
  expect_as_native("hot-after=2");
  expect_as_native("hot-after=5,no-return-pairing");
  expect_as_native("no-late-pairing,no-second-tier");
  const Result switched =
      expect_as_native("pair-after=" + std::to_string(fragment_in_mid_run(fragments)));
  EXPECT_THAT(switched.err, HasSubstr("switched to paired returns")) << fragments << " fragments";
}

// The stages are so short that a thread changes between the two kinds of code all the time.
// Null if there is none.
const char* obstacle_at_fixed_addresses(const Case& test) {
  if (test.name == "async_signals" && !__builtin_cpu_supports("avx2"))
    return "this CPU has no AVX2";
  if (test.name == "identity_break_follows_the_data")
    return "without address randomisation, a PIE's heap lies below it";
  return nullptr;
}

TEST_P(AsNative, WhileSampling) {
  const Case& test = GetParam();
  if (const char* reason = obstacle_at_fixed_addresses(test)) GTEST_SKIP() << reason;
  const Result native = run(in_folder(TempDir(), test.command));
  const TempDir folder;
  const Tuning tuning("gap=30000,warm-up=1000,window=1000");
  const Result result =
      run(in_folder(folder, translate_command(Words{"--sample", "-I", "100k:instructions", "-e",
                                                    "model/branch-misses/", "--format", "csv", "-o",
                                                    "rows.csv", "--"} +
                                              test.command)));
  EXPECT_EQ(result.out, native.out);
  EXPECT_EQ(result.status, native.status) << result;
  expect_whole_rows(Csv(folder.read("rows.csv")), 100'000);
}

TEST_P(AsNative, InBothOfThePasses) {
  const Case& test = GetParam();
  if (const char* reason = obstacle_at_fixed_addresses(test)) GTEST_SKIP() << reason;
  // Each run gets a folder of its own.
  const Words command = in_shell(R"(mkdir $$ && cd $$ && exec "$@")", test.command);
  const Result native = run(in_folder(TempDir(), command));
  const Result result =
      run(in_folder(TempDir(), translate_command(Words{"--passes", "-I", "20k:instructions", "-e",
                                                       "cycles", "-o", "rows", "--"} +
                                                 command)));
  const bool uses_gs =
      test.name == "own_gs_base" || test.name == "identity_gs_with_rip_relative_operands";
  EXPECT_EQ(result.out, uses_gs ? native.out : native.out + native.out);
  EXPECT_EQ(result.status, native.status) << result;
}

INSTANTIATE_TEST_SUITE_P(Case, AsNative, testing::ValuesIn(all_cases()),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace perfslice::test
