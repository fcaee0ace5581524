// Callbacks and signals after a count of events.
#include <perfslice/perfslice.h>

#include <pthread.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <limits>
#include <optional>

#include "api/choice.h"
#include "api/counter_switch.h"
#include "api/failure.h"
#include "api/host.h"
#include "api/kernel_group.h"
#include "os/perf_event.h"

namespace perfslice::api {
namespace {

// The signal that drives callbacks. Linux itself never sends it. It does not queue, so a thread
// that blocks it cannot overflow a queue; in return, the handler has to check every alarm.
constexpr int kOwnSignal = SIGSTKFLT;

struct Action {
  perfslice_callback* callback = nullptr;
  void* data = nullptr;
  int signal = 0;
};

class ThreadAlarm {
 public:
  ThreadAlarm(int number, const Choice& choice, uint64_t period, bool repeats, Action action)
      : number_(number),
        period_(period),
        repeats_(repeats),
        action_(action),
        host_event_(choice.host_event),
        due_(period) {
    host_event_ ? set_in_host() : set_in_kernel(choice.column);
  }

  int number() const { return number_; }
  bool armed() const { return armed_; }

  void cancel() {
    if (!std::exchange(armed_, false)) return;
    if (kernel_) return kernel_->stop();
    wire::HostCall call{.request = wire::HostRequest::kCancelAlarm, .alarm = host_alarm_};
    call_host(call);
  }

  // The host raises a program's own signal without telling us, and may then reuse the alarm's slot.
  void retire_if_raised() {
    if (armed_ && is_raised_by_host() && !repeats_ && count() >= due_) cancel();
  }

  void ring_if_due(uintptr_t address) {
    if (!armed_ || is_raised_by_host()) return;
    const uint64_t now = count();
    const bool due = now >= due_;
    if (due) due_ = (now / period_ + 1) * period_;
    // The kernel's period is in raw counts, which include some of the library's own events.
    if (kernel_) set_perf_period(kernel_->leader(), due_ - now);
    if (!due) return;
    if (!repeats_) cancel();
    // raise() takes effect when our handler returns, so the signal's context is the program's.
    action_.callback != nullptr ? action_.callback(now, address, action_.data)
                                : void(raise(action_.signal));
  }

 private:
  bool is_raised_by_host() const { return host_event_ && action_.callback == nullptr; }

  uint64_t count() {
    if (kernel_) return kernel_->update() ? std::max<int64_t>(kernel_->count(0), 0) : 0;
    uint64_t value = *host_event_;
    wire::HostCall call{.request = wire::HostRequest::kRead,
                        .address = reinterpret_cast<uintptr_t>(&value),
                        .size = 1};
    return call_host(call) == 0 ? value - host_start_ : 0;
  }

  void set_in_host() {
    host_start_ = count();
    wire::HostCall call{.request = wire::HostRequest::kSetAlarm,
                        .count = period_,
                        .event = *host_event_,
                        .signal = is_raised_by_host() ? action_.signal : kOwnSignal,
                        .flags = (repeats_ ? wire::kAlarmRepeats : 0) |
                                 (is_raised_by_host() ? 0 : wire::kAlarmUncounted)};
    if (call_host(call) != 0) {
      throw Error::from_errno("perfslice refuses the alarm", -call.result,
                              "set fewer, or count instructions");
    }
    host_alarm_ = call.alarm;
  }

  void set_in_kernel(const Column& column) {
    kernel_.emplace(std::span(&column, 1), period_);
    set_perf_period(kernel_->leader(), period_);
    signal_on_overflow(kernel_->leader(), gettid(), kOwnSignal);
    if (!kernel_->start()) {
      throw Refusal(ENOSPC, "the thread has 32 sets of counters running", "stop some");
    }
  }

  const int number_;
  const uint64_t period_;
  const bool repeats_;
  const Action action_;
  const std::optional<uint32_t> host_event_;
  std::optional<KernelGroup> kernel_;
  uint32_t host_alarm_ = 0;
  uint64_t host_start_ = 0;
  uint64_t due_;
  bool armed_ = true;
};

// The handler frees nothing, so an alarm that fired or was cancelled in it stays until its slot is
// needed, or its thread ends.
struct ThreadAlarms {
  ~ThreadAlarms();

