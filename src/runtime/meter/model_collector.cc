#include "runtime/meter/model_collector.h"

#include <algorithm>
#include <bit>
#include <new>
#include <utility>

#include "runtime/support/system.h"
#include "runtime/translator/trace_layout.h"

namespace perfslice::runtime {
namespace {

using model::CountCursor;
using model::ModelledPassage;
using wire::kInstructions;

constexpr wire::Event kModelledCycles = wire::modelled(model::kCycles);

// Since the start of the chunk.
uint64_t count_in(const CountCursor& cursor, wire::Event event) {
  if (event >= wire::kFirstModelled) {
    return cursor.count(static_cast<model::Counter>(event - wire::kFirstModelled));
  }
  if (event >= wire::kCycles) return 0;
  return event == kInstructions ? cursor.instructions() : cursor.count_of_event(event);
}

// Moves up to the instruction with which the count reaches `goal`. `all` is the chunk's count.
void advance_to_before(CountCursor& cursor, wire::Event event, uint64_t goal, uint64_t all) {
  // The first step goes about half of the way, if the events are spread evenly.
  size_t step =
      std::bit_floor(1 + (goal - count_in(cursor, event)) * cursor.chunk_instructions() / all / 2);
  for (bool growing = true; step != 0; step = growing ? 2 * step : step / 2) {
    CountCursor further = cursor;
    further.advance_to(std::min(cursor.instructions() + step, cursor.chunk_instructions()));
    if (count_in(further, event) < goal) {
      cursor = further;
    } else {
      growing = false;
    }
  }
}

// The counts at a cycle between the retirement of two instructions.
uint64_t count_between(const CountCursor& before, const CountCursor& after, uint64_t cycle,
                       wire::Event event) {
  if (event == kModelledCycles) return cycle;
  uint64_t waited = cycle - before.count(model::kCycles);
  for (const model::Counter part :
       {model::kFrontendCycles, model::kBaseCycles, model::kMemoryCycles, model::kBranchCycles}) {
    const uint64_t share = std::min(waited, after.count(part) - before.count(part));
    if (event == wire::modelled(part)) return before.count(part) + share;
    waited -= share;
  }
  return count_in(before, event);
}

}  // namespace

uint64_t ModelCollector::bytes_needed(const wire::Config& config) {
  const model::Parameters cpu = parameters_of(config);
  return config.seat_bytes +
         page_end(sizeof(model::Simulator) + model::Simulator::table_bytes(cpu) +
                  sizeof(FetchLink) + alignof(FetchLink) + model::FetchUnit::sizes(cpu).own);
}

ModelCollector::ModelCollector(const wire::Config& config, uint64_t memory, wire::FetchQueue* queue,
                               Context& context, ThreadCounts& counts, RowCutter& rows,
                               PathWriter& path, LandmarkFinder& landmarks)
    : context_(&context),
      counts_(&counts),
      rows_(&rows),
      path_(&path),
      landmarks_(&landmarks),
      events_(config.events) {
  constexpr wire::EventSet kExactEvents = bit(wire::kSyscalls) - 1;
  discard_memory({memory + config.seat_bytes, memory + bytes_needed(config)});
  model::Space seat(memory);
  model::Space own(memory + config.seat_bytes);
  const model::Parameters cpu = parameters_of(config);
  const model::CounterSet counters = config.modelled_counters();
  simulator_ = new (own.take<model::Simulator>(1))
      model::Simulator(cpu, counters, (config.events & kExactEvents) != 0, own);
  const model::FetchUnit unit(cpu, model::SimulatedParts(counters), seat, own);
  fetches_ = new (own.take<FetchLink>(1)) FetchLink(unit, queue);
}

uint64_t ModelCollector::collect(std::optional<uint32_t> not_executed, bool counting,
                                 bool may_lag) {
  trace_ = {trace_.data(), trace_end()};
  goes_on_ = !not_executed;
  if (not_executed) end_trace(*not_executed);

  // The time was read once for the whole trace, so its chunks share it by length.
  uint64_t& time = (*counts_)[wire::kCycles];
  const uint64_t end_time = std::exchange(time, std::min(rows_->previous_cycles(), time));
  const uint64_t all_time = end_time - time;
  const uint64_t all_words = trace_.size();
  const Sampler& sampler = counts_->sampler();
  if (may_lag) fetches_->ask_for_helper();
  const bool lags = may_lag && goes_on_ && fetches_->has_helper();
  uint64_t instructions = 0;
  while (model::Simulator::has_work(trace_)) {
    if (lags) fetches_->publish();
    const size_t read = simulator_->read(trace_, fetches_->next(),
                                         {sampler.stage() == Sampler::Stage::kWarmingMemory, lags});
    fetches_->add();
    instructions += read;
    lag_ += read;
    while (fetches_->waiting() >= (lags ? model::FetchUnit::kQueued : 1))
      finish_chunk(end_time - all_time * trace_.size() / all_words, counting);
  }
  if (!lags || (*counts_)[kInstructions] + lag_ >= sampler.end_of_stage()) {
    while (fetches_->waiting() != 0) finish_chunk(end_time, counting);
  }
  time = end_time;
  return instructions;
}

void ModelCollector::finish_chunk(uint64_t end_time, bool counting) {
  const CountCursor start = simulator_->finish(fetches_->take());
  lag_ -= start.chunk_instructions();
  if (landmarks_->active()) find_landmarks(start.chunk(), end_time, counting);
  in_path_ = 0;
  if (counting) {
    count_chunk(start, end_time - (*counts_)[wire::kCycles]);
  } else if (path_->for_profile()) {
    tell_path(start.chunk(), start.chunk_instructions());
  }
}

void ModelCollector::set_budget(uint64_t words) {
  constexpr uint64_t kMostIfTimed = 512;
  words = std::min<uint64_t>(words, counts_->timed() ? kMostIfTimed : kMostTraceBudget);
  context_->counter = -(words * kTraceWordBytes);
  const std::span<uint64_t> unfinished = trace_.first(goes_on_ ? trace_.size() : 0);
  trace_ = {trace_end() - unfinished.size(), unfinished.size()};
  __builtin_memmove(trace_.data(), unfinished.data(), unfinished.size_bytes());
}

uint64_t* ModelCollector::trace_end() const {
  return pointer_to<uint64_t>(address_of(context_) + kTraceEndOffset + context_->counter);
}

// Shortens the last passage to what has run, and adds one that tells the models the next pc.
void ModelCollector::end_trace(uint32_t not_executed) {
  uint64_t* end = trace_end();
  if (not_executed != 0) {
    uint64_t* last = trace_.data();
    while (last + ModelledPassage::words_of(*last) != end) last += ModelledPassage::words_of(*last);
    const ModelledPassage& whole = ModelledPassage::of(*last);
    cut_short_ = whole.prefix(whole.instructions - not_executed);
    *last = cut_short_.label();
    end = last + (cut_short_.instructions != 0 ? cut_short_.words : 0);
  }
  not_begun_ = ModelledPassage::empty(context_->rip);
  *end++ = not_begun_.label();
  trace_ = {trace_.data(), end};
}

void ModelCollector::count_chunk(const CountCursor& start, uint64_t time) {
  const size_t instructions = start.chunk_instructions();
  CountCursor whole = start;
  if (rows_->clock() == kInstructions) {
    // The clock's total for the chunk is known, so one pass serves both rows and totals.
    cut_rows(whole, instructions, time);
    whole.advance_to(instructions);
  } else {
    whole.advance_to(instructions);
    CountCursor cursor = start;
    if (!rows_->clock_is_polled()) cut_rows(cursor, count_in(whole, rows_->clock()), time);
  }
  tell_path(start.chunk(), instructions);
  ThreadCounts& counts = *counts_;
  const bool warming = counts.sampler().stage() != Sampler::Stage::kWindow;
  for (wire::EventSet rest = warming ? events_ % bit(wire::kFirstModelled) : events_; rest != 0;
       rest &= rest - 1) {
    const auto event = static_cast<wire::Event>(std::countr_zero(rest));
    counts[event] += count_in(whole, event);
  }
  counts[wire::kCycles] += time;
  // The end of a chunk is always at a check, so its middle stands for it better.
  if (counts.sampler().active())
    counts.visit(start.chunk().passage_with(instructions / 2).passage->pc);
}

// `clock_events` and `time` are those of the whole chunk, which is not yet in the counts.
void ModelCollector::cut_rows(CountCursor& cursor, uint64_t clock_events, uint64_t time) {
  const ThreadCounts& counts = *counts_;
  const wire::Event clock = rows_->clock();
  while (counts[clock] + clock_events >= rows_->boundary()) {
    const uint64_t goal = rows_->boundary() - counts[clock];
    clock == kInstructions ? cursor.advance_to(goal - 1)
                           : advance_to_before(cursor, clock, goal, clock_events);
    CountCursor after = cursor;
    after.advance_to(cursor.instructions() + 1);
    const bool in_stall = clock == kModelledCycles && count_in(after, clock) > goal;
    tell_path(cursor.chunk(), (in_stall ? cursor : after).instructions());

    const auto count_of = [&](wire::Event event) {
      if (event == wire::kCycles) {
        return counts[event] + time * after.instructions() / after.chunk_instructions();
      }
      if (event >= wire::kFirstModelled && counts.sampler().stage() != Sampler::Stage::kWindow) {
        return counts.modelled_at(event, counts[kInstructions] + after.instructions());
      }
      return counts[event] +
             (in_stall ? count_between(cursor, after, goal, event) : count_in(after, event));
    };
    rows_->cut_at({.clock_count = counts[clock] + (in_stall ? goal : count_in(after, clock)),
                   .instructions = counts[kInstructions] + after.instructions(),
                   .timed_together = cursor.chunk_instructions(),
                   .address = rows_->wants_addresses() ? after.address() : 0},
                  count_of);
  }
}

void ModelCollector::find_landmarks(const model::ReplayChunk& chunk, uint64_t cycles,
                                    bool counting) {
  landmarks_->begin_trace(chunk.end().instruction, cycles, counts_->outside_cycles(), counting);
  for (const model::ExecutedPassage& executed : chunk.passages()) {
    const uint32_t label = executed.passage->id() * PassageTable::kLabelStep;
    const uint32_t instructions = executed.passage->instructions;
    const bool whole = instructions != 0 && executed.passage != &cut_short_ &&
                       instructions == landmarks_->instructions_in(label);
    whole ? landmarks_->follow(label) : landmarks_->follow_part(instructions);
  }
  landmarks_->end_trace();
}

void ModelCollector::tell_path(const model::ReplayChunk& chunk, size_t end) {
  if (!path_->counts_rows()) return;
  rows_->send_mappings();
  path_->count(chunk, std::exchange(in_path_, end), end);
}

}  // namespace perfslice::runtime
