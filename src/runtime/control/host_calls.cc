#include "runtime/control/host_calls.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <string_view>

#include "runtime/linux/program_access.h"
#include "runtime/support/guest_memory.h"
#include "runtime/support/text.h"
#include "runtime/threads/regions.h"
#include "runtime/threads/registry.h"
#include "runtime/translator/translator.h"
#include "wire/host_call.h"

namespace perfslice::runtime {
namespace {

using wire::HostCall;
using wire::HostRequest;

void widen_plan(const Needs& needs) {
  const RuntimeLock lock(runtime_lock);
  translator.widen(needs);
}

int open_event(Thread& thread, HostCall& call) {
  const wire::Config& config = session->config;
  if (config.control.region || config.control.switched || thread.channel.get() == nullptr) {
    return -EBUSY;
  }
  std::array<char, sizeof call.name> typed;
  if (call.size > typed.size()) return -ENOENT;
  if (!read_guest(call.address, typed.data(), call.size)) return -EFAULT;
  const auto names = std::span(session->hosted_names).first(session->hosted_name_count);
  const auto found = std::ranges::find(
      names, std::string_view(typed.data(), call.size),
      [](const wire::HostedName& name) { return std::string_view(name.typed.data()); });
  if (found == names.end()) return -ENOENT;

  // Code that writes a trace cannot be made to count more events than it started with.
  const wire::Event event = found->event;
  const bool fixed = event >= wire::kFirstModelled || translator.plan(kWindowVariant).traces;
  if (fixed && (config.events & bit(event)) == 0) return -ENODEV;
  if (wire::is_time(event)) thread.meter.start_timing();
  if (event < wire::kSyscalls) widen_plan({.events = static_cast<uint8_t>(bit(event))});
  session->passes.unfit = wire::Unfit::kCountsItself;
  call.event = event;
  std::ranges::copy(found->full, call.name);
  return 0;
}

int read_counts(Thread& thread, const HostCall& call) {
  for (uint64_t index = 0; index < call.size; ++index) {
    const uint64_t address = call.address + index * sizeof(uint64_t);
    uint64_t event = 0;
    if (!read_guest(address, event)) return -EFAULT;
    if (event >= wire::kEventCount) return -EINVAL;
    if (!write_guest(address, thread.meter.counts()[event])) return -EFAULT;
  }
  return 0;
}

int set_alarm(Thread& thread, HostCall& call) {
  if (call.event >= wire::kEventCount || static_cast<int64_t>(call.count) <= 0 || call.signal < 1 ||
      call.signal > kSignalCount) {
    return -EINVAL;
  }
  AlarmSet& alarms = thread.meter.alarms();
  const std::span<CountAlarm> hosted = alarms.all().subspan(AlarmSet::kFirstHosted);
  // An alarm that has fired keeps its number until it is cancelled.
  const auto unused = std::ranges::find(hosted, 0, &CountAlarm::signal);
  if (unused == hosted.end()) return -ENOSPC;

  const auto event = static_cast<wire::Event>(call.event);
  const bool repeats = (call.flags & wire::kAlarmRepeats) != 0;
  widen_plan(Needs().with(wire::Stop{event, repeats, call.signal, call.count}));
  call.alarm = unused - hosted.begin();
  alarms.set(AlarmSet::kFirstHosted + call.alarm,
             {.due = thread.meter.counts()[event] + call.count,
              .period = repeats ? call.count : 0,
              .event = event,
              .armed = true,
              .uncounted = (call.flags & wire::kAlarmUncounted) != 0,
              .signal = call.signal,
              .value = call.address});
  return 0;
}

int drop_mark(Thread& thread, const HostCall& call, wire::MarkHeader::Kind kind) {
  wire::RegionName name = {wire::kNamedRegion};
  if (kind != wire::MarkHeader::kEnd) name.size = std::min(call.size, name.bytes.size());
  if (!read_guest(call.address, name.bytes.data(), name.size)) return -EFAULT;
  if (kind == wire::MarkHeader::kBegin) begin_named_region(thread, name);
  if (kind == wire::MarkHeader::kEnd) end_named_region(thread);
  start_running(thread);
  thread.meter.mark(kind, name.view());
  stop_running(thread);
  return 0;
}

int serve(Thread& thread, HostCall& call) {
  switch (call.request) {
    case HostRequest::kOpen:
      return open_event(thread, call);
    case HostRequest::kRead:
      return read_counts(thread, call);
    case HostRequest::kSetAlarm:
      return set_alarm(thread, call);
    case HostRequest::kCancelAlarm:
      if (call.alarm >= wire::kHostAlarms) return -EINVAL;
      thread.meter.alarms().set(AlarmSet::kFirstHosted + call.alarm, {});
      return 0;
    case HostRequest::kMark:
      return drop_mark(thread, call, wire::MarkHeader::kPoint);
    case HostRequest::kBeginRegion:
      return drop_mark(thread, call, wire::MarkHeader::kBegin);
    case HostRequest::kEndRegion:
      return drop_mark(thread, call, wire::MarkHeader::kEnd);
  }
  return -ENOSYS;
}

}  // namespace

void act_on_marker(Thread& thread, uint32_t number) {
  uint32_t& depth = thread.scope.library_depth;
  if (number == wire::kMarkerEnter) ++depth;
  if (number == wire::kMarkerLeave && depth != 0) --depth;
  HostCall call = {};
  if (number != wire::kMarkerCall || !read_guest(thread.gpr(kRdi), call)) return;
  call.result = serve(thread, call);
  write_guest(thread.gpr(kRdi), call);
}

}  // namespace perfslice::runtime
