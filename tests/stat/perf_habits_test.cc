// Scripts written for perf read our output. The reference is the installed perf.
#include <nlohmann/json.hpp>

#include <cctype>
#include <csignal>

#include "stat/fixtures.h"

namespace perfslice::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

// "12.50" is "0.##": the form of a number, without its value or its padding.
std::string shape_of(const std::string& field) {
  std::string shape;
  bool in_fraction = false;
  for (const char letter : field) {
    if (std::isdigit(letter) != 0) {
      if (in_fraction || !shape.ends_with('0')) shape += in_fraction ? '#' : '0';
    } else if (letter != ' ' || !shape.empty()) {
      in_fraction = letter == '.';
      shape += letter;
    }
  }
  // perf adds :u to its clocks for an unprivileged user, and a rate's prefix varies with its value.
  if (shape.ends_with(":u")) shape.resize(shape.size() - 2);
  return shape.ends_with("/sec") ? "/sec" : shape;
}

class LikePerf : public WithPerfEvents {
 protected:
  void SetUp() override {
    WithPerfEvents::SetUp();
    if (run({"perf", "stat", "-e", "task-clock", "true"}).status != 0) {
      GTEST_SKIP() << "perf is not installed, or cannot count here";
    }
  }

  // The first two lines of each tool: one for each event.
  static std::pair<Words, Words> lines_from_both(const Words& options) {
    const Words arguments =
        options + Words{"-e", "task-clock,page-faults", "--"} + subject({"faults", "30000"});
    Words theirs = lines_of(run(Words{"env", "LC_ALL=C", "perf", "stat"} + arguments).err);
    Words ours = lines_of(run_stat(arguments).err);
    theirs.resize(2);
    ours.resize(2);
    return {theirs, ours};
  }
};

TEST_F(LikePerf, SeparatedFieldsHaveTheSameShape) {
  const auto shapes = [](const std::string& line) {
    Words fields = fields_of(line);
    for (std::string& field : fields) field = shape_of(field);
    return fields;
  };
  for (const Words& options : {Words{"-x,"}, Words{"-x,", "-I", "100"}, Words{"-x,", "-r", "2"}}) {
    const auto [theirs, ours] = lines_from_both(options);
    for (size_t line = 0; line < ours.size(); ++line) {
      EXPECT_EQ(shapes(ours[line]), shapes(theirs[line])) << ours[line] << "\n" << theirs[line];
    }
  }
}

TEST_F(LikePerf, JsonHasTheSameKeysOrderAndTypes) {
  const auto keys = [](const std::string& line) {
    Words described;
    const auto object = nlohmann::ordered_json::parse(line);
    for (const auto& item : object.items()) {
      // Later versions of perf quote this number.
      described.push_back(item.key() + " " +
                          (item.key() == "metric-value" ? "" : item.value().type_name()));
    }
    return described;
  };
  for (const Words& options : {Words{"-j"}, Words{"-j", "-I", "100"}, Words{"-j", "-r", "2"}}) {
    const auto [theirs, ours] = lines_from_both(options);
    for (size_t line = 0; line < ours.size(); ++line)
      EXPECT_EQ(keys(ours[line]), keys(theirs[line]));
  }
}

TEST_F(LikePerf, CountsAgree) {
  const auto [theirs, ours] = lines_from_both({"-x,"});
  EXPECT_NEAR(std::stod(ours[1]), std::stod(theirs[1]), 10);
}

class Habits : public WithPerfEvents {};

TEST_F(Habits, OutputReplacesOrAppends) {
  const std::string file = folder_.write("out", std::string(5000, 'x'));
  const Words options = {"-x,", "-e", "faults", "-o", file};
  EXPECT_EQ(run_stat(options + Words{"true"}).err, "");
  EXPECT_THAT(lines_of(folder_.read("out")),
              ElementsAre(StartsWith("# started on "), "", HasSubstr(",faults")));
  run_stat(options + Words{"--append", "true"});
  EXPECT_EQ(lines_of(folder_.read("out")).size(), 6U);
}

TEST_F(Habits, AppendedCsvKeepsOneHeader) {
  const Words options = {"-e",       "page-faults", "--format",          "csv",
                         "--append", "-o",          folder_.path("out"), "true"};
  run_stat(options);
  run_stat(options);
  EXPECT_EQ(Csv(folder_.read("out")).numbers("page-faults").size(), 2U);
}

TEST_F(Habits, DashAndLogFdChooseTheDescriptor) {
  for (const Words& option : {Words{"-o", "-"}, Words{"--log-fd", "1"}, Words{"-o/dev/stdout"}}) {
    const Result result = run_stat(option + Words{"-x", "\\t", "-e", "faults", "echo", "first"});
    EXPECT_THAT(result.out, ContainsRegex("first\n(.*\n)*[0-9]+\t\tfaults"));
    EXPECT_EQ(result.err, "");
  }
}

TEST_F(Habits, RepeatGivesTheMeanAndItsSpread) {
  // Runs with 10,000, 20,000 and 30,000 faults: the mean's standard error is 5,774.
  const std::string script =
      "echo >>" + folder_.path("runs") + "; exec \"$@\" $(wc -l <" + folder_.path("runs") + ")0000";
  const Result result =
      run_stat(Words{"-r", "3", "-x,", "-e", "faults"} + in_shell(script, subject({"faults"})));
  const Words fields = fields_of(lines_of(result.err).at(0));
  EXPECT_NEAR(std::stod(fields.at(0)), 20'200, 200);
  EXPECT_NEAR(std::stod(fields.at(3)), 100 * 5774 / 20'200.0, 0.5);
}

TEST_F(Habits, RepeatReportsAFailedRun) {
  const Result result = run_stat(
      {"-r", "3", "sh", "-c", R"(test -e "$0" || { : >"$0"; exit 9; })", folder_.path("once")});
  EXPECT_EQ(result.status, 9);
  EXPECT_THAT(result.err, HasSubstr("1 of the 3 runs failed"));
}

TEST_F(Habits, RepeatForeverEndsWithCtrlC) {
  Process process(stat_command({"-r", "0", "echo", "run"}));
  ASSERT_TRUE(eventually([&] { return lines_of(process.out()).size() > 3; }));
  kill(-process.pid(), SIGINT);
  EXPECT_THAT(process.wait().err, HasSubstr(" runs):"));
}

TEST_F(Habits, IntervalCountStopsTheRowsAndNotTheProgram) {
  const CsvResult result =
      run_csv({"-I", "100:faults", "--interval-count", "3"}, subject({"faults", "5000"}));
  EXPECT_THAT(result.csv.numbers("faults"), ElementsAre(100, 100, 100));
  EXPECT_EQ(result.out, "done\n");
}

TEST_F(Habits, PerThreadNamesThreadsAsTheyLastWere) {
  const Result result =
      run_stat(Words{"--per-thread", "-j", "-e", "faults"} + subject({"rename", "a\"b\n"}));
  EXPECT_THAT(nlohmann::json::parse(result.err).at("thread").get<std::string>(),
              StartsWith("a\"b\n-"));
}

}  // namespace
}  // namespace perfslice::test
