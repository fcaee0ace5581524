// The options that perf's users type first.
#include <regex>

#include "stat/fixtures.h"

namespace perfslice::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

class PerfOptions : public WithPerfEvents {};

TEST_F(PerfOptions, EachOfPerfsIsTakenOrAnswered) {
  if (run({"sh", "-c", "command -v perf"}).status != 0) GTEST_SKIP() << "needs perf";
  const std::regex option(R"(^ +(?:(-\w), )?(--?[\w-]+))");
  for (const std::string subcommand : {"stat", "record", "report", "diff", "list"}) {
    const Result help = run({"env", "perf", subcommand, "-h"});
    size_t tried = 0;
    for (const std::string& line : lines_of(help.out + help.err)) {
      std::smatch names;
      if (!std::regex_search(line, names, option)) continue;
      for (const std::string name : {names[1], names[2]}) {
        if (name.empty()) continue;
        // The second is refused, so nothing is ever counted; but only if the first is known.
        const Result result = run({perfslice_path(), subcommand, name, "--nonsense", "--nonsense"});
        EXPECT_EQ(result.status, 125);
        EXPECT_THAT(result.err, Not(HasSubstr("unknown option '" + name))) << subcommand;
        ++tried;
      }
    }
    EXPECT_GT(tried, 4U) << help;
  }
  for (const std::string& word :
       fields_of(lines_of(run({"env", "perf", "--list-cmds"}).out).at(0), ' ')) {
    if (word.empty()) continue;
    EXPECT_THAT(run({perfslice_path(), word, "--help"}).err, Not(HasSubstr("unknown")));
  }
}

TEST_F(PerfOptions, HelpTakesASubcommand) {
  const Result result = run({perfslice_path(), "help", "stat"});
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.out, run_stat({"--help"}).out);
}

TEST_F(PerfOptions, ASecondValueIsAnErrorInEverySubcommand) {
  for (const Words& words :
       {Words{"record", "-o", "a", "--output", "b", "true"},
        Words{"report", "--top", "1", "--top", "2"}, Words{"diff", "--by", "a", "--by", "b"},
        Words{"run", "-s", "INT", "--signal", "HUP", "true"},
        Words{"trace", "--what", "calls", "--what", "memory", "true"},
        Words{"list", "--explain", "cs", "--explain", "faults"}}) {
    const Result result = run(Words{perfslice_path()} + words);
    EXPECT_EQ(result.status, 125);
    EXPECT_THAT(result.err, HasSubstr("takes one value"));
  }
}

TEST_F(PerfOptions, PreAndPostSurroundEachRunAndAreNotCounted) {
  const std::string job = folder_.path("job");
  const std::string busy = std::string(TEST_PROGRAMS) + "/subject faults 5000";
  const CsvResult result = run_csv({"-e", "page-faults", "-r", "2", "--pre",
                                    "cp /bin/echo " + job + "; echo pre", "--post", busy},
                                   {job, "run"});
  EXPECT_EQ(result.out, "pre\nrun\ndone\npre\nrun\ndone\n");
  EXPECT_EQ(result.csv.size(), 2U);
  EXPECT_LT(result.csv.sum("page-faults"), 5000U);

  const Result failed = run_stat({"-e", "faults", "--post", "false", "true"});
  EXPECT_EQ(failed.status, 125);
  EXPECT_THAT(failed.err, AllOf(HasSubstr("Performance counter stats"), HasSubstr("--post")));
}

TEST_F(PerfOptions, ATimeoutEndsEvenAStoppedFamilyThatIgnoresIt) {
  // `cat` ends only when the last of them has.
  const Words command = stat_command({"-e", "faults", "--timeout", "200", "sh", "-c",
                                      "trap '' TERM; sleep 1000 & kill -STOP $$; wait"});
  EXPECT_THAT(run(in_shell(R"("$@" 2>&1 | cat)", command)).out, HasSubstr("cut the run short"));
}

TEST_F(PerfOptions, ATimeoutOnlyEndsTheCountingOfAnotherProcess) {
  Process program(subject({"until", folder_.path("go")}));
  const Words options = {"-e", "faults", "--timeout", "20", "-p", std::to_string(program.pid())};
  for (const Words& timer : {Words{}, Words{"sleep", "1000"}}) {
    const Result result = run_stat(options + timer);
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_THAT(result.err, Not(HasSubstr("lost")));
  }
  folder_.write("go", "");
  EXPECT_EQ(program.wait().out, "ready\ndone\n");
}

TEST_F(PerfOptions, AllUserLeavesOutTheKernelsFaults) {
  const Words command = {"dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=1"};
  const Csv user = run_csv({"--all-user", "-e", "page-faults"}, command).csv;
  EXPECT_THAT(user.header(), Contains("page-faults:u"));
  EXPECT_LT(user.sum("page-faults"), 256U);
}

#ifdef __x86_64__
TEST_F(PerfOptions, NamedMetricsAreTheirFormulas) {
  const Csv csv =
      run_csv({"--engine", "translate", "-M", "ipbranch,IPC"}, subject({"faults", "1"})).csv;
  EXPECT_NEAR(
      std::stod(csv.texts("IpBranch").at(0)),
      static_cast<double>(csv.sum("instructions")) / static_cast<double>(csv.sum("branches")),
      1e-6);
  EXPECT_THAT(csv.header(), Contains("tsc/IPC/"));
}

TEST_F(PerfOptions, EachOfTheNamedMetricsCanBeParsed) {
  const std::string refusal = lines_of(run_stat({"-M", "?", "true"}).err).at(0);
  const Words names = fields_of(refusal.substr(refusal.find("choose from") + 11));
  EXPECT_GT(names.size(), 20U);
  for (const std::string& name : names) {
    const Result result = run_stat({"--engine", "translate", "-M", name, "true"});
    if (name.ends_with("cycles_idle")) {
      EXPECT_THAT(result.err, HasSubstr("takes a hardware counter"));
    } else {
      EXPECT_THAT(result.err, HasSubstr(name.substr(1))) << result;
      EXPECT_EQ(result.status, 0) << result;
    }
  }
}
#endif

}  // namespace
}  // namespace perfslice::test
