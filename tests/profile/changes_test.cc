// diff across two builds of one program, with profiles.
#include "profile/fixtures.h"

namespace perfslice::test {
namespace {

class Builds : public Profiled {
 protected:
  // Both have one path, as when a baseline is rebuilt.
  void record_builds(const std::string& change) const {
    for (const auto& [file, flags] :
         {std::pair<std::string, std::string>("a", ""), {"b", change + " -falign-functions=256"}}) {
      build_words("words", "-g " + flags);
      profile({"./words"}, {"--reproducible", "-I", "20k:instructions"}, file);
    }
  }
};

TEST_F(Builds, DearerWordsDifferInTheirFunctionAndLine) {
  record_builds("-DDEARER");
  const std::string out = diff({"a", "b"}).out;
  EXPECT_THAT(lines_of(out).at(0),
              ContainsRegex("instructions:u changed by \\+2.*, most in count_word"));
  EXPECT_THAT(out, ContainsRegex(" 0 +50,?000 +\\+50,?000 +" + line_of_words("dearer") +
                                 "|\\+150,?000 +" + line_of_words("dearer")));
  EXPECT_THAT(out, Not(HasSubstr(line_of_words("each letter") + " ")));
}

TEST_F(Builds, InsertedWorkShowsAsInsertedAndTheRestLinesUp) {
  record_builds("-DEXTRA");
  EXPECT_THAT(lines_of(diff({"a", "b"}).out).at(0),
              AllOf(HasSubstr("B has work that A lacks"), HasSubstr("in validate")));
  EXPECT_THAT(diff({"b", "a"}).out, HasSubstr("B lacks work that A has"));
  const std::vector<std::string> kinds = Csv(diff({"a", "b", "--format", "csv"}).out).texts("kind");
  EXPECT_THAT(kinds, AllOf(testing::Contains("inserted"), Not(testing::Contains("changed"))));
}

TEST_F(Builds, AGateNamesAFunctionAndAFailedTotalNamesItsCause) {
  record_builds("-DDEARER");
  for (const auto& [gate, status] : {std::pair("count_word=1%", 1),
                                     {"count_word=9%", 0},
                                     {"prepare=0%", 0},
                                     {"main=0%", 0},
                                     {" Function: main +callees = 1%", 1},
                                     {"instructions@count_word=1%", 1},
                                     {"absent=50%", 1}}) {
    const Result result = diff({"a", "b", "--fail-above", gate});
    EXPECT_EQ(result.status, status) << gate << result;
  }
  EXPECT_THAT(diff({"a", "b", "--fail-above", "instructions=1%"}).out,
              ContainsRegex("FAILED: .*most in count_word"));
}

}  // namespace
}  // namespace perfslice::test
