#include "report/selection.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "core/error.h"
#include "core/text.h"
#include "events/interval.h"
#include "events/quantity.h"
#include "report/formulas.h"

namespace perfslice {
namespace {

Amount amount_of(const Layout& layout, size_t column, std::string_view text, const char* option) {
  return {column, layout.columns[column].unit == Unit::kNanoseconds
                      ? parse_duration(text, BareNumber::kNanoseconds, option)
                      : parse_count(text, option)};
}

// Parses COUNT:EVENT; nullopt if `text` has no colon.
std::optional<Amount> named_amount(const Layout& layout, std::string_view text,
                                   const char* option) {
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos) return std::nullopt;
  return amount_of(layout, column_of(layout, text.substr(colon + 1), option), text.substr(0, colon),
                   option);
}

bool has_time_unit(std::string_view text) {
  const std::string lower = lowercase(trimmed(text));
  return lower.ends_with('s') || lower.ends_with("min");
}

// A position without an event is a count of `clock`, or wall time if `clock` is nullopt.
Amount parse_position(const Layout& layout, std::optional<size_t> clock, std::string_view text,
                      const char* option) {
  if (const std::optional<Amount> named = named_amount(layout, text, option)) return *named;
  if (clock && (layout.columns[*clock].unit == Unit::kNanoseconds || !has_time_unit(text))) {
    return amount_of(layout, *clock, text, option);
  }
  return {std::nullopt, parse_duration(text, BareNumber::kMilliseconds, option)};
}

Error has_no_times(const Recording& recording, const std::string& option) {
  return Error(fmt::format("{}: the rows of {} were cut by {}, and have no wall time", option,
                           recording.name(), recording.layout().columns[0].name),
               fmt::format("give a count of a recorded event, as in {} 10M:{}", option,
                           recording.layout().columns[0].name));
}

std::optional<Amount> interval_of(const Selection& selection, Recording& recording) {
  const Layout& layout = recording.layout();
  const std::string_view text = trimmed(*selection.interval);
  // parse_interval gives good errors for bad syntax, but does not know the file's events.
  const bool has_count = !text.empty() && text.find_first_of("0123456789.") == 0;
  std::optional<Amount> every = has_count ? named_amount(layout, text, "-I") : std::nullopt;
  if (!every) every = {std::nullopt, parse_interval(text).clock.period};
  if (every->value == 0) throw Error("-I: the interval is zero", "give a count such as 10M");

  if (!every->column && recording.cut_by_time(every->value)) return std::nullopt;
  const bool by_event = layout.clock.kind == Clock::Kind::kEvent;
  if (!every->column && by_event) throw has_no_times(recording, "-I");
  if (every->column != (by_event ? std::optional<size_t>(0) : std::nullopt)) return every;
  if (every->value < layout.clock.period) {
    throw Error(
        fmt::format("-I: {} is finer than the {} {} of {}", in_quotes(text), layout.clock.period,
                    by_event ? layout.columns[0].name : "ns", recording.name()),
        "give a coarser interval, or record again");
  }
  const bool as_recorded = every->value == layout.clock.period && is_multiple(layout, *every);
  return as_recorded ? std::nullopt : every;
}

void read_range(const Selection& selection, Recording& recording, Query& query) {
  const Layout& layout = recording.layout();
  std::optional<size_t> clock;
  if (layout.clock.kind == Clock::Kind::kEvent && !recording.header().sampled) clock = 0;
  if (query.every) clock = query.every->column;
  if (selection.from) query.from = parse_position(layout, clock, *selection.from, "--from");
  if (selection.to) query.to = parse_position(layout, clock, *selection.to, "--to");
  if (query.from && query.to && query.from->column == query.to->column &&
      query.from->value >= query.to->value) {
    throw Error("--from is not before --to", "swap them");
  }

  const bool from_is_time = query.from && !query.from->column;
  const bool to_is_time = query.to && !query.to->column;
  if (!(from_is_time || to_is_time) || layout.clock.kind == Clock::Kind::kWallTime) return;
  constexpr uint64_t kFinestNs = 10'000;
  const uint64_t step =
      std::gcd(from_is_time ? query.from->value : 0, to_is_time ? query.to->value : 0);
  const bool wants_no_rows = query.totals || (recording.header().sampled && !selection.interval);
  if (!wants_no_rows || !recording.cut_by_time(std::max(step, kFinestNs))) {
    throw has_no_times(recording, from_is_time ? "--from" : "--to");
  }
}

void read_threads(const Selection& selection, const Recording& recording, Query& query) {
  query.pids = selection.pids;
  query.tids = selection.tids;
  query.per_thread = selection.per_thread;
  if (!query.selects_threads() && !selection.per_thread) return;
  const Layout& layout = recording.layout();
  // The kernel sums inherited counters before we see them.
  const bool summed = recording.job().engine == Engine::kPerf && !layout.per_thread &&
                      layout.clock.kind != Clock::Kind::kEvent;
  if (summed || layout.per_cpu) {
    throw Error(recording.name() + " does not tell threads apart",
                "record a command with --per-thread, or with an event clock");
  }
}

}  // namespace

Query query_for(const Selection& selection, Recording& recording) {
  if (selection.totals && selection.interval)
    throw Error("--totals has no rows for -I to cut", "give one of them");
  if (recording.layout().clock.kind == Clock::Kind::kNone &&
      (selection.interval || selection.from || selection.to)) {
    throw Error(recording.name() + " holds only totals", "record it again, without --totals");
  }
  Query query;
  query.totals = selection.totals;
  read_threads(selection, recording, query);
  if (selection.interval) query.every = interval_of(selection, recording);
  read_range(selection, recording, query);
  return query;
}

}  // namespace perfslice
