#include "events/interval.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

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

uint64_t checked_time(uint64_t period_ns, std::string_view text,
                      std::string_view option = kOption) {
  if (period_ns >= kShortestTimeNs) return period_ns;
  throw Error(fmt::format("{}: {} is {} ns, and the shortest interval in time is 10us", option,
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

Interval every(std::string_view amount, const std::optional<Event>& event, std::string_view text,
               std::string_view option) {
  const uint64_t period =
      event && event->unit == Unit::kNanoseconds
          ? checked_time(parse_duration(amount, BareNumber::kNanoseconds, option), text, option)
          : parse_count(amount, option);
  if (period == 0) {
    throw Error(
        fmt::format("{}: the interval {} is zero", option, in_quotes(text)),
        fmt::format("give a count of at least 1, such as 10k, or leave {} out for totals", option));
  }
  return {.clock = {Clock::Kind::kEvent, period}, .event = event};
}

std::optional<Event> clock_among(const std::vector<Event>& events) {
  if (events.empty()) return std::nullopt;
  const auto leader = std::ranges::find(events, true, &Event::samples);
  return leader != events.end() ? *leader : events[0];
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
  return every(text.substr(0, colon), events[0], text, kOption);
}

Threshold parse_threshold(std::string_view text, std::string_view option) {
  text = trimmed(text);
  const size_t colon = text.find(':');
  const bool shaped = colon != 0 && colon < text.size() - 1 && !starts_with_letter(text);
  const std::vector<Event> events =
      shaped && !text.empty() ? parse_events(text.substr(colon + 1)) : std::vector<Event>();
  if (events.size() != 1) {
    throw Error(fmt::format("{}: {} is not COUNT:EVENT", option, in_quotes(text)),
                "write it like 1M:instructions");
  }
  const std::string_view amount = text.substr(0, colon);
  const uint64_t count = events[0].unit == Unit::kNanoseconds
                             ? parse_duration(amount, BareNumber::kNanoseconds, option)
                             : parse_count(amount, option);
  if (count == 0) {
    throw Error(fmt::format("{}: the count of {} is zero", option, in_quotes(text)),
                "give at least 1");
  }
  return {events[0], count};
}

Interval parse_period(std::string_view text, const std::vector<Event>& events) {
  return every(text, clock_among(events), text, "-c");
}

Interval parse_rate(std::string_view text, const std::vector<Event>& events) {
  constexpr uint64_t kFastestHz = 1'000'000'000 / kShortestTimeNs;
  std::string number = lowercase(trimmed(text));
  if (number.ends_with("hz")) number.resize(number.size() - 2);
  const uint64_t rate_hz = parse_count(number, "-F");
  if (rate_hz == 0 || rate_hz > kFastestHz) {
    throw Error(
        fmt::format("-F: {} is not from 1 to {} rows a second", in_quotes(text), kFastestHz),
        "give such a rate, or a period with -I COUNT:EVENT");
  }
  return {{.kind = Clock::Kind::kEvent, .period = 1, .rate_hz = rate_hz}, clock_among(events)};
}

uint64_t parse_jitter(std::string_view text, uint64_t period) {
  const std::string_view number = trimmed(text);
  double percent = -1;
  const char* end = number.data() + number.size();
  const char* stop = std::from_chars(number.data(), end, percent, std::chars_format::fixed).ptr;
  const std::string_view unit = trimmed({stop, end});
  if (!(percent >= 0 && percent < 100) || (unit != "%" && !(unit.empty() && percent == 0))) {
    throw Error(fmt::format("--jitter: {} is not a percentage below 100", in_quotes(text)),
                "write it like 10%");
  }
  const auto jitter = static_cast<uint64_t>(static_cast<long double>(period) * percent / 100);
  if (jitter == 0 && percent != 0) {
    throw Error(fmt::format("--jitter: {} of {} is less than one event", in_quotes(text), period),
                "give more jitter, or a longer interval");
  }
  return std::min(jitter, kLargestQuantity - period);
}

}  // namespace perfslice