  std::array<std::optional<ThreadAlarm>, wire::kHostAlarms> places;
  bool ringing = false;
};

// Null until the thread sets an alarm. Unlike the ThreadAlarms, this pointer needs no construction,
// so a signal handler may be the first to use it.
constinit thread_local ThreadAlarms* own_alarms = nullptr;

ThreadAlarms::~ThreadAlarms() {
  const Inside inside;
  own_alarms = nullptr;
  for (auto& place : places) {
    if (place) place->cancel();
  }
}

// A forked child does not inherit alarms, just as it does not inherit timers.
[[gnu::constructor]] void drop_alarms_in_children() {
  pthread_atfork(nullptr, nullptr, [] {
    for (size_t at = 0; own_alarms != nullptr && at < wire::kHostAlarms; ++at) {
      if (own_alarms->places[at]) own_alarms->places[at]->cancel();
    }
  });
}

void on_own_signal(int /*number*/, siginfo_t* /*info*/, void* context) {
  const Inside inside;
  if (own_alarms == nullptr) return;
  const mcontext_t& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
#ifdef __x86_64__
  const auto address = static_cast<uintptr_t>(machine.gregs[REG_RIP]);
#else
  const uintptr_t address = machine.pc;
#endif
  own_alarms->ringing = true;
  for (auto& place : own_alarms->places) {
    if (place) place->ring_if_due(address);
  }
  own_alarms->ringing = false;
}

// Blocks kOwnSignal while the alarms change.
class OwnSignalHeld {
 public:
  OwnSignalHeld() {
    sigset_t own;
    sigemptyset(&own);
    sigaddset(&own, kOwnSignal);
    pthread_sigmask(SIG_BLOCK, &own, &before_);
  }
  OwnSignalHeld(const OwnSignalHeld&) = delete;
  OwnSignalHeld& operator=(const OwnSignalHeld&) = delete;
  ~OwnSignalHeld() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

  // A thread that was started with every signal blocked would never be called back.
  void unblock_afterwards() { sigdelset(&before_, kOwnSignal); }

 private:
  sigset_t before_;
};

void handle_own_signal() {
  struct sigaction action {};
  sigaction(kOwnSignal, nullptr, &action);
  if (action.sa_sigaction == on_own_signal) return;
  if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) {
    throw Refusal(EBUSY, "alarms need SIGSTKFLT, which the program handles", "leave it to them");
  }
  action.sa_sigaction = on_own_signal;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  sigfillset(&action.sa_mask);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP}) {
    sigdelset(&action.sa_mask, fault);
  }
  sigaction(kOwnSignal, &action, nullptr);
}

int next_alarm_number() {
  static constinit std::atomic<unsigned> taken = 0;
  return static_cast<int>(taken++ % std::numeric_limits<int>::max()) + 1;
}

int set_alarm(uint64_t count, const char* event, int repetition, Action action) {
  if (count == 0 || count > std::numeric_limits<int64_t>::max()) {
    return fail(EINVAL, "an alarm's count is out of range; give one from 1 to 2^63 - 1");
  }
  if (repetition != PERFSLICE_ONCE && repetition != PERFSLICE_REPEAT) {
    return fail(EINVAL, "no such repetition; give PERFSLICE_ONCE or PERFSLICE_REPEAT");
  }
  if (own_alarms != nullptr && own_alarms->ringing) {
    return fail(EDEADLK, "a callback cannot set an alarm; let its own repeat, and cancel that");
  }
  return guarded([&] {
    const std::vector<Choice> choices = choose_counters(event);
    if (choices.size() != 1) throw Error("an alarm counts one event", "set one for each");
    handle_own_signal();
    OwnSignalHeld held;
    thread_local ThreadAlarms alarms;
    own_alarms = &alarms;
    for (auto& place : alarms.places) {
      if (place) place->retire_if_raised();
    }
    const auto free = std::ranges::find_if(
        alarms.places, [](const auto& place) { return !place || !place->armed(); });
    if (free == alarms.places.end()) {
      throw Refusal(ENOSPC, "the thread has four alarms already", "cancel one");
    }
    held.unblock_afterwards();
    return free
        ->emplace(next_alarm_number(), choices[0], count, repetition == PERFSLICE_REPEAT, action)
        .number();
  });
}

}  // namespace
}  // namespace perfslice::api

int perfslice_call_after(uint64_t count, const char* event, int repetition,
                         perfslice_callback* callback, void* data) {
  using namespace perfslice::api;
  const Inside inside;
  if (callback == nullptr) return fail(EINVAL, "the callback is NULL; give a function");
  return set_alarm(count, event, repetition, {.callback = callback, .data = data});
}

int perfslice_signal_after(uint64_t count, const char* event, int repetition, int signal_number) {
  using namespace perfslice::api;
  const Inside inside;
  sigset_t set;
  sigemptyset(&set);
  if (sigaddset(&set, signal_number) != 0 || signal_number == kOwnSignal) {
    return fail(EINVAL, "an alarm cannot raise that signal; give one such as SIGUSR1");
  }
  return set_alarm(count, event, repetition, {.signal = signal_number});
}

void perfslice_cancel(int alarm_number) {
  using namespace perfslice::api;
  const Inside inside;
  if (own_alarms == nullptr) return;
  const OwnSignalHeld held;
  for (auto& place : own_alarms->places) {
    if (place && place->number() == alarm_number) place->cancel();
  }
}
