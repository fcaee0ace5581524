#include "runtime/meter/path_collector.h"

#include <algorithm>
#include <utility>

#include "runtime/translator/trace_layout.h"

namespace perfslice::runtime {

uint64_t PathCollector::collect(std::optional<uint32_t> not_executed, bool counting) {
  const std::span<uint32_t> words(trace_begin_, trace_end());
  if (words.empty()) return 0;
  // Counting can start only after a pause, so the passage that the thread is in need not be kept.
  if (!counting && !landmarks_->active() && !path_->for_profile())
    return words.size() * kInstructionsPerTraceWord;

  const std::span<uint32_t> last = not_executed == 0U ? words.last(0) : path_->last_passage(words);
  const std::span<uint32_t> whole = words.first(words.size() - last.size());
  const uint32_t cut = not_executed.value_or(0);
  if (!not_executed) unfinished_ = last;
  if (landmarks_->active()) {
    find_landmarks(whole, cut != 0 ? passage_table.of(last[0]).size - cut : 0, counting);
    if (!counting) return words.size() * kInstructionsPerTraceWord;
  }

  rows_->send_mappings();
  if (!counting) {
    path_->count(whole);
    if (cut != 0) path_->count_part(last[0], 0, passage_table.of(last[0]).size - cut);
    return words.size() * kInstructionsPerTraceWord;
  }
  uint64_t& instructions = (*counts_)[wire::kInstructions];
  const uint64_t before = instructions;
  if (!path_->for_trace()) {
    count_passages(whole);
    if (cut != 0) count_one_by_one(last[0], passage_table.of(last[0]).size - cut, words.size());
  } else {
    const uint64_t next_pc = last.empty() ? context_->rip : passage_table.of(last[0]).pc;
    instructions += path_->send(whole, next_pc, instructions);
    if (cut != 0) instructions += path_->send_cut_short(last, cut, instructions);
  }
  return instructions - before;
}

void PathCollector::find_landmarks(std::span<const uint32_t> whole, uint32_t part, bool counting) {
  uint64_t instructions = part;
  for (const uint32_t label : whole) instructions += landmarks_->instructions_in(label);
  landmarks_->begin_trace(instructions, (*counts_)[wire::kCycles], counts_->outside_cycles(),
                          counting);
  for (const uint32_t label : whole) landmarks_->follow(label);
  landmarks_->follow_part(part);
  landmarks_->end_trace();
}

void PathCollector::set_budget(uint64_t labels) {
  constexpr uint64_t kMostBytes = uint64_t{1900} * kTraceWordBytes;
  static_assert(kMostBytes <= uint64_t{kMostTraceBudget} * kTraceWordBytes);
  context_->counter = -std::min(labels * sizeof(uint32_t), kMostBytes);
  trace_begin_ = trace_end() - unfinished_.size();
  __builtin_memmove(trace_begin_, unfinished_.data(), unfinished_.size_bytes());
  unfinished_ = {};
}

uint32_t* PathCollector::trace_end() const {
  return pointer_to<uint32_t>(address_of(context_) + kTraceEndOffset + context_->counter);
}

// Takes passages in groups too short to reach the boundary, and singly near it.
void PathCollector::count_passages(std::span<const uint32_t> labels) {
  ThreadCounts& counts = *counts_;
  const wire::Event clock = rows_->clock();
  const EventLanes& lanes = path_->lanes();
  const bool cuts = std::ranges::count(lanes.events(), clock) != 0;
  const size_t all = labels.size();
  const uint64_t end_time = counts[wire::kCycles];
  const uint64_t all_time = end_time - std::min(rows_->previous_cycles(), end_time);

  while (!labels.empty()) {
    const uint64_t room = cuts ? rows_->boundary() - counts[clock] - 1 : ~uint64_t{0};
    size_t count =
        std::min({labels.size(), lanes.most_passages(), room / kMaxFragmentInstructions});
    if (count == 0 && passage_table.of(labels[0]).size <= room) count = 1;
    if (count == 0) {
      counts[wire::kCycles] = end_time - all_time * (labels.size() - 1) / all;
      count_one_by_one(labels[0], passage_table.of(labels[0]).size, all);
      labels = labels.subspan(1);
      continue;
    }
    const uint64_t sums = path_->count(labels.first(count));
    for (size_t lane = 0; lane < lanes.events().size(); ++lane) {
      counts[lanes.events()[lane]] += lanes.lane(sums, lane);
    }
    labels = labels.subspan(count);
  }
  counts[wire::kCycles] = end_time;
}

// Counts the first `instructions` of a passage, and cuts the rows that end among them.
void PathCollector::count_one_by_one(const uint32_t& label, size_t instructions,
                                     size_t words_timed_together) {
  ThreadCounts& counts = *counts_;
  const wire::Event clock = rows_->clock();
  const PassageRecord& passage = passage_table.of(label);
  size_t counted = 0;
  uint64_t pc = passage.pc;
  for (size_t at = 0; at < instructions; pc += passage.first[at++].length) {
    counts.add_instruction(events_at(passage, at), +1);
    if (rows_->clock_is_polled() || counts[clock] < rows_->boundary()) continue;

    path_->count_part(label, std::exchange(counted, at + 1), at + 1);
    rows_->cut_at({.clock_count = counts[clock],
                   .instructions = counts[wire::kInstructions],
                   .timed_together = kInstructionsPerTraceWord * words_timed_together,
                   .address = pc},
                  [&](wire::Event event) { return counts[event]; });
  }
  path_->count_part(label, counted, instructions);
}

}  // namespace perfslice::runtime
