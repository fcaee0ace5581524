#include "runtime/linux/native.h"

#include <atomic>

#include "runtime/engine/threads.h"
#include "runtime/linux/ending.h"
#include "runtime/linux/program_access.h"
#include "runtime/linux/signal_catcher.h"
#include "runtime/linux/signal_frame.h"
#include "runtime/linux/signal_mask.h"
#include "runtime/linux/signals.h"
#include "runtime/support/text.h"

namespace perfslice::runtime {
namespace {

constexpr uint64_t kGlanceNs = 1'000'000;

// A futex: the program's actions are the real ones, so summoned threads may go.
constinit std::atomic<uint32_t> dismissed = 0;

void hold_signals_after_delivering(Thread& thread) {
  while (!hold_signals(thread)) {
    thread.context.pending_signals &= ~kSummoned;
    deliver_pending_signals(thread);
  }
}

void give_process_back(Process& process) {
  for (const int fd : process.hidden_fds) sys(SYS_close, fd);
  install_program_actions(process);
}

// Those that are being created are summoned again. One that sleeps with every signal blocked cannot
// be woken, and leaves when its system call returns.
void summon_siblings(Thread& thread) {
  constexpr int kMostGlances = 1000;
  bool all_wait = false;
  for (int glances = 0; !all_wait && glances < kMostGlances; ++glances) {
    all_wait = true;
    for (Thread* other = first_thread(); other != nullptr; other = other->next) {
      if (other == &thread || !other->in_use || other->founder != thread.founder) continue;
      if (other->summoned) continue;
      all_wait = false;
      other->context.pending_signals |= kSummoned;
      summon(other->tid);
    }
    if (!all_wait) futex_wait(&dismissed, 0, kGlanceNs);
  }
  discard_summonses();
}

}  // namespace

bool can_go_native(const Thread& thread) {
  return !has_siblings(thread) && !shares_memory_with_another_process(thread) && !thread.strict;
}

void go_native_or_give_up(Thread& thread, std::string_view what) {
  if (!can_go_native(thread)) give_up(thread, what);
  prepare_for_write(0, kUserSpaceEnd, CodeMemory::Writer::kNone);
  vector_layout();  // The first call takes a signal.
  if (!hold_signals(thread)) return;

  if (wire::Channel* channel = thread.channel.get()) {
    notify_about_process(Message("ran on natively and uncounted: it ", what,
                                 ", which the translator does not support")
                             .view());
    thread.channel.refresh_name();
    // When the session is closed the tool takes the process for killed, and marks its row `lost`.
    channel->whole = false;
  }
  give_process_back(thread.process());
  resume_natively(thread);
}

void hand_over_stopped(Thread& thread) {
  vector_layout();
  hold_signals_after_delivering(thread);
  summon_siblings(thread);
  prepare_for_write(0, kUserSpaceEnd, CodeMemory::Writer::kNone);
  thread.channel.close();
  Process& process = thread.process();
  sys(SYS_readlink, Message("/proc/self/fd/", process.hidden_fds[kProgramFd]).c_str(),
      session->stopped_program.data(), session->stopped_program.size() - 1);
  give_process_back(process);

  std::atomic<wire::Handing>& handing = session->control.handing;
  handing = wire::Handing::kReady;
  wake_tool();
  while (handing == wire::Handing::kReady && tool_alive()) {
    futex_wait(&handing, static_cast<uint32_t>(wire::Handing::kReady), kGlanceNs);
  }
  dismissed = 1;
  futex_wake_all(&dismissed);
  resume_natively(thread);
}

void obey_summons(Thread& thread) {
  hold_signals_after_delivering(thread);
  thread.channel.close();
  wire::ControlState& state = session->control;
  if (state.handing == wire::Handing::kNotYet) {
    const uint32_t index = state.waiting_count++;
    if (index < state.waiting.size()) state.waiting[index] = thread.tid;
  }
  thread.summoned = true;
  while (dismissed == 0) futex_wait(&dismissed, 0, kGlanceNs);
  resume_natively(thread);
}

}  // namespace perfslice::runtime
