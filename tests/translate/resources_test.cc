// What perfslice is started under, and what can be seen of a translated process from outside.
#include <csignal>

#include "translate/fixtures.h"

namespace perfslice::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

Words resources(const Words& arguments) { return Words{program("resources")} + arguments; }

// All goes through a pipe, to which `ulimit -f` does not apply. The limits are hard ones.
Result under_limits(const std::string& limits, const Words& command) {
  return run(Words{"bash", "-c",
                   "set -o pipefail; (ulimit " + limits + R"( && exec "$@") 2>&1 | cat)", "bash"} +
             command);
}

Result counted_under(const std::string& limits, const Words& command) {
  return under_limits(
      limits, translate_command(Words{"--per-thread", "-e", "instructions", "--"} + command));
}

TEST(Limits, EveryThreadIsCountedUnderLimitsOnFilesAndMemory) {
  for (const char* limits :
       {"-f 1024", "-f 0", "-v 100000", "-d 60000", "-v 100000 -f 0", "-n 16", "-s 128"}) {
    const Result result = counted_under(limits, in_shell(R"("$@")", resources({"threads", "16"})));
    EXPECT_EQ(result.status, 0) << limits << result;
    EXPECT_THAT(result.out, AllOf(HasSubstr("count: 16"), Not(HasSubstr("lost")))) << limits;
    EXPECT_THAT(lines_of(result.out),
                testing::Contains(ContainsRegex("resources-[0-9]+ ")).Times(17))
        << limits;
  }
}

TEST(Limits, SoftOnesAreForTheCommandAlone) {
  for (const char* limits : {"-Sn 4", "-Sv 20000", "-Ss 64", "-Sd 3000"}) {
    const Words command = {"sh", "-c", "ulimit -a"};
    const Result result = counted_under(limits, command);
    EXPECT_EQ(result.status, 0) << limits << result;
    EXPECT_THAT(result.out, AllOf(testing::StartsWith(under_limits(limits, command).out),
                                  Not(HasSubstr("lost"))));
  }
}

TEST(Limits, TheTranslatorShrinksToLetAnAllocationThrough) {
  const Result result = counted_under("-s 1024 -v 1048576", resources({"allocate", "1000"}));
  EXPECT_THAT(result.out, AllOf(HasSubstr("block != NULL: 1"), Not(HasSubstr("lost"))));
}

TEST(Limits, WhatFailsNativelyFailsAndIsStillCounted) {
  const Result result = counted_under("-s 1024 -v 1048576", resources({"allocate", "1030"}));
  EXPECT_THAT(result.out, AllOf(HasSubstr("block != NULL: 0"), Not(HasSubstr("lost"))));
}

// With CAP_SYS_RESOURCE the runtime makes room instead, and nothing is lost.
TEST(Limits, AProgramThatNeedsAllOfALimitGetsIt) {
  for (const auto& [limits, command] :
       {std::pair("-s 1024 -v 1048576", resources({"allocate", "1018"})),
        {"-v 100000", resources({"threads", "600"})},
        {"-n 32", resources({"open_all"})}}) {
    const Result native = under_limits(limits, command);
    const Result result = counted_under(limits, command);
    EXPECT_EQ(result.status, 0) << limits << result;
    EXPECT_THAT(result.out, testing::StartsWith(native.out)) << limits;
    EXPECT_EQ(result.out.find("(lost)") != std::string::npos,
              result.out.find("raise `ulimit") != std::string::npos)
        << result;
  }
}

TEST(AddressSpace, AProgramThatWantsTheTranslatorsAddressesGetsThem) {
  for (const Words& command :
       {resources({"take_low_addresses"}), resources({"take_low_addresses", "politely"})}) {
    const Result result = run(translate_command(Words{"-e", "instructions"} + command));
    EXPECT_EQ(result.out, run(command).out);
    EXPECT_THAT(result.err, AllOf(HasSubstr("ran on natively"), HasSubstr("(lost)")));
  }
}

TEST(Environment, IsNeverAmongTheArgumentsOfAnExec) {
  if (!can_trace()) GTEST_SKIP() << "ptrace is denied here";
  const TempDir folder;
  const Result result = run(Words{"env", "TOKEN=hush", "strace", "-f", "-qq", "-s", "4096", "-e",
                                  "trace=execve,execveat", "-o", folder.path("calls")} +
                            translate_command({"sh", "-c", "env"}));
  EXPECT_THAT(result.out, HasSubstr("TOKEN=hush"));
  EXPECT_THAT(folder.read("calls"), AllOf(HasSubstr("execveat"), Not(HasSubstr("hush"))));
}

TEST(Environment, StaysOutOfCmdlineWithoutPrSetMmMap) {
  for (const Words& options : {Words{}, Words{"--reproducible"}}) {
    const Words command = resources({"odd_variables"});
    const Result result =
        run(resources({"without_memory_map"}) + translate_command(options + command));
    EXPECT_EQ(result.out, run(command).out) << result;
  }
}

TEST(Stopped, ExecOfProcSelfExeStartsTheProgram) {
  for (const Words& wrapper : {Words{}, resources({"without_memory_map"})}) {
    Process tool(wrapper +
                 Words{perfslice_path(), "run", "--engine", "translate", "--signal", "STOP", "--at",
                       "1M:instructions"} +
                 resources({"exec_itself_after_a_loop"}));
    ASSERT_TRUE(eventually([&] { return tool.err().find("gdb") != std::string::npos; }));
    kill(std::stoi(tool.err().substr(tool.err().rfind(' '))), SIGCONT);
    const Result result = tool.wait();
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_EQ(result.out, "executed\n");
  }
}

// The backtraces of the core file that the command leaves, or nothing if it leaves none.
std::string backtraces(const Words& command, int signal) {
  const TempDir folder;
  EXPECT_EQ(run(Words{"env", "-C", folder.path()} + command).status, 128 + signal);
  for (const auto& file : std::filesystem::directory_iterator(folder.path())) {
    return run({"gdb", "-batch", "-nx", "-ex", "bt", "-ex",
                "p $_siginfo._sifields._sigfault.si_addr", "-ex", "thread apply all bt",
                program("resources"), file.path()})
        .out;
  }
  return {};
}

TEST(CoreDump, ShowsTheProgramsOwnBacktraces) {
  if (backtraces(resources({"dump_core", "fault"}), SIGSEGV).empty()) {
    GTEST_SKIP() << "core files do not go to the working directory here";
  }
  const std::string fault =
      backtraces(translate_command(resources({"dump_core", "fault"})), SIGSEGV);
  EXPECT_THAT(fault, ContainsRegex("#0 [^\n]* crash_here[^\n]*\n#1 [^\n]* crash_later"));
  EXPECT_THAT(fault, AllOf(HasSubstr("(void *) 0x8"), HasSubstr(" spin_for_ever"),
                           HasSubstr(" dump_core")));
  EXPECT_THAT(backtraces(translate_command(resources({"dump_core", "abort"})), SIGABRT),
              ContainsRegex(" abort [^\n]*\n#[0-9] [^\n]* crash_here"));
}

}  // namespace
}  // namespace perfslice::test
