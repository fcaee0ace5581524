#include "runtime/linux/native.h"

#include "runtime/engine/threads.h"
#include "runtime/linux/ending.h"
#include "runtime/linux/program_access.h"
#include "runtime/linux/signal_catcher.h"
#include "runtime/linux/signal_frame.h"
#include "runtime/linux/signal_mask.h"
#include "runtime/linux/signals.h"
#include "runtime/support/text.h"

namespace perfslice::runtime {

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
  for (const int fd : thread.process().hidden_fds) sys(SYS_close, fd);
  install_program_actions(thread.process());
  resume_natively(thread);
}

}  // namespace perfslice::runtime
