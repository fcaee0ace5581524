#include "runtime/dispatch.h"

#include <sys/mman.h>

#include <cerrno>
#include <utility>

#include "runtime/control/functions.h"
#include "runtime/control/host_calls.h"
#include "runtime/control/stops.h"
#include "runtime/control/valgrind_requests.h"
#include "runtime/linux/clone.h"
#include "runtime/linux/detach.h"
#include "runtime/linux/ending.h"
#include "runtime/linux/limits.h"
#include "runtime/linux/memory.h"
#include "runtime/linux/native_code.h"
#include "runtime/linux/program_access.h"
#include "runtime/linux/reproducible.h"
#include "runtime/linux/rseq.h"
#include "runtime/linux/signal_frame.h"
#include "runtime/linux/signals.h"
#include "runtime/linux/syscalls.h"
#include "runtime/meter/calibration.h"
#include "runtime/optimiser/optimiser.h"
#include "runtime/support/cpu.h"
#include "runtime/support/guest_memory.h"
#include "runtime/support/text.h"
#include "runtime/threads/exit.h"
#include "runtime/threads/regions.h"
#include "runtime/threads/registry.h"
#include "runtime/translator/translator.h"

namespace perfslice::runtime {
namespace {

// How often a thread in self-verifying code tells the translator that it is hot, in instructions.
constexpr uint64_t kHotReportInterval = 100'000;

CountedBlock block_of(const Thread& thread, const ExitRecord& check) {
  return {plan_of(thread).events() != 0 ? check.events() : nullptr, check.size, check.executed};
}

// While the runtime runs, the Context has the program's r11, and a counter with nothing deferred.
void take_r11(Context& context, const ExitRecord& exit) {
  (exit.program_r11 ? context.gpr[kR11] : context.counter) = context.live_r11;
  context.counter += exit.deferred;
}

void give_r11(Context& context, bool program_r11, int32_t deferred) {
  context.counter -= deferred;
  context.live_r11 = program_r11 ? context.gpr[kR11] : context.counter;
}

bool should_report_hot(const Thread& thread, const ExitRecord& check) {
  return check.watchable && thread.meter.progress() >= thread.next_hot_report;
}

// After this, other threads may flush the code cache or end the process at any moment.
void leave_code(Thread& thread) {
  // A single-stepped rseq section would never finish if each step aborted it.
  if (!thread.stepping_to_alarm) disarm_critical_section(thread);
  if (thread.scope.call.frame != 0) note_stack_depth(thread);
  thread.meter.publish();
  stop_running(thread);
}

void trap_after_step(Thread& thread) {
  if (!thread.stepping_for_trap) return;
  if (thread.pushing_flags) *pointer_to(thread.gpr(kRsp) + 1) |= kTrapFlag >> 8;
  deliver_fault(thread, SIGTRAP, TRAP_TRACE, thread.context.rip, kDebugTrap);
}

// Whether the thread wrote to code that only we had write-protected.
bool release_if_watched(const Signal& fault) {
  constexpr uint64_t kWriteAccess = 2;
  if (fault.info.si_signo != SIGSEGV || fault.info.si_code != SEGV_ACCERR ||
      (fault.error_code & kWriteAccess) == 0) {
    return false;
  }
  const uint64_t address = address_of(fault.info.si_addr);
  const RuntimeLock lock(runtime_lock);
  const MemoryArea* area = translator.memory().area_at(address);
  if (area == nullptr || !area->watchable()) return false;
  translator.release(pages_of(address, 1), CodeMemory::WrittenBy::kProgram);
  return true;
}

bool is_stack_growth(Thread& thread, const siginfo_t& info) {
  constexpr uint64_t kNearby = 1 << 20;
  return info.si_signo == SIGSEGV && info.si_code == SEGV_MAPERR &&
         address_of(info.si_addr) + kNearby - thread.gpr(kRsp) < 2 * kNearby;
}

void handle_fault(Thread& thread) {
  Signal fault = thread.signals.fault;
  siginfo_t& info = fault.info;
  const uint8_t* host_pc = thread.signals.fault_host_pc;
  FaultSite site = locate_fault(*cache_of(thread).holding(host_pc), host_pc, plan_of(thread));
  const bool completed =
      site.recovery.traps && (info.si_signo == SIGTRAP || fault.trap_number == 4);
  if (completed) {
    site.pc += site.recovery.length;
    ++site.executed;
  }
  thread.context.rip = site.pc;
  thread.context.counter += site.deferred;
  thread.meter.pause(site.block(), site.recovery.counted);
  leave_code(thread);

  if (site.recovery.speculative) return;
  // The first trap after popf only tells us that the flag is set.
  if (completed && info.si_code == TRAP_TRACE) return trap_after_step(thread);
  if (site.recovery.restartable && info.si_signo == SIGILL && info.si_addr == host_pc) {
    return abort_critical_section(thread);
  }
  if (release_if_watched(fault)) return;
  if (is_stack_growth(thread, info) && yield_to_stack(thread)) return;
  const bool names_instruction = translator.holds(address_of(info.si_addr));
  if (names_instruction && info.si_signo != SIGSEGV) info.si_addr = pointer_to(site.pc);
  deliver_fault(thread, fault);
}

void deliver_fetch_fault(Thread& thread, FetchFault fault) {
  if (execute_vsyscall(thread)) return;
  const bool canonical =
      static_cast<int64_t>(fault.address << 16) >> 16 == static_cast<int64_t>(fault.address);
  if (!canonical) return deliver_fault(thread, SIGSEGV, SI_KERNEL, 0, kProtectionTrap);

  constexpr uint64_t kUserFetch = 0x14;
  uint8_t resident = 0;
  const bool mapped = sys(SYS_mincore, page_of(fault.address), 1, &resident) != -ENOMEM;
  if (mapped && fault.signal == SIGSEGV && adopt_unknown_code(fault.address)) return;
  const int code = fault.signal == SIGBUS ? int{BUS_ADRERR} : mapped ? SEGV_ACCERR : SEGV_MAPERR;
  deliver_fault(thread, fault.signal, code, fault.address, kPageFaultTrap,
                kUserFetch | (resident & 1));
}

bool return_from_interrupt(Thread& thread) {
  struct {
    uint64_t rip, cs, flags, rsp, ss;
  } frame = {};
  constexpr uint16_t kLongModeCode = 0x33;
  if (!read_guest(thread.gpr(kRsp), frame) || static_cast<uint16_t>(frame.cs) != kLongModeCode) {
    schedule_detach(thread, "returned to another code segment, which the translator cannot follow");
    return false;
  }
  thread.context.rip = frame.rip;
  thread.gpr(kRsp) = frame.rsp;
  set_program_flags(thread.context, frame.flags);
  return true;
}

// xbegin. A transaction is always allowed to fail, and an exit to the runtime would abort it
// anyway.
bool abort_transaction(Thread& thread, uint8_t length) {
  int32_t fallback = 0;
  thread.context.rip += length;
  read_guest(thread.context.rip - sizeof fallback, fallback);
  thread.context.rip += fallback;
  thread.gpr(kRax) = 0;
  return true;
}

// Whether it lies where extensions go, which this CPU may have though Zydis has not: after a VEX,
// EVEX or REX2 prefix, in a three-byte map, or in a group that takes new members.
bool may_be_new_instruction(uint64_t pc) {
  const auto next_is = [&](std::string_view bytes) {
    char byte = 0;
    const bool found = read_guest(pc, byte) && bytes.find(byte) != std::string_view::npos;
    pc += found ? 1 : 0;
    return found;
  };
  while (next_is("\x26\x2e\x36\x3e\x64\x65\x66\x67\xf2\xf3")) {
  }
  if (next_is("\x62\xc4\xc5\xd5")) return true;
  next_is("@ABCDEFGHIJKLMNO");  // REX.
  return next_is("\x0f") && next_is("\x01\x38\x3a\xae\xc7");
}

void refuse_instruction(Thread& thread, ControlFlow flow, uint8_t length) {
  const uint64_t pc = thread.context.rip;
  if (flow == ControlFlow::kUnsupported) {
    detach_or_give_up(thread, Message("reached a far branch or the like at ", Hex{pc},
                                      ", which the translator cannot follow")
                                  .view());
  }
  const bool too_long = flow == ControlFlow::kInvalid && length == kMaxInstructionLength;
  if (too_long) return deliver_fault(thread, SIGSEGV, SI_KERNEL, 0, kProtectionTrap);

  if (may_be_new_instruction(pc)) {
    const Message reason("reached an instruction at ", Hex{pc},
                         " that the translator does not know");
    if (can_detach(thread)) detach_or_give_up(thread, reason.view());
    report_omission(about_process("got SIGILL: it ", reason.view()).view());
  }
  deliver_fault(thread, SIGILL, ILL_ILLOPN, pc, kInvalidOpcodeTrap);
}

void handle_marker(Thread& thread, uint8_t length) {
  leave_code(thread);
  thread.context.rip += length;
  if (length != wire::kMarkerBytes) return serve_valgrind_request(thread);
  uint32_t number = 0;
  read_guest(thread.context.rip - sizeof number, number);
  act_on_marker(thread, number);
}

// Returns false if the instruction has not been executed, and is to be tried again.
bool execute_instruction(Thread& thread, ControlFlow flow, uint8_t length) {
  switch (flow) {
    case ControlFlow::kSyscall:
      return execute_syscall(thread, length);
    case ControlFlow::kLegacySyscall:
      return execute_legacy_syscall(thread, length);
    case ControlFlow::kInterruptReturn:
      return return_from_interrupt(thread);
    case ControlFlow::kRandom:
      execute_random_instruction(thread, length);
      return true;
    default:
      return abort_transaction(thread, length);
  }
}

void handle_instruction(Thread& thread, ControlFlow flow, uint8_t length) {
  thread.stepping_to_alarm = false;
  if (flow == ControlFlow::kMarker) return handle_marker(thread, length);
  if (flow == ControlFlow::kUnsupported || flow == ControlFlow::kInvalid ||
      (flow == ControlFlow::kBeginTransaction && !session->config.cpu_has_rtm)) {
    leave_code(thread);
    return refuse_instruction(thread, flow, length);
  }

  // The instruction is counted first, because exit and execve do not come back.
  const uint8_t events = flow == ControlFlow::kSyscall           ? bit(wire::kSyscalls)
                         : flow == ControlFlow::kInterruptReturn ? bit(wire::kLoads)
                                                                 : 0;
  const uint64_t call = flow == ControlFlow::kSyscall ? thread.gpr(kRax) : ~uint64_t{0};
  const uint64_t stack = thread.gpr(kRsp);
  if (thread.meter.counts_kernel_events() && may_sleep_or_end(call))
    thread.meter.read_kernel_counts();
  const bool is_landmark = flow == ControlFlow::kSyscall && thread.meter.finds_landmarks() &&
                           thread.context.pending_signals == 0;
  if (is_landmark) thread.meter.note_system_call(call);
  if (flow == ControlFlow::kSyscall && thread.meter.follows_stack()) note_fork(thread);
  thread.meter.count_instruction(events, length);
  leave_code(thread);
  if (execute_instruction(thread, flow, length)) {
    if (is_landmark) thread.meter.note_outcome(hash_of_outcome(thread, call));
    if (call == SYS_rt_sigreturn) follow_sigreturn(thread, stack);
    return thread.meter.instruction_executed();
  }
  start_running(thread);
  thread.meter.take_back_instruction(events);
  leave_code(thread);
}

void handle_check(Thread& thread, const ExitRecord& check) {
  const bool hot = should_report_hot(thread, check);
  const uint64_t descriptor = unrecognised_critical_section(thread);
  const Fragment fragment = cache_of(thread).fragment_at(check.fragment);
  thread.context.rip = check.pc;
  thread.meter.pause(block_of(thread, check));
  leave_code(thread);
  if (std::exchange(thread.found_hot_code, false)) {
    const RuntimeLock lock(runtime_lock);
    optimise(fragment.pc, fragment.entry);
    thread.meter.note_translation();
  }
  if (descriptor != 0) learn_critical_section(descriptor);
  if (!hot) return;
  thread.next_hot_report = thread.meter.progress() + kHotReportInterval;
  const RuntimeLock lock(runtime_lock);
  translator.note_hot(thread.context.rip);
}

// Deals with the reason for the exit. Afterwards the thread is not running, and its state is in the
// Context.
IncomingBranch handle_exit(Thread& thread) {
  Context& context = thread.context;
  if (context.exit == kExitAtStart) return {};
  if (context.exit == kExitByFault) {
    handle_fault(thread);
    return {};
  }
  const CodeCache& cache = cache_of(thread);
  const ExitRecord& original = cache.space().exit_at(context.exit);
  if (original.kind == ExitRecord::Kind::kCheck) {
    handle_check(thread, original);
    return {};
  }

  const ExitRecord exit = original;
  if (exit.kind != ExitRecord::Kind::kIndirect) context.rip = exit.pc;
  thread.meter.pause();
  if (exit.kind == ExitRecord::Kind::kInstruction) {
    handle_instruction(thread, exit.flow, exit.size);
    return {};
  }

  const uint32_t generation = cache.generation();
  const DeferredCounts deferred = plan_of(thread).deferred_counts(exit.deferred);
  leave_code(thread);
  if (exit.kind == ExitRecord::Kind::kStale) {
    const RuntimeLock lock(runtime_lock);
    translator.forget({exit.pc, exit.pc + 1});
    return {};
  }
  const bool indirect = exit.kind == ExitRecord::Kind::kIndirect;
  if (indirect) follow_stack(thread);
  const bool probed = (indirect || exit.kind == ExitRecord::Kind::kProbe) && arrive(thread);
  if (thread.stepping_for_trap || thread.stepping_to_alarm || probed) {
    trap_after_step(thread);
    return {};
  }
  return {.entry = exit.entry,
          .displacement = Displacement(cache.space().base + exit.cache_offset),
          .deferred = deferred,
          .generation = generation,
          .linkable = true,
          .needs_target_check = exit.needs_target_check};
}

// Returns where translated code goes on, or null if the thread's rip has no fragment yet.
const uint8_t* try_to_enter(Thread& thread, IncomingBranch& incoming) {
  start_running(thread);
  const bool stepping_for_trap = (thread.context.flags & kTrapFlag) != 0;
  if (meets_regions(thread)) follow_regions(thread);
  const Variant variant_before = thread.meter.variant();
  const bool stepping_to_alarm = thread.meter.prepare(thread.scope.counted());
  const CodeCache& cache = cache_of(thread);
  if (incoming.entry == EntryKind::kSingleStep || thread.meter.variant() != variant_before)
    incoming = {};
  if (stepping_for_trap || stepping_to_alarm) incoming = {EntryKind::kSingleStep};
  const EntryKind entry = incoming.entry;
  const Fragment* fragment = cache.find(thread.context.rip, entry);
  if (fragment == nullptr) {
    stop_running(thread);
    return nullptr;
  }

  auto& return_table = *pointer_to<ReturnTable>(address_of(&thread) + kReturnTableOffset);
  if (std::exchange(thread.return_table_generation, cache.generation()) != cache.generation()) {
    return_table.fill(cache.space().return_miss);
  }
  thread.stepping_for_trap = stepping_for_trap;
  thread.stepping_to_alarm = stepping_to_alarm;
  thread.pushing_flags = stepping_for_trap && fragment->pushes_flags;
  // If popf leaves the trap flag set, the CPU traps after it, and handle_fault() sets ours again.
  if (stepping_for_trap && fragment->pops_flags) thread.context.flags &= ~kTrapFlag;
  thread.context.flags &= ~kResumeFlag;
  thread.meter.resume();
  give_r11(thread.context, entry == EntryKind::kJumpWithR11,
           plan_of(thread).counter_step(fragment->deferred));
  return fragment->body;
}

// Touches the code without the runtime lock, which the thread that supplies its pages through
// userfaultfd may need.
void fault_in_code(uint64_t pc) {
  for (const uint64_t address : {pc, pc + kMaxFragmentSource - 1}) {
    std::unique_lock lock(runtime_lock);
    if (translator.memory().kind_of(address) == PageKind::kNotCode) return;
    lock.unlock();
    uint8_t byte = 0;
    read_guest(address, byte);
  }
}

FetchFault translate_at_rip(const Thread& thread, const IncomingBranch& incoming) {
  if (thread.process().serves_kernel) fault_in_code(thread.context.rip);
  const RuntimeLock lock(runtime_lock);
  const CodeSpace& space = cache_of(thread).space();
  const bool was_paired = space.paired;
  if (translator.disk().awaits_load(thread.context.rip)) {
    translator.load_saved(thread.context.rip, is_alone(thread));
  }
  const FetchFault fault =
      translator.translate(thread.context.rip, incoming, thread.meter.variant());
  if (space.paired != was_paired && session->config.pair_after != 0) {
    notify(about_process("switched to paired returns").view());
  }
  return fault;
}

// The slow path. It loops until nothing is pending and the thread has a fragment to enter.
[[gnu::noinline]] const uint8_t* handle_exit_and_resume(Thread& thread) {
  Context& context = thread.context;
  for (IncomingBranch incoming = handle_exit(thread);; incoming.linkable = false) {
    if (limit_reached()) die_of(thread, SIGKILL);
    if (thread.detach_reason != nullptr) detach_or_give_up(thread, thread.detach_reason);
    if (std::exchange(thread.signals.entered_handler, false)) arrive(thread);
    if (context.pending_signals != 0) {
      if ((context.pending_signals & kDetachRequested) != 0) join_detach(thread);
      // The handler's own calls would hide a switch of stacks that is under way.
      if (context.left_stack != 0) follow_stack(thread);
      deliver_pending_signals(thread);
      thread.meter.stay_alert();
      incoming = {};
      continue;
    }
    if (thread.meter.alarms().ever_set() && ring_due_alarm(thread)) {
      incoming = {};
      continue;
    }
    if (!incoming.linkable) {
      if (const uint8_t* code = try_to_enter(thread, incoming)) return code;
    }
    const FetchFault fault = translate_at_rip(thread, incoming);
    thread.meter.note_translation();
    if (fault.signal == 0) continue;
    deliver_fetch_fault(thread, fault);
    incoming = {};
  }
}

// The address for the rows that end at a check. A cluster's check may come some blocks after the
// budget ran out, and in another function.
uint64_t address_of_check(const Thread& thread, const ExitRecord& check) {
  if (!session->config.locates_checks()) return check.pc;
  const Cluster* cluster = cache_of(thread).fragment_at(check.fragment).cluster;
  const auto overshoot =
      static_cast<uint32_t>(thread.context.counter >> plan_of(thread).instruction_shift());
  const bool in_own_block = cluster == nullptr || check.size == 0 ||
                            overshoot < cluster->blocks[check.cluster_block].size;
  return in_own_block ? check.pc : cluster->address_before(check.cluster_block, overshoot);
}

bool finds_hot_code(Thread& thread, const ExitRecord& check) {
  const uint64_t work = thread.meter.take_sample();
  if (work == 0) return false;
  const bool found = take_sample(cache_of(thread).fragment_at(check.fragment), work,
                                 thread.meter.sampling_interval());
  // Dropping a cluster waits for all threads, and here one may be waiting for another. And a
  // process that is killed while it compiles would leave a shared code cache locked.
  thread.found_hot_code =
      found && !thread.process().serves_kernel && !shares_memory_with_another_process(thread);
  return thread.found_hot_code;
}

bool check_needs_slow_path(const Thread& thread, const ExitRecord& check) {
  return thread.context.pending_signals.load(std::memory_order_relaxed) != 0 ||
         must_stop_running(thread) || thread.meter.switch_pending() ||
         (session->config.obeys_valgrind && thread.meter.in_scope() != thread.scope.counted()) ||
         should_report_hot(thread, check) || unrecognised_critical_section(thread) != 0 ||
         limit_reached() || (meets_regions(thread) && regions_changed(thread));
}

}  // namespace

// Most exits are checks that need only the meter, and go straight back to where they were.
extern "C" const uint8_t* perfslice_dispatch(Context& context) {
  auto& thread = reinterpret_cast<Thread&>(context);
  const uint32_t offset = context.exit;
  const CodeSpace& space = cache_of(thread).space();
  // The first thread exits a few times without running anything, to see how long an exit takes.
  if (offset == kExitAtStart && context.is_timed && exit_cost.needs_trial(context.exited_at))
    return space.leave;
  if (offset <= kExitAtStart) return handle_exit_and_resume(thread);
  const ExitRecord& exit = space.exit_at(offset);
  take_r11(context, exit);
  // A single step exits after its instruction in any case, so its check need not take the slow
  // path.
  const bool single = thread.stepping_for_trap || thread.stepping_to_alarm;
  if (exit.kind != ExitRecord::Kind::kCheck || (check_needs_slow_path(thread, exit) && !single)) {
    return handle_exit_and_resume(thread);
  }
  if (thread.meter.check(block_of(thread, exit), address_of_check(thread, exit)))
    disarm_critical_section(thread);
  if (!single && (thread.meter.alarms().stepping() || thread.meter.wants_other_variant() ||
                  finds_hot_code(thread, exit)))
    return handle_exit_and_resume(thread);
  give_r11(context, exit.program_r11, exit.deferred);
  return space.base + exit.cache_offset;
}

}  // namespace perfslice::runtime
