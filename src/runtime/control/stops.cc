#include "runtime/control/stops.h"

#include <csignal>

#include "runtime/linux/detach.h"
#include "runtime/linux/ending.h"
#include "runtime/linux/signals.h"

namespace perfslice::runtime {
namespace {

// Whether the alarm's previous handler is still running. If the program left that by longjmp, the
// signal is unblocked again, or the stack has shrunk.
bool handler_runs(Thread& thread, const CountAlarm& alarm) {
  if (alarm.handler_frame == 0) return false;
  if (thread.signals.returned_from == alarm.handler_frame) return true;
  if ((thread.process().actions[alarm.signal].flags & SA_NODEFER) != 0) {
    return thread.gpr(kRsp) <= alarm.handler_frame + sizeof(uint64_t);
  }
  return (thread.signals.mask & signal_bit(alarm.signal)) != 0;
}

void send(Thread& thread, CountAlarm& alarm, bool hosted) {
  siginfo_t info = {};
  info.si_signo = alarm.signal;
  info.si_code = hosted ? SI_QUEUE : SI_TKILL;
  info.si_pid = static_cast<pid_t>(sys(SYS_getpid));
  info.si_uid = static_cast<uid_t>(sys(SYS_getuid));
  info.si_ptr = pointer_to(alarm.value);
  const uint64_t stack = thread.gpr(kRsp);
  deliver_now(thread, info);
  if (thread.gpr(kRsp) == stack) return;
  alarm.handler_frame = thread.gpr(kRsp);
  if (alarm.uncounted) thread.scope.library_depth = 1;
}

void ring_for_command(Thread& thread, CountAlarm& alarm, uint64_t passed, bool skip) {
  wire::ControlState& state = session->control;
  state.alarm_due = alarm.armed ? alarm.due : 0;
  state.alarms_skipped += passed - (skip ? 0 : 1);
  if (skip) return;
  ++state.alarms_sent;
  if (alarm.signal == SIGSTOP) hand_over_stopped(thread);
  if ((thread.signals.mask & signal_bit(alarm.signal)) != 0) ++state.alarms_blocked;
  send(thread, alarm, false);
}

}  // namespace

bool ring_due_alarm(Thread& thread) {
  AlarmSet& alarms = thread.meter.alarms();
  const uint64_t returned_from = thread.signals.returned_from;
  for (size_t index = 0; index < alarms.all().size(); ++index) {
    CountAlarm& alarm = alarms.all()[index];
    const uint64_t passed = alarm.armed ? alarm.advance(thread.meter.counts()) : 0;
    const bool skip = passed != 0 && handler_runs(thread, alarm);
    if (alarm.handler_frame == returned_from) alarm.handler_frame = 0;
    if (passed == 0) continue;

    alarms.stop_stepping();
    if (index >= AlarmSet::kFirstHosted) {
      if (!skip) send(thread, alarm, true);
    } else if (!tool_alive()) {
      alarm.armed = false;  // The tool has gone, so nobody wants it.
    } else if (index == AlarmSet::kCommand) {
      ring_for_command(thread, alarm, passed, skip);
    } else {
      session->control.limited = true;
      wake_tool();
      die_of(thread, SIGKILL);
    }
    return true;
  }
  thread.signals.returned_from = 0;
  return false;
}

}  // namespace perfslice::runtime
