// A signal's context is compared with the registers of single-stepping, which this file does
// itself.
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "control/fixtures.h"

namespace perfslice::test {
namespace {

using testing::HasSubstr;

using Registers = std::array<uint64_t, REG_EFL + 1>;
constexpr uint64_t kBeforeHandler = 6;
constexpr uint64_t kHandlerInstructions = 11;

// Without what differs from run to run, or shows the stepping.
Registers comparable(Registers registers) {
  constexpr uint64_t kArithmeticAndDirection = 0xcd5;
  constexpr uint64_t kTrapFlag = 0x100;
  registers[REG_RSP] = 0;
  if (registers[REG_RDI] == 1) registers[REG_RAX] = 0;  // It may be the break.
  registers[REG_EFL] &= kArithmeticAndDirection;
  registers[REG_R11] &= ~kTrapFlag;
  return registers;
}

// The registers after each number of instructions.
std::vector<Registers> step_through(const std::string& path) {
  const pid_t pid = fork();
  if (pid == 0) {
    ptrace(PTRACE_TRACEME, 0, 0, 0);
    execl(path.c_str(), path.c_str(), nullptr);
    _exit(1);
  }
  std::vector<Registers> states;
  for (int status = 0; waitpid(pid, &status, 0) == pid && WIFSTOPPED(status);) {
    user_regs_struct r = {};
    ptrace(PTRACE_GETREGS, pid, 0, &r);
    constexpr uint8_t kRep = 0xf3;
    const bool in_string = !states.empty() && states.back()[REG_RIP] == r.rip &&
                           (ptrace(PTRACE_PEEKTEXT, pid, r.rip, 0) & 0xff) == kRep;
    if (!in_string) {
      states.push_back(
          comparable({r.r8, r.r9, r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rdi, r.rsi, r.rbp,
                      r.rbx, r.rdx, r.rax, r.rcx, r.rsp, r.rip, r.eflags}));
    }
    ptrace(PTRACE_SINGLESTEP, pid, 0, 0);
  }
  return states;
}

std::vector<Registers> contexts_of(const Words& options, const std::string& engine = "translate") {
  const Result result =
      run(run_command(Words{"--signal", "USR1"} + options, {built("landing")}, engine));
  EXPECT_EQ(result.status, 0) << result.err;
  std::vector<Registers> contexts(result.out.size() / sizeof(Registers));
  std::memcpy(contexts.data(), result.out.data(), contexts.size() * sizeof(Registers));
  for (Registers& context : contexts) context = comparable(context);
  return contexts;
}

class EveryCount : public testing::TestWithParam<uint64_t> {};

// The first few come before the handler; Stop.LeavesTheProgramAtItsInstruction has those.
TEST_P(EveryCount, HasTheSignalAfterThatInstruction) {
  const std::vector<Registers> states = step_through(built("landing"));
  ASSERT_GT(states.size(), 2000);
  for (uint64_t count = kBeforeHandler + GetParam(); count <= 2000; count += 2) {
    ASSERT_EQ(contexts_of({"--at", instructions(count)}), std::vector{states[count]}) << count;
  }
}
INSTANTIATE_TEST_SUITE_P(Signal, EveryCount, testing::Values(0, 1));

TEST(Signal, LandsAfterABillionAndSeven) {
  const Result result = run(run_command(
      {"--signal", "sigusr1", "--at", "1,000,000,007:instructions"}, {built("long_loop")}));
  std::array<uint64_t, 2> rounds_and_offset = {};
  ASSERT_EQ(result.out.size(), sizeof rounds_and_offset) << result;
  std::memcpy(&rounds_and_offset, result.out.data(), result.out.size());
  // 7 + 7 * 142,857,142 + 6: the jump is next.
  EXPECT_THAT(rounds_and_offset, testing::ElementsAre(142'857'143, 3 + 5));
}

TEST(Signal, RepeatsAtMultiplesButNotInItsOwnHandler) {
  const std::vector<Registers> states = step_through(built("landing"));
  for (const uint64_t period : {6, 7, 11, 12, 100, 333}) {
    std::vector<Registers> expected;
    uint64_t total = 0;
    for (size_t own = 1; own < states.size(); ++own) {
      if (++total % period != 0) continue;
      expected.push_back(states[own]);
      total += kHandlerInstructions;
    }
    EXPECT_EQ(contexts_of({"--every", instructions(period)}), expected) << period;
  }
}

TEST(Signal, LandsUnderTheModelsAndWithEveryEventCounted) {
  const std::vector<Registers> states = step_through(built("landing"));
  for (const char* events : {"branch-misses,cache-misses", "cycles,taken-branches,loads,calls"}) {
    for (const uint64_t count : {6, 17, 1000, 2001}) {
      EXPECT_EQ(contexts_of({"-e", events, "--at", instructions(count)}),
                std::vector{states[count]})
          << events << count;
    }
  }
}

TEST(Signal, FollowsAnyCountedEvent) {
  const std::vector<Registers> states = step_through(built("landing"));
  for (const std::string event : {"branches", "conditional-branches", "taken-branches", "calls",
                                  "returns", "loads", "stores", "syscalls"}) {
    const std::vector<uint64_t> counts =
        run_csv({"--engine", "step", "-I", "1:instructions", "-e", event}, {built("landing")})
            .csv.numbers(event);
    uint64_t sum = 0;
    for (size_t at = 0; at + 1 < counts.size(); ++at) {
      sum += counts[at];
      if (counts[at] == 0 || (sum > 3 && sum % 67 != 1)) continue;
      ASSERT_EQ(contexts_of({"--at", std::to_string(sum) + ":" + event}),
                std::vector{states[at + 1]})
          << sum << event;
    }
  }
}

TEST(Signal, CountsThroughExecAndIsForTheFirstThreadOnly) {
  const Words options = {"--signal", "USR1", "--at", "20M:instructions"};
  EXPECT_EQ(run(run_command(options, {"env", built("long_loop")})).out.size(), 16);

  const Result child =
      run(run_command(options, {"sh", "-c", built("functions") + " escape; exit 3"}));
  EXPECT_EQ(child.status, 3);
  EXPECT_THAT(child.err, HasSubstr("no signal was sent"));
}

TEST(Signal, ReachesALoopThatOnlyAReturnCloses) {
  for (const std::string tuning : {"", "no-return-pairing", "no-second-tier", "hot-after=1"}) {
    const Words command = run_command({}, {built("return_loop")});
    EXPECT_EQ(run(Words{"env", "PERFSLICE_TRANSLATOR=" + tuning} + command).status, 0);
  }
}

TEST(Signal, HasItsDefaultActionWithoutAHandler) {
  EXPECT_EQ(run(run_command({"--signal", "15", "--at", "1:instructions"}, {"true"})).status, 143);
  EXPECT_EQ(run(run_command({"--signal", "KILL", "--at", "1k:cycles"}, {"true"})).status, 137);
  EXPECT_EQ(run(run_command({"--signal", "winch", "--every", "1k:branches"}, {"true"})).status, 0);
}

TEST(Signal, BadRequestsNameTheRemedy) {
  const std::vector<std::pair<Words, std::string>> cases = {
      {{"--signal", "USR1"}, "add --at"},
      {{"--at", "1:instructions"}, "add --signal"},
      {{"--signal", "USSR1", "--at", "1:instructions"}, "did you mean 'USR1'"},
      {{"--signal", "0", "--at", "1:instructions"}, "is not a signal"},
      {{"--signal", "USR1", "--at", "1M"}, "like 1M:instructions"},
      {{"--signal", "USR1", "--at", "0:instructions"}, "at least 1"},
      {{"--signal", "STOP", "--every", "1M:instructions"}, "use --at"},
      {{"--limit", ""}, "like 1M:instructions"}};
  for (const auto& [options, remedy] : cases) {
    const Result result = run(run_command(options, {"true"}));
    EXPECT_EQ(result.status, 125);
    EXPECT_THAT(result.err, HasSubstr(remedy));
  }
}

}  // namespace
}  // namespace perfslice::test
