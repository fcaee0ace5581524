#include "runtime/meter/meter.h"

#include <algorithm>
#include <array>
#include <bit>
#include <ctime>

#include "core/random.h"
#include "runtime/support/system.h"
#include "runtime/translator/fragment.h"
#include "runtime/translator/trace_layout.h"

namespace perfslice::runtime {
namespace {

constexpr uint64_t kLeastTimedBudget = 1 << 14;
constexpr uint64_t kAlertBudget = 1 << 15;
constexpr uint64_t kAlertInstructions = 1 << 28;

// From the Context. The PathWriter's table has its room even if it is not used, so that the
// program's mappings, and with them the modelled counts, are the same with and without block
// vectors.
uint64_t landmarks_offset(const wire::Config& config) {
  return kPathTableOffset + PathWriter::bytes_needed(config);
}

uint64_t sampler_offset(const wire::Config& config) {
  return landmarks_offset(config) + LandmarkFinder::bytes_needed(config);
}

uint64_t simulator_offset(const wire::Config& config) {
  return sampler_offset(config) + (config.is_sampled() ? page_end(CodeRates::kBytes) : 0);
}

}  // namespace

uint64_t Meter::bytes_needed(const wire::Config& config) {
  const bool models = config.modelled_counters() != 0;
  if (!models && !config.path.needs_passages()) return 0;
  return simulator_offset(config) - kTraceOffset +
         (models ? ModelCollector::bytes_needed(config) : 0);
}

void Meter::start(Context& context, const CountingPlans& plans, const ChannelClaim& claim,
                  int session_fd, uint64_t lineage) {
  *this = {};
  context_ = &context;
  current_plans_ = &plans;
  plan_ = plans[variant_];
  const wire::Config& config = session->config;
  counter_collector_ = CounterCollector(context);
  path_collector_ = PathCollector(context, counts_, rows_, path_, landmarks_);
  wire::Channel* channel = claim.get();
  if (config.modelled_counters() != 0) {
    const uint64_t memory = address_of(&context) + simulator_offset(config);
    const bool seated = claim.map_seat(session_fd, memory);
    model_collector_ = ModelCollector(config, memory, seated ? &channel->fetches : nullptr, context,
                                      counts_, rows_, path_, landmarks_);
  }
  if (channel == nullptr) return;

  channel_ = channel;
  writer_ = RowWriter(*channel, config.events);
  path_ = PathWriter(config, address_of(&context) + kPathTableOffset, writer_, *channel);
  counts_ = ThreadCounts(config, *channel, writer_.totals());
  if (config.is_sampled()) {
    counts_.start_sampling(config, lineage + config.sampling.seed, session->sampling,
                           address_of(&context) + sampler_offset(config));
  }
  context.is_timed = counts_.timed();
  rows_ = RowCutter(config, counts_, writer_, path_);
  set_stops(*channel);
  if (path_.for_profile()) writer_.append_packet(wire::Packet::kLife, {bytes_of(lineage)});
  if (config.has_passes()) {
    landmarks_ = LandmarkFinder(config, address_of(&context) + landmarks_offset(config), writer_,
                                lineage, channel->moment);
  }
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

void Meter::stay_alert() { alert_until_ = progress_ + kAlertInstructions; }

bool Meter::check(CountedBlock block, uint64_t pc) {
  bool called_kernel = poll();
  block = collect(block, true);
  called_kernel |= plan_.models && model_collector_.take_called_kernel();
  rows_.set_address(pc);
  if (progress_ >= next_sample_ && plan_.has_second_tier) note_sample();
  // Most exits of a clock of ticks only take a step towards the boundary.
  const bool by_ticks = wire::is_time(rows_.clock());
  const bool on_the_way = by_ticks && !rows_.boundary_reached() && progress_ < next_totals_;
  if (counting_ && !on_the_way) {
    next_totals_ = progress_ + plan_.max_budget;
    writer_.confirm();
    rows_.cut(block);
    publish_totals(block);
    called_kernel |= writer_.take_called_kernel();
  }
  if (variant_ == kMainVariant) counts_.visit(pc);
  // A gap ends only at a pause, when nothing is counted ahead.
  if (variant_ == kWindowVariant &&
      counts_[wire::kInstructions] >= counts_.sampler().end_of_stage()) {
    counts_.follow_sampler();
  }
  set_budget();
  return counts_.resume_time() || called_kernel;
}

void Meter::pause(CountedBlock block, bool counted) {
  poll();
  block = collect(block, false);
  rows_.set_address(context_->rip);
  if (!counting_) return;

  const CountedBlock executed = {block.events, block.executed, block.executed};
  if (counted) {
    counts_.add(EventSums::from(block, block.executed), block.size - block.executed, -1);
  } else {
    counts_.add(EventSums::from(executed, block.earlier), executed.size - block.earlier, +1);
  }
  rows_.rewind();
  rows_.cut(executed);
  counts_.follow_sampler();
}

bool Meter::prepare(bool in_scope) {
  variant_ = wanted_variant();
  plan_ = (*current_plans_)[variant_];
  switch_counting(in_scope);
  if (!alarms_.ever_set()) return false;
  if (counting_) {
    alarms_.room(counts_.all(), plan_);
  } else {
    alarms_.stop_stepping();
  }
  return alarms_.stepping();
}

void Meter::resume() {
  if (channel_ != nullptr) {
    writer_.confirm();
    writer_.set_whole(false);
    if (path_.active() || landmarks_.active()) path_.resume();
    if (landmarks_.active()) landmarks_.resume();
    writer_.take_called_kernel();
  }
  set_budget();
  context_->is_timed = counts_.timed();
  counts_.resume_time();
}

void Meter::switch_counting(bool in_scope) {
  switched_on_ = channel_ != nullptr && session->counting.load(std::memory_order_relaxed);
  in_scope_ = in_scope;
  const bool was_counting = std::exchange(counting_, switched_on_ && in_scope);
  if (landmarks_.active() && counting_ != was_counting && session->config.control.region) {
    landmarks_.note_edge();
  }
  counts_.switch_kernel_events(counting_);
}

// The longest budget is short where the tool needs fresh counts, so it also paces the kernel's.
bool Meter::poll() {
  if (!counting_ && landmarks_.active()) return counts_.poll_outside(context_->exited_at);
  return counting_ &&
         counts_.poll(context_->exited_at,
                      plan_.traces ? TickClock::kUnknown : counter_collector_.instructions(plan_),
                      plan_.max_budget / 4);
}

// Returns the block that the counts may include ahead of its execution. A trace leaves none.
[[gnu::always_inline]] inline CountedBlock Meter::collect(CountedBlock block, bool goes_on) {
  if (plan_.traces) [[unlikely]] {
    collect_trace(goes_on ? std::nullopt : std::optional(block.size - block.executed));
    return {};
  }
  const uint64_t instructions = counter_collector_.instructions(plan_);
  progress_ += instructions;
  if (!counting_) return block;
  if (counts_.timed() && instructions >= kLeastTimedBudget) {
    timed_budget_ =
        std::max(counts_.unsuspicious_instructions(instructions), 2 * kLeastTimedBudget);
  }
  counter_collector_.add_to(counts_, plan_);
  return block;
}

// A reading of the time, an alarm or a profile's stack pointers go with the instructions just run.
// So do the totals, if the tool needs those often.
bool Meter::models_may_lag() const {
  constexpr uint32_t kLeastBudget = 100'000;
  return counting_ && !counts_.timed() && !alarms_.ever_set() && !path_.for_profile() &&
         !landmarks_.active() && plan_.max_budget >= kLeastBudget;
}

// Out of line, so that check() stays small for code that counts.
[[gnu::noinline]] void Meter::collect_trace(std::optional<uint32_t> not_executed) {
  path_.steps().set_counted(counting_);
  progress_ += plan_.models ? model_collector_.collect(not_executed, counting_, models_may_lag())
                            : path_collector_.collect(not_executed, counting_);
  if (path_.for_profile()) path_.steps().flush(counts_[wire::kCycles], counts_[wire::kTicks]);
}

// The intervals vary, or in a loop whose length divides them the same check would get every sample.
void Meter::note_sample() {
  sampled_work_ = progress_ - std::exchange(latest_sample_, progress_);
  uint64_t state = progress_;
  next_sample_ = progress_ + sampling_interval_ - next_random(state) % (sampling_interval_ / 2 + 1);
}

void Meter::set_budget() {
  const AlarmSet::Room to_alarm =
      alarms_.ever_set() && counting_ ? alarms_.room(counts_.all(), plan_) : AlarmSet::Room();
  uint64_t instructions = std::min<uint64_t>(plan_.max_budget, timed_budget_);
  if (plan_.has_second_tier)
    instructions = std::min(instructions, next_sample_ - std::min(progress_, next_sample_) + 1);
  instructions = std::min(instructions, to_alarm.instructions);
  uint64_t clock_events = to_alarm.clock_in_memory;
  if (progress_ < alert_until_) instructions = std::min(instructions, kAlertBudget);
  if (counting_) {
    const uint64_t next_exit = counts_.sampler().next_exit();
    const uint64_t executed = counts_[wire::kInstructions] + model_collector_.lag();
    instructions = std::min(instructions, next_exit - std::min(next_exit - 1, executed));
    const wire::Event clock = rows_.clock();
    if (clock == wire::kInstructions && !plan_.traces) {
      instructions = std::min(instructions, rows_.boundary() - counts_[clock]);
    } else if (wire::is_time(clock)) {
      instructions = std::min(instructions, rows_.paced_budget());
    } else if (bit(clock) == plan_.clock_in_memory) {
      clock_events = std::min(clock_events, rows_.boundary() - counts_[clock]);
    }
  }
  if (channel_ != nullptr) rows_.remember_counts();
  if (!plan_.traces) return counter_collector_.set_budget(plan_, instructions, clock_events);

  const uint64_t words = 1 + std::min(instructions / kInstructionsPerTraceWord,
                                      to_alarm.instructions / kMaxFragmentInstructions);
  plan_.models ? model_collector_.set_budget(words) : path_collector_.set_budget(words);
}

void Meter::count_instruction(uint8_t events, uint8_t length) {
  // The thread may never come back from it, so the tool is sent all of the path first.
  if (path_.active()) path_.flush();
  landmarks_.add_instruction(counting_, +1);
  if (!counting_) return;
  if (path_.active()) {
    rows_.send_mappings();
    path_.begin_instruction(*context_, events, length, counts_[wire::kInstructions]);
  }
  counts_.add_instruction(events, +1);
  if (!rows_.clock_is_polled()) rows_.cut({&events, 1, 0});
}

void Meter::note_system_call(uint32_t number) {
  const bool may_end_life = number == SYS_exit || number == SYS_exit_group ||
                            number == SYS_execve || number == SYS_execveat;
  if (may_end_life) landmarks_.flush();
  landmarks_.note_system_call(number);
}

// The tool reads the threads in any order, so it must have seen this before the child can start.
void Meter::note_fork(uint64_t child_lineage) {
  writer_.append_packet(wire::Packet::kFork, {bytes_of(child_lineage)});
  writer_.wait_until_read();
}

void Meter::flush_path() {
  path_.flush();
  if (landmarks_.active()) landmarks_.flush();
}

void Meter::take_back_instruction(uint8_t events) {
  landmarks_.add_instruction(counting_, -1);
  if (!counting_) return;
  writer_.set_whole(false);
  counts_.add_instruction(events, -1);
  rows_.rewind();
  if (path_.active()) path_.take_instruction_back();
}

void Meter::count_calls(wire::Roles callees, bool in_scope) {
  switch_counting(in_scope);
  if (!counting_ || callees == 0) return;
  for (unsigned rest = callees; rest != 0; rest &= rest - 1) {
    ++counts_[wire::kFirstCallee + std::countr_zero(rest)];
  }
  writer_.confirm();
  const bool ends_row = counts_[rows_.clock()] >= rows_.boundary();
  if (landmarks_.active() && ends_row) landmarks_.note_edge();
  rows_.set_address(context_->rip);
  if (!rows_.clock_is_polled()) rows_.cut({});
  publish();
}

bool Meter::mark(wire::MarkHeader::Kind kind, std::string_view name, uint16_t tie) {
  if (channel_ == nullptr || !session->counting) return false;
  read_kernel_counts();
  if (landmarks_.active()) landmarks_.note_edge();
  using wire::MarkHeader;
  const MarkHeader header = {kind, static_cast<uint16_t>(name.size()), tie,
                             session->config.control.wall_time ? clock_ns(CLOCK_MONOTONIC) : 0};
  std::array<uint64_t, MarkHeader::kWords + MarkHeader::kMostNameWords> words = {};
  __builtin_memcpy(words.data(), &header, sizeof header);
  __builtin_memcpy(&words[MarkHeader::kWords], name.data(), name.size());
  writer_.append_words(wire::kRowOfMarkWord,
                       std::span(words).first(MarkHeader::kWords + (name.size() + 7) / 8));
  writer_.append(wire::kRowOfMark, [&](wire::Event event) { return counts_[event]; });
  writer_.confirm();
  return true;
}

void Meter::read_kernel_counts() {
  if (!counts_.has_kernel_events() || !counting_) return;
  counts_.poll_kernel();
  if (wire::is_kernel_event(rows_.clock())) rows_.cut({});
}

void Meter::publish() {
  if (channel_ == nullptr) return;
  publish_totals({});
  if (landmarks_.active()) channel_->moment = landmarks_.moment();
  writer_.set_whole(true);
}

void Meter::publish_totals(CountedBlock block) {
  writer_.set_totals(rows_.wants_addresses() && counting_ ? rows_.report_address() : 0,
                     counts_.executed(block));
}

}  // namespace perfslice::runtime
