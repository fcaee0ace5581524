#include "engine/perf/counter_group.h"

#include <cerrno>

#include "core/error.h"
#include "core/text.h"
#include "os/perf_event.h"

namespace perfslice {
namespace {

const char* open_remedy(const perf_event_attr& attributes, bool is_member, int error_number) {
  if (error_number == EMFILE || error_number == ENFILE) return "raise the hard `ulimit -n`";
  if (error_number == EACCES || error_number == EPERM) {
    return "lower kernel.perf_event_paranoid, or run as root";
  }
  if (is_member && attributes.type != PERF_TYPE_SOFTWARE) {
    return "the CPU cannot count all these events at once, so ask for fewer";
  }
  if (attributes.sample_period != 0) return "try a longer interval, or another event as the clock";
  if (attributes.inherit_thread) return "--no-inherit needs Linux 5.13 or later";
  return "leave the event out";
}

}  // namespace

std::vector<perf_event_attr> plan_group(std::span<const Column> columns,
                                        const GroupOptions& options) {
  std::vector<perf_event_attr> group;
  for (const Column& column : columns) {
    perf_event_attr attributes = perf_attributes(std::get<PerfEncoding>(column.encoding));
    attributes.read_format =
        PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attributes.inherit = options.inherit != GroupOptions::Inherit::kNothing;
    attributes.inherit_thread = options.inherit == GroupOptions::Inherit::kThreads;
    group.push_back(attributes);
  }
  perf_event_attr& leader = group.front();
  leader.disabled = 1;
  leader.enable_on_exec = options.enable_on_exec;
  leader.sample_period = options.period;
  // Not PERF_SAMPLE_PERIOD: with it, a software event ignores its period.
  if (options.period != 0) leader.sample_type = PERF_SAMPLE_READ;
  return group;
}

CounterGroup::CounterGroup(std::span<const Column> columns, const GroupOptions& options, pid_t tid)
    : words_(GroupValues::words_for(columns.size())) {
  for (const perf_event_attr& attributes : plan_group(columns, options)) {
    const bool is_member = !events_.empty();
    Descriptor event = open_perf_event(attributes, tid, is_member ? leader().get() : -1);
    if (!event) {
      const int error_number = errno;
      throw Error::from_errno("the kernel refuses " + in_quotes(columns[events_.size()].name),
                              error_number, open_remedy(attributes, is_member, error_number));
    }
    events_.push_back(std::move(event));
  }
}

void CounterGroup::enable() const { enable_perf_event(leader()); }

std::optional<GroupValues> CounterGroup::read() {
  if (!read_perf_event(leader(), words_)) return std::nullopt;
  return GroupValues(words_);
}

}  // namespace perfslice
