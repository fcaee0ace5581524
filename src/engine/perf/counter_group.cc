#include "engine/perf/counter_group.h"

#include <asm/perf_regs.h>

#include <algorithm>
#include <cerrno>
#include <ctime>

#include "core/error.h"
#include "core/text.h"

namespace perfslice {
namespace {

#ifdef __x86_64__
constexpr int kInstructionPointer = PERF_REG_X86_IP;
#else
constexpr int kInstructionPointer = PERF_REG_ARM64_PC;
#endif

const char* open_remedy(const perf_event_attr& attributes, bool is_member, int error_number) {
  if (error_number == EMFILE || error_number == ENFILE) return "raise the hard `ulimit -n`";
  if (error_number == ESRCH) return "it has ended";
  if (error_number == EACCES || error_number == EPERM) {
    return "count your own processes, lower kernel.perf_event_paranoid, or run as root";
  }
  if (error_number == ENOSPC)
    return "a debugger or another profiler holds the target's breakpoint registers, so end that, "
           "or ask for fewer";
  if (attributes.precise_ip != 0) return "this CPU cannot be so precise, so drop a :p";
  if (is_member && attributes.type != PERF_TYPE_SOFTWARE) {
    return "it cannot be counted together with the others, so count it in another run";
  }
  if (attributes.sample_period != 0) return "try a longer interval, or another event as the clock";
  if (attributes.inherit_thread) return "--no-inherit needs Linux 5.13 or later";
  return "leave the event out";
}

void make_sampling(perf_event_attr& leader, const PerfEncoding& clock,
                   const GroupOptions& options) {
  leader.freq = options.rate_hz != 0;
  leader.sample_period = leader.freq ? options.rate_hz : options.period;
  leader.precise_ip = std::min<uint8_t>(clock.precision, 3);
  // Not PERF_SAMPLE_PERIOD: with it, a software event ignores its period.
  leader.sample_type = PERF_SAMPLE_READ;
  if (!options.addresses) return;
  // Unlike PERF_SAMPLE_IP, this is the program's address even if the sample falls in the kernel.
  leader.sample_type |= PERF_SAMPLE_REGS_USER;
  leader.sample_regs_user = uint64_t{1} << kInstructionPointer;
  leader.mmap = 1;
  if (options.call_chains) leader.sample_type |= PERF_SAMPLE_CALLCHAIN;
  leader.exclude_callchain_kernel = options.call_chains;
}

void make_following(std::vector<perf_event_attr>& group) {
  perf_event_attr& leader = group.front();
  const bool samples = leader.sample_period != 0;
  for (perf_event_attr& event : group) {
    event.sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    event.sample_id_all = event.use_clockid = 1;
    event.clockid = CLOCK_MONOTONIC;
  }
  leader.task = leader.comm = 1;
  // Some kernels then write a PERF_RECORD_READ with an exiting thread's counts. They tear the group
  // down from the back, so only the last member's record has all the counts.
  group.back().inherit_stat = samples;
  // Without samples, wake up at every record: a new thread runs uncounted until we see its FORK.
  leader.watermark = leader.wakeup_watermark = samples ? 0 : 1;
}

}  // namespace

size_t leader_if_inherited(const EventGroup& group) {
  const auto hardware = std::ranges::find_if(group.events, [](const PerfEncoding& event) {
    return event.type != PERF_TYPE_SOFTWARE && event.type != PERF_TYPE_TRACEPOINT &&
           event.type != PERF_TYPE_BREAKPOINT;
  });
  return hardware != group.events.end() ? hardware - group.events.begin() : 0;
}

std::vector<perf_event_attr> group_attributes(const EventGroup& group,
                                              const GroupOptions& options) {
  std::vector<perf_event_attr> all;
  for (const PerfEncoding& event : group.events) {
    perf_event_attr attributes = perf_attributes(event);
    attributes.read_format =
        PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attributes.inherit = options.inherit != Inherit::kNothing;
    attributes.inherit_thread = options.inherit == Inherit::kThreads;
    all.push_back(attributes);
  }
  perf_event_attr& leader = all.front();
  leader.disabled = 1;
  leader.enable_on_exec = options.enable_on_exec;
  leader.pinned = std::ranges::any_of(group.events, &PerfEncoding::pinned);
  leader.exclusive = std::ranges::any_of(group.events, &PerfEncoding::exclusive);
  if (options.period != 0) make_sampling(leader, group.events[0], options);
  if (options.follows_threads) make_following(all);
  if (options.follows_execs) {
    leader.mmap = leader.comm_exec = 1;
    leader.watermark = leader.wakeup_watermark = 0;
  }
  return all;
}

CounterGroup::CounterGroup(const Job& job, EventGroup group, const GroupOptions& options,
                           Place place)
    : words_(GroupValues::words_for(group.events.size())),
      leader_(options.inherit != Inherit::kNothing ? leader_if_inherited(group) : 0) {
  std::swap(group.events[0], group.events[leader_]);
  if (leader_ < group.columns.size()) std::swap(group.columns[0], group.columns[leader_]);
  for (perf_event_attr& attributes : group_attributes(group, options)) {
    const size_t at = events_.size();
    Descriptor event = open_perf_event(attributes, place, at != 0 ? leader().get() : -1);
    while (!event && attributes.precise_ip != 0 &&
           group.events[at].precision == PerfEncoding::kMostPrecise) {
      --attributes.precise_ip;
      event = open_perf_event(attributes, place);
    }
    if (!event) {
      const int error_number = errno;
      const std::string name = at < group.columns.size()
                                   ? in_quotes(job.layout.columns[group.columns[at]].name)
                                   : "a counter";
      throw Error::from_errno("the kernel refuses " + name, error_number,
                              open_remedy(attributes, at != 0, error_number));
    }
    events_.push_back(std::move(event));
  }
}

std::optional<GroupValues> CounterGroup::read() {
  if (!read_perf_event(leader(), words_)) return std::nullopt;
  std::swap(words_[GroupValues::words_for(0)], words_[GroupValues::words_for(leader_)]);
  return GroupValues(words_);
}

bool counts_on(const EventGroup& group, int32_t cpu) {
  return cpu < 0 || group.cpus.empty() || std::ranges::count(group.cpus, cpu) != 0;
}

}  // namespace perfslice
