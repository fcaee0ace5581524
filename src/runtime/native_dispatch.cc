// The native pass's counterpart of dispatch.cc.
#include "runtime/dispatch.h"

#include "runtime/linux/detach.h"
#include "runtime/linux/native_code.h"
#include "runtime/linux/signals.h"
#include "runtime/linux/syscalls.h"
#include "runtime/support/cpu.h"
#include "runtime/threads/registry.h"
#include "runtime/translator/translator.h"

namespace perfslice::runtime {
namespace {

constexpr uint8_t kCallBytes = 2;

// A program that single-steps itself must not see the stubs.
void give_up_stubs_if_stepping(const Thread& thread) {
  if ((thread.context.flags & kTrapFlag) == 0) return;
  const RuntimeLock lock(runtime_lock);
  patches.withdraw_all();
}

void handle_trap(Thread& thread, uint32_t exit) {
  NativeState& native = thread.native;
  Stopwatch& stopwatch = native.stopwatch;
  stopwatch.pause(native.caught_at, wire::kTrapped, trap_ticks());
  if (const std::optional stub = native.caught_in) {
    if (!stub->counted) stopwatch.count_hit(patches[stub->patch].site);
    stopwatch.note_hit(patches[stub->patch].site);
  }
  const bool calls = exit == kExitBySyscall && thread.context.pending_signals == 0;
  const auto number = static_cast<uint32_t>(thread.gpr(kRax));
  stopwatch.note_checkpoint(calls ? wire::kSystemCallSite | number : wire::kNoSite);
  stop_running(thread);

  if (calls && execute_syscall(thread, kCallBytes)) {
    stopwatch.note_outcome(hash_of_outcome(thread, number));
  } else if (exit == kExitByLegacySyscall) {
    execute_legacy_syscall(thread, kCallBytes);
  } else if (exit == kExitByFault) {
    give_up_stubs_if_stepping(thread);
    deliver_fault(thread, Signal(thread.signals.fault));
  }
}

// Afterwards the thread is running, and nothing is pending.
void settle(Thread& thread) {
  for (;;) {
    if (thread.detach_reason != nullptr) detach_or_give_up(thread, thread.detach_reason);
    const uint32_t pending = thread.context.pending_signals;
    if ((pending & kDetachRequested) != 0) join_detach(thread);
    if (pending == 0) return start_running(thread);
    deliver_pending_signals(thread);
  }
}

}  // namespace

extern "C" const uint8_t* perfslice_dispatch_native(Context& context) {
  auto& thread = reinterpret_cast<Thread&>(context);
  Stopwatch& stopwatch = thread.native.stopwatch;
  const uint32_t exit = context.exit;
  thread.native.outside = false;
  if (exit == kExitAtStart && stopwatch.needs_trial(context.exited_at)) {
    return translator.cache().space().leave;
  }

  if (exit >= kExitByStub) {
    stopwatch.pause(context.exited_at, 0, 0);
    const Patches::Patch& patch = patches[exit - kExitByStub];
    context.rip = patch.target;
    context.gpr[kR11] = context.live_r11;
    stopwatch.note_hit(patch.site);
  } else if (exit != kExitAtStart) {
    handle_trap(thread, exit);
  }
  if (exit < kExitByStub || context.pending_signals != 0 || must_stop_running(thread)) {
    if (exit >= kExitByStub || (exit == kExitAtStart && thread.running)) {
      stopwatch.note_checkpoint(wire::kNoSite);
    }
    stop_running(thread);
    settle(thread);
  }
  stopwatch.resume();
  return enter_native_code(thread);
}

}  // namespace perfslice::runtime
