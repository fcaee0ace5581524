#include "runtime/linux/detach.h"

#include <sys/uio.h>

#include <atomic>

#include "runtime/linux/limits.h"
#include "runtime/linux/native_code.h"
#include "runtime/linux/program_access.h"
#include "runtime/linux/rseq.h"
#include "runtime/linux/signal_catcher.h"
#include "runtime/linux/signal_frame.h"
#include "runtime/linux/signal_mask.h"
#include "runtime/linux/signals.h"
#include "runtime/loader/identity.h"
#include "runtime/meter/code_log.h"
#include "runtime/support/text.h"
#include "runtime/threads/exit.h"
#include "runtime/threads/regions.h"
#include "runtime/threads/registry.h"
#include "runtime/translator/translator.h"

namespace perfslice::runtime {
namespace {

constexpr uint64_t kPollNs = 1'000'000;
constexpr int kPatientPolls = 1000;

void hold_signals_after_delivering(Thread& thread) {
  while (!hold_signals(thread)) {
    thread.context.pending_signals &= ~kDetachRequested;
    deliver_pending_signals(thread);
  }
}

// Asks the other threads to detach, and returns whether all are ready. It repeats, to catch threads
// that are being created. One that sleeps with every signal blocked cannot be woken, and detaches
// when its system call returns.
bool interrupt_siblings(Thread& thread, int most_polls) {
  const uint32_t never_woken = 0;
  bool all_wait = false;
  for (int polls = 0; !all_wait && polls < most_polls; ++polls) {
    all_wait = true;
    for (Thread* other = first_thread(); other != nullptr; other = other->next) {
      if (other == &thread || !other->in_use || other->leader != thread.leader) continue;
      if (other->ready_to_detach) continue;
      all_wait = false;
      other->context.pending_signals |= kDetachRequested;
      send_own_signal(other->tid);
    }
    if (!all_wait) futex_wait(&never_woken, 0, kPollNs);
  }
  return all_wait;
}

// Returns whether no other thread can touch the runtime's memory any more. If another thread has
// begun a detach already, this one joins that, and never returns.
bool collect_siblings(Thread& thread, DetachPhase purpose, int most_polls) {
  DetachPhase none = DetachPhase::kNone;
  if (!thread.leader->detach_phase.compare_exchange_strong(none, purpose)) join_detach(thread);
  return interrupt_siblings(thread, most_polls) && !shares_memory_with_another_process(thread);
}

void release_siblings(Thread& thread, DetachPhase phase) {
  thread.leader->detach_phase = phase;
  futex_wake_all(&thread.leader->detach_phase);
}

// The initiator goes last: a core dump must find the others in place, and the program may be about
// to map something over the runtime stacks that they are still on.
void release_siblings_and_wait(Thread& thread, DetachPhase phase) {
  std::atomic<uint32_t>& detaching = thread.leader->detaching;
  uint32_t left = detaching;
  release_siblings(thread, phase);
  for (int polls = 0; left != 0 && polls < kPatientPolls; ++polls) {
    left = detaching;
    futex_wait(&detaching, left, kPollNs);
  }
}

// When the process lets go of the session, the tool marks the thread's last row `lost`.
void abandon_channel(const Thread& thread) {
  thread.channel.refresh_name();
  thread.channel.say_farewell(wire::Farewell::kExplained);
  if (wire::Channel* channel = thread.channel.get()) channel->whole = false;
}

bool may_clone(const Thread& thread) { return !thread.process().filtered; }

// Gives the kernel the program's own file, limits and signal actions.
void give_process_back(Thread& thread, bool alone) {
  Process& process = thread.process();
  discard_own_signals();
  disarm_critical_section(thread);
  if (process.shares_regions) free_regions(process.number);
  const RuntimeLock lock(runtime_lock);
  patches.withdraw_all();
  translator.memory().suspend_watching();
  translator.release_all(CodeMemory::WrittenBy::kNone);
  if (alone) {
    translator.unmap();
    code_log.unmap();
    unmap_unused_threads(thread);
  }
  const int program_fd = process.hidden_fds[kProgramFd];
  const bool linked = alone && set_exe_link(program_fd, may_clone(thread));
  if (!linked) leave_program_open(program_fd);
  for (const int fd : process.hidden_fds) {
    if (linked || fd != program_fd) sys(SYS_close, fd);
  }
  unpad_limits(process.limits, true);
  install_program_actions(process);
}

// Parks a thread for a core dump. One that was in a system call sleeps in one at the same rip, as
// it would natively.
[[noreturn]] void hold_still(Thread& thread) {
  constexpr uint16_t kSyscall = 0x050f;
  uint16_t next = 0;
  // Fault signals are blocked, so read_guest() cannot be used.
  const iovec ours = {&next, sizeof next};
  const iovec code = {pointer_to(thread.context.rip), sizeof next};
  sys(SYS_process_vm_readv, thread.tid, &ours, 1, &code, 1, 0);
  if (next != kSyscall || thread.process().filtered) sleep_under_frame(thread);
  thread.gpr(kRax) = SYS_pause;
  thread.signals.mask = ~SignalSet{0};
  resume_natively(thread);
}

}  // namespace

bool can_detach(const Thread& thread) {
  // A vfork child shares our memory but is soon gone, so wait for that, unless this is the child.
  const uint32_t never_woken = 0;
  for (int polls = 0; polls < kPatientPolls && !thread.freed_by_parent &&
                      shares_memory_with_another_process(thread);
       ++polls) {
    futex_wait(&never_woken, 0, kPollNs);
  }
  return !shares_memory_with_another_process(thread) && !thread.strict;
}

void detach_or_give_up(Thread& thread, std::string_view what) {
  if (!can_detach(thread)) give_up(thread, what);
  vector_layout();  // Its first call raises a signal, so do that before they are blocked.
  hold_signals_after_delivering(thread);
  const bool alone = collect_siblings(thread, DetachPhase::kGatheringToRunOn, kPatientPolls);
  if (thread.channel.get() != nullptr) {
    report_omission(about_process("ran on natively and uncounted: it ", what).view());
  }
  abandon_channel(thread);
  give_process_back(thread, alone);
  if (alone) detach_from_session();
  release_siblings_and_wait(thread, DetachPhase::kRunOn);
  if (alone) shrink_thread_memory(thread);
  resume_natively(thread);
}

void park_others_for_core(Thread& thread, const siginfo_t& info) {
  constexpr int kMostPolls = 100;
  vector_layout();
  block_all_signals();
  // The signal is queued first, so that it is not lost if another thread has begun a detach.
  if (failed(sys(SYS_rt_tgsigqueueinfo, sys(SYS_getpid), thread.tid, info.si_signo, &info))) {
    sys(SYS_tgkill, sys(SYS_getpid), thread.tid, info.si_signo);
  }
  disarm_critical_section(thread);
  const bool alone = collect_siblings(thread, DetachPhase::kGatheringToDump, kMostPolls);
  if (alone) set_exe_link(thread.process().hidden_fds[kProgramFd], may_clone(thread));
  release_siblings_and_wait(thread, DetachPhase::kHoldStill);
}

void hand_over_stopped(Thread& thread) {
  vector_layout();
  hold_signals_after_delivering(thread);
  const bool alone = collect_siblings(thread, DetachPhase::kGatheringToStop, kPatientPolls);
  thread.channel.close();
  sys(SYS_readlink, Message("/proc/self/fd/", thread.process().hidden_fds[kProgramFd]).c_str(),
      session->stopped_program.data(), session->stopped_program.size() - 1);
  give_process_back(thread, alone);

  std::atomic<wire::Handing>& handing = session->control.handing;
  handing = wire::Handing::kReady;
  wake_tool();
  while (handing == wire::Handing::kReady && tool_alive()) {
    futex_wait(&handing, static_cast<uint32_t>(wire::Handing::kReady), kPollNs);
  }
  release_siblings(thread, DetachPhase::kRunOn);
  resume_natively(thread);
}

void join_detach(Thread& thread) {
  hold_signals_after_delivering(thread);
  disarm_critical_section(thread);
  Thread& leader = *thread.leader;
  DetachPhase phase = leader.detach_phase;
  if (phase == DetachPhase::kGatheringToRunOn || phase == DetachPhase::kRunOn) {
    abandon_channel(thread);
  } else {
    thread.channel.close();
  }
  wire::ControlState& state = session->control;
  if (phase == DetachPhase::kGatheringToStop && state.handing == wire::Handing::kNotYet) {
    const uint32_t index = state.waiting_count++;
    if (index < state.waiting.size()) state.waiting[index] = thread.tid;
  }
  ++leader.detaching;
  thread.ready_to_detach = true;
  for (; phase < DetachPhase::kRunOn; phase = leader.detach_phase) {
    futex_wait(&leader.detach_phase, static_cast<uint32_t>(phase), kPatientPolls * kPollNs);
  }
  if (phase == DetachPhase::kRunOn && first_thread() == nullptr) shrink_thread_memory(thread);
  --leader.detaching;
  phase == DetachPhase::kRunOn ? resume_natively(thread) : hold_still(thread);
  __builtin_unreachable();
}

}  // namespace perfslice::runtime
