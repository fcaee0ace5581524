#include "runtime/linux/native_code.h"

#include <linux/audit.h>
#include <sys/prctl.h>

#include <algorithm>
#include <array>

#include "core/random.h"
#include "runtime/linux/signal_catcher.h"
#include "runtime/linux/signal_mask.h"
#include "runtime/support/cpu.h"
#include "runtime/support/gates.h"
#include "runtime/support/guest_memory.h"
#include "runtime/threads/exit.h"
#include "runtime/translator/translator.h"

namespace perfslice::runtime {

// The first three are in context_switch.S, and the linker defines the others.
extern "C" const uint8_t perfslice_enter_native[], perfslice_enter_native_trapping[],
    perfslice_enter_native_end[];
extern "C" const uint8_t runtime_text_begin[] asm("__executable_start");
extern "C" const uint8_t runtime_text_end[] asm("etext");

namespace {

constexpr int kFromUserDispatch = 2;
constexpr uint64_t kSyscallBytes = 2;

constinit uint64_t usual_trap_ticks = 0;

void measure_trap(NativeState& native) {
  std::array<uint64_t, 15> ticks;
  unblock_signal(SIGSYS);
  for (uint64_t& taken : ticks) {
    uint64_t number = SYS_getpid;
    native.outside = true;
    const uint64_t start = read_tsc();
    asm volatile("syscall" : "+a"(number) : : "rcx", "r11", "memory");
    native.outside = false;
    taken = native.caught_at - start;
  }
  std::ranges::nth_element(ticks, &ticks[ticks.size() / 2]);
  usual_trap_ticks = ticks[ticks.size() / 2];
}

void send_to_runtime(Thread& thread, uint32_t exit, greg_t* registers) {
  thread.context.exit = exit;
  registers[REG_EFL] &= ~static_cast<greg_t>(kTrapFlag | kDirectionFlag | kAlignmentFlag);
  registers[REG_RIP] = reinterpret_cast<greg_t>(&perfslice_enter_runtime);
}

// A thread in a stub is taken to have arrived at the branch's target.
void take_registers(Thread& thread, const greg_t* registers) {
  Context& context = thread.context;
  const std::optional stub = thread.native.caught_in = patches.place_of(registers[REG_RIP]);
  for (size_t gpr = 0; gpr < kGprCount; ++gpr) {
    if (gpr != kRcx || !stub || !stub->rcx_saved) context.gpr[gpr] = registers[kContextOrder[gpr]];
  }
  context.rip = stub ? patches[stub->patch].target : registers[REG_RIP];
  context.flags = registers[REG_EFL];
}

bool is_in_runtime(uint64_t pc) {
  const auto in_stubs = [&](size_t area) { return site_map.stubs(area).contains(pc); };
  return Range{address_of(runtime_text_begin), address_of(runtime_text_end)}.contains(pc) ||
         ((in_stubs(0) || in_stubs(1)) && !patches.place_of(pc));
}

}  // namespace

void start_measuring(Thread& thread) {
  const bool native = session->config.is_native();
  wire::Channel* channel = thread.channel.get();
  thread.children = 0;
  thread.meter.start(thread.context, translator.plans(), native ? ChannelClaim() : thread.channel,
                     thread.process().hidden_fds[kSessionFd], thread.lineage);
  if (!native) return;
  const uint64_t gates = address_of(perfslice_gates_begin);
  if (failed(sys(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, gates,
                 address_of(perfslice_gates_end) - gates, &thread.native.outside))) {
    give_up(thread, "could not turn on syscall user dispatch for the native pass");
  }
  if (usual_trap_ticks == 0) measure_trap(thread.native);
  thread.native.stopwatch.start(thread.context, channel, thread.lineage);
}

uint64_t trap_ticks() { return usual_trap_ticks; }

const uint8_t* enter_native_code(Thread& thread) {
  Context& context = thread.context;
  context.live_r11 = context.gpr[kR11];
  context.exit = kExitAtStart;
  const bool steps = (context.flags & kTrapFlag) != 0;
  context.flags &= ~kResumeFlag;
  thread.native.outside = true;
  return steps ? perfslice_enter_native_trapping : perfslice_enter_native;
}

bool recall_from_native_code(Thread& thread, const siginfo_t& info, bool is_fault,
                             greg_t* registers) {
  const uint64_t now = read_tsc();
  const uint64_t pc = registers[REG_RIP];
  const bool is_call = info.si_signo == SIGSYS && info.si_code == kFromUserDispatch;
  if (is_call) thread.native.caught_at = now;
  if (Range{address_of(perfslice_enter_native), address_of(perfslice_enter_native_end)}.contains(
          pc)) {
    send_to_runtime(thread, kExitAtStart, registers);
    return false;
  }
  // The runtime will see the signal in time. A system call there is measure_trap()'s.
  if (is_in_runtime(pc)) return is_call;

  thread.native.outside = false;
  thread.native.caught_at = now;
  take_registers(thread, registers);
  if (is_call) {
    thread.context.rip -= kSyscallBytes;
    send_to_runtime(thread, info.si_arch == AUDIT_ARCH_I386 ? kExitByLegacySyscall : kExitBySyscall,
                    registers);
    return true;
  }
  if (is_fault) {
    thread.signals.fault = {info, as_word(registers[REG_ERR]), as_word(registers[REG_TRAPNO]),
                            as_word(registers[REG_CR2])};
  }
  send_to_runtime(thread, is_fault ? kExitByFault : kExitBySignal, registers);
  return is_fault;
}

void stop_trapping_system_calls() {
  sys(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF, 0, 0, 0);
}

// Ids, times and addresses may differ without harm, so most calls only tell whether they failed.
uint64_t hash_of_outcome(Thread& thread, uint32_t number) {
  const auto result = static_cast<int64_t>(thread.gpr(kRax));
  const bool reads = number == SYS_read || number == SYS_pread64 || number == SYS_recvfrom;
  if (failed(result)) return number == SYS_futex ? 0 : scrambled(result) & ~wire::kOutcomeOfData;
  if (!reads) return 0;
  std::array<uint64_t, 32> words = {};
  read_guest(thread.gpr(kRsi), words.data(), std::min<uint64_t>(result, sizeof words));
  uint64_t hash = result;
  for (const uint64_t word : words) hash = scrambled(hash + word);
  return hash | wire::kOutcomeOfData;
}

}  // namespace perfslice::runtime
