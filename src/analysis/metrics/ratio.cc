#include "analysis/metrics/ratio.h"

#include <algorithm>
#include <numeric>

#include "core/column.h"

namespace perfslice {
namespace {

constexpr std::string_view kPerCycle = "insn per cycle";

// A part of a whole, printed as a percentage under perf's label.
struct Share {
  std::string whole;
  std::string unit;
};

std::optional<Share> share_of(const std::string& event) {
  if (event == "branch-misses" || event.ends_with("-branches")) {
    return Share{"branches", "of all branches"};
  }
  if (event == "conditional-branch-misses") {
    return Share{"conditional-branches", "of conditional branches"};
  }
  if (event == "return-misses") return Share{"returns", "of all returns"};
  if (event == "indirect-branch-misses") return Share{"branches", "of all branches"};
  if (event == "L2-misses") return Share{"L2-references", "of all L2 refs"};
  if (event.starts_with("cycles-")) return Share{"cycles", "of all cycles"};
  if (event == "cache-misses") return Share{"cache-references", "of all cache refs"};
  if (event == "stalled-cycles-frontend") return Share{"cycles", "frontend cycles idle"};
  if (event == "stalled-cycles-backend") return Share{"cycles", "backend cycles idle"};
  for (const std::string operation : {"load", "store"}) {
    const std::string ending = "-" + operation + "-misses";
    if (!event.ends_with(ending)) continue;
    std::string whole = event.substr(0, event.size() - ending.size());
    whole.append("-").append(operation).append("s");
    return Share{whole, "of all " + whole};
  }
  return std::nullopt;
}

// Whether both count the same privilege levels: user cycles over kernel instructions would mean
// nothing. Time matches any level.
bool same_scope(const Column& left, const Column& right) {
  const auto* first = std::get_if<PerfEncoding>(&left.encoding);
  const auto* second = std::get_if<PerfEncoding>(&right.encoding);
  if (first == nullptr || second == nullptr || right.unit == Unit::kNanoseconds) return true;
  // They must also count on the same core type, whose PMU is in the top half of a generic config.
  if (first->type == 0 && second->type == 0 && first->config >> 32 != second->config >> 32) {
    return false;
  }
  return first->exclude_user == second->exclude_user &&
         first->exclude_kernel == second->exclude_kernel;
}

// Too rare to show per thousand instructions.
bool is_kernel_event(const std::string& event) {
  return event.ends_with("-faults") || event == "context-switches" || event == "cpu-migrations";
}

// " (model)", " (tsc)", " (tsc ticks)", " (translated)" or " (native)" for the weaker origin of the
// two columns; else empty.
std::string origin_mark(const Column& numerator, const Column& denominator) {
  const Column& weakest = denominator.origin > numerator.origin ? denominator : numerator;
  if (weakest.origin == Origin::kModelled) return " (model)";
  if (weakest.origin != Origin::kPerturbed) {
    return numerator.is_native() || denominator.is_native() ? " (native)" : "";
  }
  return weakest.is_translated()  ? " (translated)"
         : weakest.counts_ticks() ? " (tsc ticks)"
                                  : " (tsc)";
}

}  // namespace

std::optional<Ratio> Ratio::choose(const std::vector<Column>& columns, size_t index,
                                   const std::vector<size_t>& shown) {
  const Column& column = columns[index];
  if (column.counts_samples) return std::nullopt;
  const auto find = [&](std::string_view event) -> std::optional<size_t> {
    std::optional<size_t> found;
    for (size_t other = 0; other < columns.size(); ++other) {
      if (columns[other].event != event || !same_scope(column, columns[other])) continue;
      // Prefer the same origin: modelled misses go with modelled cycles, even beside measured ones.
      if (columns[other].origin == column.origin) return other;
      if (!found) found = other;
    }
    return found;
  };
  const auto make = [&](size_t numerator, std::optional<size_t> denominator, std::string_view unit,
                        double scale, int decimals, Notation style = Notation::kPlain) {
    Ratio ratio;
    ratio.numerator_ = numerator;
    ratio.denominator_ = denominator;
    ratio.scale_ = scale;
    ratio.decimals_ = decimals;
    ratio.notation_ = style;
    const std::string mark =
        origin_mark(columns[numerator], columns[denominator.value_or(numerator)]);
    ratio.unit_ = std::string(unit) + mark;
    if (style == Notation::kPerSecond) {
      for (const char* rate : {"/sec", "K/sec", "M/sec", "G/sec"})
        ratio.rates_.push_back(rate + mark);
    }
    return ratio;
  };

  if (column.unit == Unit::kNanoseconds) return make(index, std::nullopt, "CPUs utilized", 1, 3);
  const auto instructions = find("instructions");
  const auto cycles = find("cycles");
  auto cpu_time = find("task-clock") ? find("task-clock") : find("cpu-clock");
  // The time that a simulation takes says nothing of the CPU that it simulates, or of a native run.
  if (column.origin == Origin::kModelled || column.is_native()) cpu_time.reset();
  // IPC goes on the line of cycles if instructions, being the clock, have no line.
  if (instructions && cycles) {
    const bool has_line = std::count(shown.begin(), shown.end(), *instructions) != 0;
    if (index == (has_line ? *instructions : *cycles)) {
      return make(*instructions, cycles, kPerCycle, 1, 2);
    }
  }
  if (index == cycles) {
    // No GHz from tsc/cycles/: they exclude the translation and system calls in CPU time.
    if (!cpu_time || column.origin == Origin::kPerturbed) return std::nullopt;
    return make(index, cpu_time, "GHz", 1, 3);
  }
  if (column.is_spread()) return make(index, cycles, "of the median", 100, 1, Notation::kPercent);
  if (const auto share = share_of(column.event); share && find(share->whole)) {
    return make(index, find(share->whole), share->unit, 100, 2, Notation::kPercent);
  }
  if (instructions && index != instructions && !(cpu_time && is_kernel_event(column.event))) {
    return make(index, instructions, "per 1k insn", 1000, 3);
  }
  if (cpu_time) return make(index, cpu_time, "", 1e9, 3, Notation::kPerSecond);
  return std::nullopt;
}

std::optional<Ratio> Ratio::choose(const std::vector<Column>& columns, size_t index) {
  std::vector<size_t> all(columns.size());
  std::iota(all.begin(), all.end(), 0);
  return choose(columns, index, all);
}

std::optional<Ratio> Ratio::instructions_per_cycle(const std::vector<Column>& columns) {
  for (const size_t column : columns_named(columns, "instructions")) {
    std::optional<Ratio> ratio = choose(columns, column, {column});
    if (ratio && ratio->unit_.starts_with(kPerCycle)) return ratio;
  }
  return std::nullopt;
}

std::string Ratio::name(const std::vector<Column>& columns) const {
  if (unit_.starts_with(kPerCycle)) return unit_;
  const std::string& event = columns[numerator_].name;
  if (notation_ == Notation::kPerSecond) return event + " per second" + unit_;
  return event + (notation_ == Notation::kPercent ? " % " : " ") + unit_;
}

std::string Ratio::short_name(const std::vector<Column>& columns) const {
  const Column& column = columns[numerator_];
  const std::string origin = origin_mark(column, columns[denominator_.value_or(numerator_)]);
  if (unit_.starts_with(kPerCycle)) return "IPC" + origin;
  const std::string& event =
      column.origin == Origin::kModelled || column.is_translated() || column.is_native()
          ? column.event
          : column.name;
  if (notation_ == Notation::kPercent) return event + " %" + origin;
  return unit_.starts_with("per 1k") ? event + "/1k" + origin : name(columns);
}

std::optional<RatioValue> Ratio::of(const Row& row) const {
  const std::optional<double> plain = value(row);
  if (!plain) return std::nullopt;
  RatioValue result{*plain, decimals_, notation_ == Notation::kPercent, unit_};
  if (notation_ == Notation::kPerSecond) {
    size_t rate = 0;
    for (; rate + 1 < rates_.size() && result.value >= 1000; ++rate) result.value /= 1000;
    result.unit = rates_[rate];
  }
  return result;
}

}  // namespace perfslice
