#include "runtime/meter/meter.h"

#include <algorithm>
#include <bit>
#include <ctime>
#include <limits>

#include "runtime/meter/code_log.h"
#include "runtime/support/system.h"
#include "runtime/translator/fragment.h"

namespace perfslice::runtime {
namespace {

using wire::kInstructions;
using wire::kTicks;

constexpr uint64_t kNever = std::numeric_limits<uint64_t>::max();

constexpr uint64_t kLeastTimedBudget = 1 << 14;
constexpr uint64_t kAlertBudget = 1 << 15;
constexpr uint64_t kAlertInstructions = 1 << 28;

// The counts before the last `instructions` that were charged, whose events are `sums`.
auto counts_before(const wire::Counts& counts, EventSums sums, uint64_t instructions,
                   uint64_t ticks) {
  return [&counts, sums, instructions, ticks](wire::Event event) {
    if (event == kTicks) return ticks;
    if (event == kInstructions) return counts[event] - instructions;
    return event < kInstructions ? counts[event] - sums[event] : counts[event];
  };
}

auto counts_executed(const wire::Counts& counts, CountedBlock block) {
  return counts_before(counts, EventSums::from(block, block.executed), block.size - block.executed,
                       counts[kTicks]);
}

}  // namespace

void Meter::start(Context& context, const CountingPlan& plan, wire::Channel* channel) {
  *this = {};
  context_ = &context;
  current_plan_ = &plan;
  plan_ = plan;
  boundaries_ = Boundaries(kNever, 0, 0);
  const wire::Config& config = session->config;
  if (plan.models) trace_ = TraceReader(context, config);
  path_buffer_ = PathBuffer(context);
  if (channel == nullptr) return;

  has_channel_ = true;
  clock_ = config.clock;
  addresses_ = config.addresses;
  timed_rows_ = (config.events & bit(kTicks)) != 0;
  timed_ = (config.events & wire::kTimedEvents) != 0;
  rows_ = RowWriter(*channel, config.events);
  path_ = PathWriter(config, address_of(&context) + kPathTableOffset, rows_, *channel);
  counts_ = rows_.totals();
  previous_instructions_ = counts_[kInstructions];
  previous_ticks_ = counts_[kTicks];
  if (timed_) ticks_ = TickClock(counts_[kTicks]);
  const bool starts_run = channel->first && channel->version == 0;
  kernel_ = KernelCounts(config.events, *channel, counts_,
                         !starts_run && session->counting && !config.control.region);
  if (config.period != 0) boundaries_ = Boundaries(config.period, config.jitter, config.seed);
  boundaries_.advance_past(counts_[clock_]);
  if (clock_ == kTicks) pacer_ = TickPacer(boundaries_);
  row_start_ = counts_[config.for_rate ? config.rate_clock : kInstructions];
  set_stops(*channel);
}

void Meter::set_stops(const wire::Channel& channel) {
  const wire::ControlConfig& control = session->config.control;
  if (control.limit.count != 0) {
    alarms_.set(AlarmSet::kLimit,
                {.due = control.limit.count, .event = control.limit.event, .armed = true});
  }
  if (const uint64_t due = channel.first ? session->control.alarm_due.load() : 0) {
    alarms_.set(AlarmSet::kCommand, {.due = due,
                                     .period = control.alarm.repeats ? control.alarm.count : 0,
                                     .event = control.alarm.event,
                                     .armed = true,
                                     .signal = control.alarm.signal});
  }
}

void Meter::start_timing() {
  if (!std::exchange(timed_, true)) ticks_ = TickClock(counts_[kTicks]);
}

void Meter::stay_alert() { alert_until_ = progress_ + kAlertInstructions; }

void Meter::collect() {
  const uint64_t advance = context_->counter - counter_start_;
  const uint64_t instructions = advance >> plan_.instruction_shift();
  progress_ += instructions;
  if (!counting_) return;

  if (timed_ && instructions >= kLeastTimedBudget) {
    timed_budget_ = std::max(ticks_.unsuspicious_instructions(instructions), 2 * kLeastTimedBudget);
  }
  counts_[kInstructions] += instructions;
  if (plan_.packed != 0) counts_[std::countr_zero(plan_.packed)] += static_cast<uint16_t>(advance);
  for (unsigned rest = plan_.in_memory; rest != 0; rest &= rest - 1) {
    const unsigned event = std::countr_zero(rest);
    const bool is_clock = 1U << event == plan_.clock_in_memory;
    counts_[event] += context_->event_counters[event] - (is_clock ? clock_counter_start_ : 0);
  }
}

// Returns whether it made a system call.
bool Meter::read_ticks() {
  if (!counting_ || !timed_) return false;
  const bool called_kernel = ticks_.update();
  counts_[kTicks] = ticks_.ticks();
  // The budget is short where the tool needs fresh counts.
  if (kernel_.active()) kernel_.read_if_older(plan_.max_budget / 4, counts_, counts_[kTicks]);
  return called_kernel;
}

bool Meter::check(CountedBlock block, uint64_t pc) {
  bool called_kernel = read_ticks();
  if (plan_.traces) [[unlikely]] {
    read_trace(std::nullopt);
    block = {};
  } else {
    collect();
  }
  address_ = pc;
  // Most visits of a tick clock only take a step towards the boundary.
  const bool on_the_way =
      clock_ == kTicks && counts_[kTicks] < pacer_.deadline() && progress_ < next_totals_;
  if (counting_ && !on_the_way) {
    next_totals_ = progress_ + plan_.max_budget;
    rows_.confirm();
    cut_rows(block);
    publish_totals(block);
    if (const uint64_t waited = rows_.take_waiting_ticks()) {
      if (timed_ && !plan_.traces) ticks_.skip(waited);
      called_kernel = true;
    }
  }
  set_budget();
  // The models take long, and a clock of ticks comes here several times a row.
  const bool read_kernel = kernel_.take_called_kernel();
  if (timed_ && (plan_.traces || clock_ == kTicks || read_kernel)) called_kernel |= ticks_.resume();
  return called_kernel || read_kernel;
}

void Meter::pause(CountedBlock block, bool counted) {
  read_ticks();
  if (plan_.traces) {
    read_trace(block.size - block.executed);
    block = {};
  } else {
    collect();
  }
  address_ = context_->rip;
  if (!counting_) return;

  const CountedBlock executed = {block.events, block.executed, block.executed};
  if (counted) {
    add(EventSums::from(block, block.executed), block.size - block.executed, -1);
  } else {
    add(EventSums::from(executed, 0), executed.size, +1);
  }
  rewind_rows();
  cut_rows(executed);
}

void Meter::retire(uint8_t events, uint8_t length) {
  if (path_.active()) announce_instruction(events, length);
  if (!counting_) return;
  const CountedBlock instruction = {&events, 1, 0};
  add(EventSums::from(instruction, 0), 1, +1);
  if (!clock_is_read()) cut_rows(instruction);
}

void Meter::take_back(uint8_t events) {
  if (!counting_) return;
  rows_.set_whole(false);
  add(EventSums::from({&events, 1, 0}, 0), 1, -1);
  rewind_rows();
  if (path_.active()) path_.take_instruction_back();
}

void Meter::read_kernel_counts() {
  if (!kernel_.active() || !counting_) return;
  kernel_.read(counts_, ticks_.ticks());
  if (wire::is_kernel_event(clock_)) cut_rows({});
}

void Meter::publish() {
  if (!has_channel_) return;
  publish_totals({});
  rows_.set_whole(true);
}

void Meter::publish_totals(CountedBlock block) {
  rows_.set_totals(addresses_ && counting_ ? reported_address() : 0,
                   counts_executed(counts_, block));
}

// The tool must first know what is mapped there. That cannot be sent after rows that may be taken
// back, but then it was sent just before them.
uint64_t Meter::reported_address() {
  const std::span<const uint64_t> log = code_log.words();
  if (code_words_sent_ != log.size() && rows_.all_confirmed()) {
    while (code_words_sent_ != log.size()) {
      rows_.append(wire::kRowOfMapping, [&](wire::Event) { return log[code_words_sent_]; });
      rows_.confirm();
      ++code_words_sent_;
    }
  }
  return code_log.overflowed() ? 0 : address_;
}

void Meter::count_calls(wire::Roles callees, bool in_scope) {
  switch_counting(in_scope);
  if (!counting_ || callees == 0) return;
  for (unsigned rest = callees; rest != 0; rest &= rest - 1) {
    ++counts_[wire::kFirstCallee + std::countr_zero(rest)];
  }
  rows_.confirm();
  address_ = context_->rip;
  if (!clock_is_read()) cut_rows({});
  publish();
}

bool Meter::mark(wire::MarkHeader::Kind kind, std::string_view name, uint16_t tie) {
  if (!has_channel_ || !session->counting) return false;
  read_kernel_counts();
  using wire::MarkHeader;
  const MarkHeader header = {kind, static_cast<uint16_t>(name.size()), tie,
                             session->config.control.wall_time ? clock_ns(CLOCK_MONOTONIC) : 0};
  std::array<uint64_t, MarkHeader::kWords + MarkHeader::kMostNameWords> words = {};
  __builtin_memcpy(words.data(), &header, sizeof header);
  __builtin_memcpy(&words[MarkHeader::kWords], name.data(), name.size());
  for (const uint64_t word : std::span(words).first(MarkHeader::kWords + (name.size() + 7) / 8)) {
    rows_.append(wire::kRowOfMarkWord, [&](wire::Event) { return word; });
    rows_.confirm();
  }
  rows_.append(wire::kRowOfMark, [&](wire::Event event) { return counts_[event]; });
  rows_.confirm();
  return true;
}

void Meter::switch_counting(bool in_scope) {
  switched_on_ = has_channel_ && session->counting.load(std::memory_order_relaxed);
  counting_ = switched_on_ && in_scope;
  kernel_.switch_to(counting_, counts_);
}

bool Meter::prepare(bool in_scope) {
  plan_ = *current_plan_;
  switch_counting(in_scope);
  if (!alarms_.ever_set()) return false;
  if (counting_) {
    alarms_.room(counts_, plan_);
  } else {
    alarms_.stop_stepping();
  }
  return alarms_.stepping();
}

void Meter::resume() {
  if (has_channel_) {
    rows_.confirm();
    rows_.set_whole(false);
    if (path_.active()) path_.resume();
    rows_.take_waiting_ticks();
    kernel_.take_called_kernel();
  }
  set_budget();
  if (timed_) ticks_.resume();
}

void Meter::add(EventSums sums, uint32_t instructions, int sign) {
  if (instructions == 0) return;
  counts_[kInstructions] += sign * int64_t{instructions};
  for (unsigned event = 0; event < kInstructions; ++event) {
    counts_[event] += sign * int64_t{sums[event]};
  }
}

void Meter::rewind_rows() {
  rows_.keep_up_to(counts_[kInstructions]);
  if (clock_is_read()) return;
  while (boundaries_.next() - boundaries_.width() > counts_[clock_]) boundaries_.retreat();
  previous_instructions_ = std::min(previous_instructions_, counts_[kInstructions]);
}

void Meter::cut_rows(CountedBlock block) {
  if (counts_[clock_] < next_boundary()) return;
  if (!clock_is_read()) return cut_counted_rows(block);
  clock_ == kTicks ? cut_tick_row(block) : cut_kernel_row(block);
}

void Meter::cut_kernel_row(CountedBlock block) {
  boundaries_.advance();
  const bool late = counts_[clock_] >= boundaries_.next();
  append_row(late ? wire::kRowLate : 0, counts_executed(counts_, block));
  boundaries_.advance_past(counts_[clock_]);
  rows_.confirm();
}

void Meter::cut_tick_row(CountedBlock block) {
  const wire::Config& config = session->config;
  const bool late = pacer_.end_row(counts_[kTicks]) && !config.for_rate;
  const auto count_of = counts_executed(counts_, block);
  if (config.for_rate) {
    const uint64_t position = count_of(config.rate_clock);
    if (std::exchange(row_start_, position) == position) return;
  }
  append_row(late ? wire::kRowLate : 0, count_of);
  rows_.confirm();
}

uint64_t Meter::instructions_past_boundary(CountedBlock block) const {
  uint64_t excess = counts_[clock_] - boundaries_.next();
  if (clock_ >= kInstructions) return excess;
  uint32_t at = block.size - 1;
  while ((block.events[at] & bit(clock_)) == 0 || excess-- != 0) --at;
  return block.size - 1 - at;
}

void Meter::cut_counted_rows(CountedBlock block) {
  // One reading of the time cannot tell several boundaries apart, so they share it by length.
  bool estimated = false;
  while (counts_[clock_] >= boundaries_.next()) {
    const uint64_t past = instructions_past_boundary(block);
    const uint32_t first_past = block.size - std::min<uint64_t>(past, block.size);
    boundaries_.advance();
    estimated |= timed_ && counts_[clock_] >= boundaries_.next();

    uint64_t ticks = counts_[kTicks];
    if (estimated) {
      const uint64_t span = counts_[kInstructions] - previous_instructions_;
      ticks -= (ticks - previous_ticks_) * std::min(past, span) / std::max<uint64_t>(span, 1);
    }
    EventSums later = EventSums::from(block, first_past);
    // The boundary lies in the block before, which had no check and ends in its only branch.
    if (past > block.size) later.add(bit(wire::kBranches));
    append_row(estimated ? wire::kRowEstimated : 0, counts_before(counts_, later, past, ticks));
    if (first_past <= block.executed) rows_.confirm();
  }
  previous_instructions_ = counts_[kInstructions];
  previous_ticks_ = counts_[kTicks];
}

void Meter::set_budget() {
  uint64_t budget = std::min<uint64_t>(plan_.max_budget, timed_budget_);
  const AlarmSet::Room room =
      alarms_.ever_set() && counting_ ? alarms_.room(counts_, plan_) : AlarmSet::Room();
  budget = std::min(budget, room.instructions);
  if (progress_ < alert_until_) budget = std::min(budget, kAlertBudget);
  if (counting_ && clock_ == kInstructions && !plan_.traces) {
    budget = std::min(budget, boundaries_.next() - counts_[kInstructions]);
  } else if (counting_ && clock_ == kTicks) {
    const uint64_t instructions =
        counts_[kInstructions] - std::min(counts_[kInstructions], previous_instructions_);
    budget = std::min(
        budget, pacer_.budget(counts_[kTicks], instructions, counts_[kTicks] - previous_ticks_));
  }
  previous_instructions_ = counts_[kInstructions];
  previous_ticks_ = counts_[kTicks];
  if (plan_.traces) {
    constexpr uint64_t kTimedWords = 512;
    const uint64_t words =
        std::min(budget / kInstructionsPerWord, room.instructions / kMaxFragmentInstructions) + 1;
    if (!plan_.models) return path_buffer_.set_budget(words);
    return trace_.set_budget(timed_ ? std::min(words, kTimedWords) : words);
  }
  context_->counter = counter_start_ = -(budget << plan_.instruction_shift());

  if (plan_.in_memory == 0) return;
  context_->event_counters = {};
  if (plan_.clock_in_memory == 0) return;
  uint64_t remaining = std::min(room.clock_in_memory, kNever / 2);
  if (counting_ && bit(clock_) == plan_.clock_in_memory) {
    remaining = std::min(remaining, boundaries_.next() - counts_[clock_]);
  }
  context_->event_counters[std::countr_zero(plan_.clock_in_memory)] = clock_counter_start_ =
      -remaining;
}

}  // namespace perfslice::runtime
