// Where the names of functions come from.
#include "profile/fixtures.h"

namespace perfslice::test {
namespace {

class Names : public Profiled {
 protected:
  // The name of the function that was called 50,000 times.
  std::string counter_in(const Words& environment = {}) const {
    const Result result =
        run(Words{"env"} + environment + perfslice({"record", "--profile", "./words"}));
    EXPECT_EQ(result.status, 0) << result;
    for (const auto& [name, calls] : functions("calls")) {
      if (calls == 50'000) return name;
    }
    return "";
  }
};

TEST_F(Names, AStrippedFunctionIsKnownByItsPlace) {
  for (const char* flags : {"", "-fno-asynchronous-unwind-tables"}) {
    build_words("words", flags);
    const std::string address =
        shell("nm words | sed -n 's/^0*\\(.*\\) T count_word/\\1/p' | tr -d '\\n'; strip words");
    EXPECT_EQ(counter_in(), "words+0x" + address) << flags;
  }
}

TEST_F(Names, ComeFromADebugLink) {
  build_words("words", "-g -Wl,--build-id=none");
  shell(
      "objcopy --only-keep-debug words words.debug; strip words; objcopy "
      "--add-gnu-debuglink=words.debug words");
  EXPECT_EQ(counter_in(), "count_word");
}

TEST_F(Names, ComeFromMiniDebugInfo) {
  build_words("words", "");
  shell(
      "objcopy --only-keep-debug words mini; xz mini; strip words; objcopy --add-section "
      ".gnu_debugdata=mini.xz words");
  EXPECT_EQ(counter_in(), "count_word");
}

TEST_F(Names, ComeFromDebuginfodOnlyIfItIsSet) {
  if (!is_installed("debuginfod-find")) GTEST_SKIP() << "debuginfod's client is not installed";
  build_words("words", "-g");
  shell(
      "id=$(readelf -n words | sed -n 's/.*Build ID: //p'); mkdir -p server/buildid/$id;"
      "objcopy --only-keep-debug words server/buildid/$id/debuginfo; strip words");
  const std::string cache = "DEBUGINFOD_CACHE_PATH=" + folder_.path("cache");
  EXPECT_THAT(counter_in({"-u", "DEBUGINFOD_URLS", cache}), testing::StartsWith("words+0x"));
  EXPECT_EQ(counter_in({cache, "DEBUGINFOD_URLS=file://" + folder_.path("server")}), "count_word");
}

TEST_F(Names, LinesAndInlinedFramesComeFromBothCompilers) {
  for (const char* compiler : {"gcc", "clang"}) {
    if (!is_installed(compiler)) GTEST_SKIP() << compiler << " is not installed";
    build_words("words", "-g", compiler);
    EXPECT_EQ(counter_in(), "count_word");
    EXPECT_THAT(report({"--format", "folded"}).out, HasSubstr(";main;count_word;mix_[i] "));
    EXPECT_THAT(report({"--by-line", "--top", "3"}).out, HasSubstr(line_of_words("each letter")));
  }
}

TEST_F(Names, OutliveTheBinary) {
  build_words("words", "-g");
  profile({"./words"});
  record("plain", {"./words"});
  shell("rm words");
  EXPECT_THAT(report({"--by-line"}).out, HasSubstr(line_of_words("each letter")));
  EXPECT_THAT(report({"plain", "--by-function"}).out, HasSubstr("count_word"));
}

TEST_F(Names, TheVdsoHasThem) {
  profile({kStacks, "clocks"});
  EXPECT_THAT(report({"--by-function"}).out,
              ContainsRegex(" 1,?000 +(__vdso_)?clock_gettime +\\[vdso\\]"));
}

TEST_F(Names, RustsBothManglingsPairAcrossBuilds) {
  const auto build = [&](const std::string& file, const std::string& legacy,
                         const std::string& modern) {
    build_words("words", "");
    shell("objcopy --redefine-sym count_word=" + legacy + " --redefine-sym prepare=" + modern +
          " words");
    profile({"./words"}, {"--reproducible"}, file);
  };
  build("run.slices", "_ZN5words5count17h0123456789abcdefE", "_RNvCs1234_5words7prepare");
  build("other.slices", "_ZN5words5count17hfedcba9876543210E.llvm.77", "_RNvCs9876_5words7prepare");
  EXPECT_EQ(functions("calls")["words::count"], 50'000U);
  EXPECT_EQ(functions("calls")["words::prepare"], 1U);
  EXPECT_THAT(diff({"run.slices", "other.slices"}).out, Not(HasSubstr("words::")));
}

}  // namespace
}  // namespace perfslice::test
