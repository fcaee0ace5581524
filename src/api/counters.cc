// Counting a piece of a thread.
#include <perfslice/perfslice.h>

#include <unistd.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "api/choice.h"
#include "api/counter_switch.h"
#include "api/failure.h"
#include "api/host.h"
#include "api/kernel_group.h"
#include "api/values.h"
#include "store/header.h"

namespace perfslice::api {

// Only the constructor allocates, so that a callback may use the counters.
class CounterSet {
 public:
  explicit CounterSet(const char* events)
      : choices_(choose_counters(events)),
        latest_(choices_.size()),
        sums_(choices_.size()),
        host_counts_(choices_.size()) {
    std::vector<Column> of_kernel;
    for (const Choice& choice : choices_) {
      if (!choice.host_event) of_kernel.push_back(choice.column);
    }
    if (!of_kernel.empty()) kernel_.emplace(of_kernel);
  }

  void start(bool from_zero) {
    if (!check_thread()) return;
    advance();
    if (from_zero) {
      std::ranges::fill(sums_, 0);
      time_ = {};
    }
    running_ = true;
    if (kernel_ && !kernel_->start()) {
      fault_ = {ENOSPC, "the thread has 32 sets of counters running; stop some"};
    }
  }

  void stop() {
    if (!check_thread()) return;
    advance();
    running_ = false;
    if (kernel_) kernel_->stop();
  }

  int read(std::span<perfslice_value> values) {
    if (running_ && !is_own()) return fail(kForeign.code, kForeign.message);
    if (running_) advance();
    if (fault_) return fail(fault_->code, fault_->message);
    for (size_t at = 0; at < std::min(values.size(), choices_.size()); ++at) values[at] = value(at);
    return static_cast<int>(choices_.size());
  }

  // Returns whether the counters may be freed now. Another thread may still be using running ones.
  bool let_go() {
    if (is_own()) stop();
    return !running_ || getpid() != pid_;
  }

 private:
  struct Fault {
    int code;
    const char* message;
  };
  static constexpr Fault kForeign = {
      EPERM,
      "counters count only the thread that opened them; open some in each thread, and again "
      "after fork"};

  bool is_own() const { return CounterSwitch::thread_serial() == thread_; }
  bool check_thread() {
    if (!is_own()) fault_ = kForeign;
    return is_own();
  }

  // Reads all the counters, and adds what is new if they were running.
  void advance() {
    if (!read_host() || (kernel_ && !kernel_->update())) {
      fault_ = {EIO, "the counters have gone; keep their descriptors open, and perfslice running"};
      return;
    }
    size_t next_of_host = 0;
    size_t next_of_kernel = 0;
    for (size_t at = 0; at < choices_.size(); ++at) {
      const int64_t now = choices_[at].host_event
                              ? static_cast<int64_t>(host_counts_[next_of_host++])
                              : kernel_->count(next_of_kernel++);
      if (running_ && now > latest_[at]) sums_[at] += now - latest_[at];
      latest_[at] = now;
    }
    if (!kernel_) return;
    const CounterTime before = std::exchange(latest_time_, kernel_->time());
    if (!running_) return;
    time_.enabled_ns += latest_time_.enabled_ns - before.enabled_ns;
    time_.running_ns += latest_time_.running_ns - before.running_ns;
  }

  bool read_host() {
    wire::HostCall call{.request = wire::HostRequest::kRead,
                        .address = reinterpret_cast<uintptr_t>(host_counts_.data())};
    for (const Choice& choice : choices_) {
      if (choice.host_event) host_counts_[call.size++] = *choice.host_event;
    }
    return call.size == 0 || call_host(call) == 0;
  }

  perfslice_value value(size_t at) const {
    const Column& column = choices_[at].column;
    if (choices_[at].host_event || time_.running_ns >= time_.enabled_ns) {
      return value_of(column, sums_[at], 0);
    }
    if (time_.running_ns == 0) return value_of(column, 0, PERFSLICE_NOT_COUNTED);
    const __uint128_t scaled = __uint128_t{sums_[at]} * time_.enabled_ns / time_.running_ns;
    return value_of(column, static_cast<uint64_t>(scaled), PERFSLICE_ESTIMATED);
  }

  const uint64_t thread_ = CounterSwitch::thread_serial();
  const pid_t pid_ = getpid();
  const std::vector<Choice> choices_;
  std::optional<KernelGroup> kernel_;
  std::vector<int64_t> latest_;  // Cumulative.
  std::vector<uint64_t> sums_;   // Since the start.
  std::vector<uint64_t> host_counts_;
  CounterTime latest_time_;
  CounterTime time_;
  bool running_ = false;
  std::optional<Fault> fault_;
};

}  // namespace perfslice::api

using namespace perfslice::api;

struct perfslice_counters : CounterSet {
  using CounterSet::CounterSet;
};

int perfslice_open(perfslice_counters** counters, const char* events) {
  const Inside inside;
  if (counters == nullptr) return fail(EINVAL, "perfslice_open needs a place for the counters");
  *counters = nullptr;
  return guarded([&] {
    *counters = new perfslice_counters(events);
    return 0;
  });
}

void perfslice_start(perfslice_counters* counters) {
  const Inside inside;
  if (counters != nullptr) counters->start(true);
}

void perfslice_resume(perfslice_counters* counters) {
  const Inside inside;
  if (counters != nullptr) counters->start(false);
}

void perfslice_stop(perfslice_counters* counters) {
  const Inside inside;
  if (counters != nullptr) counters->stop();
}

int perfslice_read(perfslice_counters* counters, perfslice_value* values, size_t capacity) {
  const Inside inside;
  if (counters == nullptr) {
    return fail(EBADF, "these counters are not open; check what perfslice_open returns");
  }
  return counters->read({values, values != nullptr ? capacity : 0});
}

int perfslice_close(perfslice_counters* counters) {
  const Inside inside;
  if (counters != nullptr && !counters->let_go()) {
    return fail(EPERM, "these counters run in another thread; stop them there first");
  }
  delete counters;
  return 0;
}

const char* perfslice_version() { return PERFSLICE_VERSION; }

const char* perfslice_origin_name(uint32_t origin) {
  if (origin > PERFSLICE_MODELLED) return "unknown";
  return perfslice::origin_name(static_cast<perfslice::Origin>(origin));
}
