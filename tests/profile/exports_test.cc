// Profiles against callgrind's own, and in other tools' readers.
#include "profile/fixtures.h"

namespace perfslice::test {
namespace {

class Exports : public Profiled {
 protected:
  void export_as(const std::string& format) {
    build_words("words", "-g");
    profile({"./words"}, {"-e", "branches"});
    ASSERT_EQ(report({"--format", format, "-o", "out"}).status, 0);
  }

  // The first number on the line of callgrind_annotate that names the function.
  uint64_t annotated(const std::string& arguments, const std::string& function) const {
    return std::stoull(shell("callgrind_annotate --auto=no --threshold=100 " + arguments +
                             " | grep -m1 'words.c:" + function + "\\( \\|$\\)' | tr -d ,"));
  }
};

TEST_F(Exports, CallgrindAnnotateReadsWhatCallgrindWouldHaveCounted) {
  if (!is_installed("valgrind")) GTEST_SKIP() << "valgrind is not installed";
  export_as("callgrind");
  shell("valgrind -q --tool=callgrind --callgrind-out-file=theirs ./words");
  for (const char* function : {"prepare", "count_word"}) {
    EXPECT_EQ(annotated("out", function), annotated("theirs", function));
    EXPECT_EQ(annotated("out", function), functions()[function]);
  }
  EXPECT_EQ(annotated("--inclusive=yes out", "main"), functions("inclusive:instructions")["main"]);
}

TEST_F(Exports, PprofReadsOwnAndInclusiveCounts) {
  if (!is_installed("go")) GTEST_SKIP() << "go is not installed";
  export_as("pprof");
  const auto columns = [&](const std::string& options, const std::string& function) {
    return shell("HOME=$PWD go tool pprof -top -nodefraction=0 " + options +
                 " out | awk '$6 == \"" + function + "\" { printf \"%s %s\", $1, $4 }'");
  };
  const auto expected = [&](const std::string& event) {
    return std::to_string(functions(event)["main"]) + " " +
           std::to_string(functions("inclusive:" + event)["main"]);
  };
  EXPECT_EQ(columns("", "main"), expected("instructions"));
  EXPECT_EQ(columns("-sample_index=branches:u", "main"), expected("branches"));
}

TEST_F(Exports, TheFlameGraphScriptDrawsTheStacks) {
  const std::string script = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl";
  if (run({"test", "-f", script}).status != 0)
    GTEST_SKIP() << "libdevel-nytprof-perl is not installed";
  export_as("folded");
  EXPECT_THAT(shell("perl " + script + " out 2>&1 | tr -d ,"),
              AllOf(HasSubstr("count_word (" +
                              std::to_string(functions("inclusive:instructions")["count_word"]) +
                              " samples"),
                    Not(HasSubstr("Ignored"))));
}

TEST_F(Exports, BenchmarkServicesGetTheirOwnShapesOfJson) {
  const auto parsed = [&](const std::string& expression) {
    return std::stoull(shell("python3 -c \"import json; all = json.load(open('out')); print(" +
                             expression + ")\""));
  };
  export_as("bencher");
  EXPECT_EQ(parsed("all['./words']['instructions:u']['value']"), total_of(functions()));
  report({"--format", "github-benchmark", "--top", "1", "-o", "out"});
  EXPECT_EQ(parsed("next(each['value'] for each in all if 'count_word' in each['name'] and "
                   "each['unit'] == 'instructions:u')"),
            functions()["count_word"]);
}

}  // namespace
}  // namespace perfslice::test
