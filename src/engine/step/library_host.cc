#include "engine/step/library_host.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <string_view>
#include <utility>

#include "os/tracee.h"

namespace perfslice {
namespace {

using wire::HostRequest;

// In the order of CountedEvent.
constexpr std::array<std::string_view, 9> kSteppedEvents = {
    "instructions",   "branches", "conditional-branches",
    "taken-branches", "calls",    "returns",
    "loads",          "stores",   "syscalls"};

std::string name_in(pid_t tid, const wire::HostCall& call) {
  std::string name(std::min<uint64_t>(call.size, Mark::kLongestName), '\0');
  name.resize(tracee::read(tid, call.address, std::as_writable_bytes(std::span(name))));
  return name;
}

}  // namespace

std::optional<size_t> SteppedAlarms::free_place() const {
  for (size_t place = 0; place < kOfJob; ++place) {
    if (places_[place].remaining == 0) return place;
  }
  return std::nullopt;
}

void SteppedAlarms::program_replaced() {
  std::fill_n(places_.begin(), kOfJob, Slot{});
  places_[kOfJob].handler = uncounted_handler_ = {};
}

void SteppedAlarms::count(const Thread& thread, const SteppedInstruction& instruction) {
  for (Slot& place : places_) {
    const Setting& setting = place.setting;
    if (place.remaining == 0 || !instruction.counts_as(setting.event)) continue;
    if (--place.remaining != 0) continue;
    if (setting.repeats) place.remaining = setting.period;
    if (place.handler.inside()) continue;
    place.raised = true;
    tracee::send_signal(thread.pid, thread.tid, setting.signal, setting.value);
  }
}

void SteppedAlarms::observe(const SteppedInstruction& instruction) {
  for (Slot& place : places_) place.handler.observe(instruction.stack, instruction.is_sigreturn);
  uncounted_handler_.observe(instruction.stack, instruction.is_sigreturn);
}

void SteppedAlarms::handler_entered(int signal, uint64_t stack) {
  for (Slot& place : places_) {
    if (place.setting.signal != signal || !std::exchange(place.raised, false)) continue;
    (place.setting.uncounted ? uncounted_handler_ : place.handler).enter(stack);
  }
}

bool LibraryHost::admit(const Thread& thread, const SteppedInstruction& instruction) {
  if (instruction.marker == wire::kMarkerEnter) ++depth_;
  if (instruction.marker == wire::kMarkerLeave && depth_ != 0) --depth_;
  const bool counted = instruction.marker == 0 && depth_ == 0 && !alarms_.in_uncounted_handler();
  if (counted) {
    for (size_t event = 0; event < counts_.size(); ++event)
      counts_[event] += instruction.events[event];
    alarms_.count(thread, instruction);
  }
  alarms_.observe(instruction);
  return counted;
}

std::optional<Mark> LibraryHost::serve(pid_t tid, uint64_t call_address) {
  wire::HostCall call{};
  const auto bytes = std::as_writable_bytes(std::span(&call, 1));
  if (tracee::read(tid, call_address, bytes) != bytes.size()) return std::nullopt;
  std::optional<Mark> mark;
  int error_number = 0;
  switch (call.request) {
    case HostRequest::kOpen:
      error_number = open(tid, call);
      break;
    case HostRequest::kRead:
      error_number = read(tid, call);
      break;
    case HostRequest::kSetAlarm:
      error_number = set_alarm(call);
      break;
    case HostRequest::kCancelAlarm:
      if (call.alarm < wire::kHostAlarms) alarms_.cancel(call.alarm);
      break;
    case HostRequest::kMark:
      mark = {Mark::Kind::kPoint, name_in(tid, call)};
      break;
    case HostRequest::kBeginRegion:
      mark = {Mark::Kind::kBegin, name_in(tid, call)};
      break;
    case HostRequest::kEndRegion:
      mark = {Mark::Kind::kEnd};
      break;
    default:
      error_number = ENOSYS;
  }
  call.result = -error_number;
  tracee::write(tid, call_address, bytes);
  return mark;
}

int LibraryHost::open(pid_t tid, wire::HostCall& call) const {
  const std::string name = name_in(tid, call);
  const auto found = std::ranges::find(kSteppedEvents, name);
  if (found == kSteppedEvents.end()) return ENOENT;
  if (!whole_run_) return EBUSY;
  call.event = static_cast<uint32_t>(found - kSteppedEvents.begin());
  std::ranges::fill(call.name, '\0');
  std::ranges::copy(name + ":u", call.name);
  return 0;
}

int LibraryHost::read(pid_t tid, const wire::HostCall& call) const {
  for (uint64_t at = 0; at < call.size; ++at) {
    const uint64_t address = call.address + at * sizeof(uint64_t);
    const auto event = tracee::read_word(tid, address);
    if (!event || *event >= kSteppedEvents.size()) return EINVAL;
    tracee::write_word(tid, address, counts_[*event]);
  }
  return 0;
}

int LibraryHost::set_alarm(wire::HostCall& call) {
  if (call.event >= kSteppedEvents.size() || call.count == 0) return EINVAL;
  if (call.signal <= 0 || call.signal >= NSIG) return EINVAL;
  const auto place = alarms_.free_place();
  if (!place) return ENOSPC;
  alarms_.set(*place, {.event = static_cast<CountedEvent>(call.event),
                       .period = call.count,
                       .signal = call.signal,
                       .repeats = (call.flags & wire::kAlarmRepeats) != 0,
                       .uncounted = (call.flags & wire::kAlarmUncounted) != 0,
                       .value = call.address});
  call.alarm = static_cast<uint32_t>(*place);
  return 0;
}

}  // namespace perfslice
