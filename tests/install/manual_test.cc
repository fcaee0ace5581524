// The man pages and the completions.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "os/descriptor.h"
#include "support/process.h"

namespace perfslice::test {
namespace {

using testing::HasSubstr;

// The words of `perfslice SUBCOMMAND --help` or of a page, so that their layout does not matter.
std::string letters_of(std::string text) {
  std::erase_if(text, [](unsigned char letter) { return std::isalnum(letter) == 0; });
  return text;
}

TEST(Manual, EachSubcommandHasAnExampleAndAPageWithAllItsHelp) {
  if (run({"sh", "-c", "command -v groff"}).status != 0) GTEST_SKIP() << "needs groff";
  const Words names =
      lines_of(run({"sh", "-c", R"("$0" --help | sed -n 's/^  \([a-z]*\)  *[A-Z].*/\1/p')",
                    perfslice_path()})
                   .out);
  EXPECT_THAT(names, testing::IsSupersetOf({"stat", "run", "doctor"}));
  for (const std::string& name : names) {
    const std::string help = run({perfslice_path(), name, "--help"}).out;
    EXPECT_THAT(help, HasSubstr("\n  perfslice " + name + " "));
    const Result page = run({"groff", "-man", "-Tascii", "-P-cbou", "-rLL=500n",
                             BUILD_DIR "/man/man1/perfslice-" + name + ".1"});
    EXPECT_EQ(page.err, "");
    for (const std::string& line : lines_of(help)) {
      if (line.ends_with(':') || line.starts_with("Usage: ")) continue;
      EXPECT_TRUE(letters_of(page.out).find(letters_of(line)) != std::string::npos) << name << line;
    }
  }
}

TEST(Manual, TheLibrarysPageHasEachFunction) {
  const std::string page = read_file(BUILD_DIR "/man/man3/libperfslice.3", 1 << 20).value();
  const Words names = lines_of(run({"nm", "-D", "--defined-only", "--just-symbols",
                                    "--without-symbol-versions", (BUILD_DIR "/libperfslice.so")})
                                   .out);
  EXPECT_GT(names.size(), 10U);
  for (const std::string& name : names) {
    const bool is_for_macros = name == "perfslice_enter" || name == "perfslice_leave";
    EXPECT_TRUE(is_for_macros || name == "PERFSLICE_1" ||
                page.find(name + "(") != std::string::npos)
        << name;
  }
}

struct Completion {
  std::string typed;
  std::string from_bash;  // It replaces what follows the last space, colon or equals sign.
  std::string added;
};

const std::vector<Completion> kCompletions = {
    {"doc", "doctor", "tor"},
    {"stat --repro", "--reproducible", "ducible"},
    {"stat --engine tr", "translate", "anslate"},
    {"report --format=jsonl", "jsonl", ""},
    {"stat --exact -e cycles,taken-b", "cycles,taken-branches", "ranches"},
    {"record -I 10k:taken-b", "taken-branches", "ranches"},
    {"run --signal WINC", "WINCH", "H"},
    {"stat -e cycles -- bzip2recov", "bzip2recover", "er"},
};

Words with_perfslice_in_path(const Words& command) {
  return Words{"env", "TERM=vt100", std::string("PATH=" BUILD_DIR ":") + getenv("PATH")} + command;
}

TEST(Completions, InBash) {
  for (const Completion& each : kCompletions) {
    const Result result = run(with_perfslice_in_path(
        {"bash", "-c",
         R"(. "$0"; COMP_LINE=$1 COMP_POINT=${#1}; _perfslice perfslice; printf '%s\n' "${COMPREPLY[@]}" | sort -u)",
         (SOURCE_DIR "/packaging/perfslice.bash"), "perfslice " + each.typed}));
    EXPECT_EQ(result.out + result.err, each.from_bash + "\n") << each.typed;
  }
}

TEST(Completions, InZsh) {
  if (run({"sh", "-c", "command -v zsh"}).status != 0) GTEST_SKIP() << "needs zsh";
  for (const Completion& each : kCompletions) {
    const Result result =
        run(with_perfslice_in_path({"zsh", "-f", (SOURCE_DIR "/tests/install/complete.zsh"),
                                    (SOURCE_DIR "/packaging"), "perfslice " + each.typed}));
    EXPECT_EQ(result.out, "perfslice " + each.typed + each.added + " \n");
  }
}

}  // namespace
}  // namespace perfslice::test
