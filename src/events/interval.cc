#include "events/interval.h"

#include <fmt/core.h>

#include "core/error.h"
#include "core/text.h"
#include "events/event_list.h"
#include "events/quantity.h"

namespace perfslice {
namespace {

constexpr std::string_view kOption = "-I";
// The kernel silently raises a shorter period of task-clock to this.
constexpr uint64_t kShortestTimeNs = 10'000;

bool starts_with_letter(std::string_view text) {
  const std::string first = lowercase(text.substr(0, 1));
  return first >= "a" && first <= "z";
}

uint64_t checked_time(uint64_t period_ns, std::string_view text) {
  if (period_ns >= kShortestTimeNs) return period_ns;
  throw Error(fmt::format("-I: {} is {} ns, and the shortest interval in time is 10us",
                          in_quotes(text), period_ns),
              "give a longer one with its unit, such as 100ms");
}

Interval wall_time(std::string_view text) {
  const std::string last = lowercase(text.substr(text.size() - 1));
  if (last.find_first_of("kmg") != std::string::npos) {
    throw Error(fmt::format("-I: {} names neither an event nor a unit of time", in_quotes(text)),
                "write it like 10k:cycles or 100ms");
  }
  const uint64_t period_ns = parse_duration(text, BareNumber::kMilliseconds, kOption);
  return {.clock = {Clock::Kind::kWallTime, checked_time(period_ns, text)}};
}

}  // namespace

Interval parse_interval(std::string_view text) {
  text = trimmed(text);
  const size_t colon = text.find(':');
  if (text.empty() || starts_with_letter(text) || colon == 0 || colon == text.size() - 1) {
    throw Error(fmt::format("-I: {} is not COUNT:EVENT or a time", in_quotes(text)),
                "write it like 10k:cycles or 100ms");
  }
  if (colon == std::string_view::npos) return wall_time(text);

  const std::vector<Event> events = parse_events(text.substr(colon + 1));
  if (events.size() > 1) {
    throw Error(fmt::format("-I: {} names more than one clock", in_quotes(text)),
                "keep one, and give the other events to -e");
  }
  const std::string_view amount = text.substr(0, colon);
  const uint64_t period =
      events[0].unit == Unit::kNanoseconds
          ? checked_time(parse_duration(amount, BareNumber::kNanoseconds, kOption), text)
          : parse_count(amount, kOption);
  if (period == 0) {
    throw Error(fmt::format("-I: the interval {} is zero", in_quotes(text)),
                "give a count of at least 1, such as 10k, or leave -I out for totals");
  }
  return {.clock = {Clock::Kind::kEvent, period}, .event = events[0]};
}

}  // namespace perfslice
