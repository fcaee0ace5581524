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
       {"children", "code", "identity", "resources", "signals", "threads"}) {
    for (const std::string& scenario : lines_of(run({program(topic)}).out)) {
      cases.push_back({topic + "_" + scenario, {program(topic), scenario}});
    }
  }
  return cases;
}

Words in_folder(const TempDir& folder, const Words& command) {
  return Words{"env", "-C", folder.path()} + command;
}

class AsNative : public testing::TestWithParam<Case> {};

TEST_P(AsNative, OutputAndStatus) {
  const Case& test = GetParam();
  if (test.name == "async_signals" && !__builtin_cpu_supports("avx2")) {
    GTEST_SKIP() << "this CPU has no AVX2";
  }
  const Result native = run(in_folder(TempDir(), test.command));
  ASSERT_NE(native.out, "") << native;
  ASSERT_THAT(native.out, Not(HasSubstr("FAILED")));

  // A small cache is flushed on the way.
  for (const char* switches : {"", "cache=1,no-watching"}) {
    SCOPED_TRACE(switches);
    const Tuning tuning(switches);
    const TempDir folder;
    const Result result =
        run(in_folder(folder, translate_command(Words{"-I", "100k:instructions", "-e", "branches",
                                                      "--format", "csv", "-o", "rows.csv", "--"} +
                                                test.command)));
    EXPECT_EQ(result.out, native.out);
    EXPECT_EQ(result.status, native.status) << result;
    EXPECT_THAT(result.err, Not(HasSubstr("ran natively")));
    const Csv csv(folder.read("rows.csv"));
    expect_whole_rows(csv, 100'000);
    EXPECT_GE(csv.threads().size(), test.least_threads);
  }
}

INSTANTIATE_TEST_SUITE_P(Case, AsNative, testing::ValuesIn(all_cases()),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace perfslice::test
