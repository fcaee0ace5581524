// The meter of a thread whose code writes passages, for block vectors or a trace. As with models,
// all its counts come from them after the event.
#include <algorithm>

#include "runtime/meter/meter.h"

namespace perfslice::runtime {

void Meter::follow_path(std::optional<uint32_t> not_executed) {
  const std::span<uint32_t> words = path_buffer_.written();
  if (words.empty()) return;
  if (!counting_) {
    // That lasts until the next pause, so nothing will miss the passage that the thread is in.
    progress_ += words.size() * kInstructionsPerWord;
    return;
  }

  reported_address();
  const std::span<uint32_t> last = not_executed == 0U ? words.last(0) : path_.last_passage(words);
  const std::span<uint32_t> whole = words.first(words.size() - last.size());
  const uint32_t cut = not_executed.value_or(0);
  uint64_t& instructions = counts_[wire::kInstructions];
  const uint64_t before = instructions;
  if (path_.counts()) {
    count_passages(whole);
    if (cut != 0) step_through(last[0], passage_table.of(last[0]).size - cut, words.size());
  } else {
    const uint64_t next_pc = last.empty() ? context_->rip : passage_table.of(last[0]).pc;
    instructions += path_.send(whole, next_pc, instructions);
    if (cut != 0) instructions += path_.send_cut_short(last, cut, instructions);
  }
  if (!not_executed) path_buffer_.keep(last);
  progress_ += instructions - before;
}

// It takes as many passages at a time as cannot reach the boundary.
void Meter::count_passages(std::span<const uint32_t> labels) {
  const EventLanes& lanes = path_.lanes();
  const bool cuts = std::ranges::count(lanes.events(), clock_) != 0;
  const size_t all = labels.size();
  const uint64_t end_ticks = counts_[wire::kTicks];
  const uint64_t all_ticks = end_ticks - std::min(previous_ticks_, end_ticks);

  while (!labels.empty()) {
    const uint64_t room = cuts ? boundaries_.next() - counts_[clock_] - 1 : ~uint64_t{0};
    size_t count =
        std::min({labels.size(), lanes.most_passages(), room / kMaxFragmentInstructions});
    if (count == 0 && passage_table.of(labels[0]).size <= room) count = 1;
    if (count == 0) {
      counts_[wire::kTicks] = end_ticks - all_ticks * (labels.size() - 1) / all;
      step_through(labels[0], passage_table.of(labels[0]).size, all);
      labels = labels.subspan(1);
      continue;
    }
    const uint64_t sums = path_.count(labels.first(count));
    for (size_t lane = 0; lane < lanes.events().size(); ++lane) {
      counts_[lanes.events()[lane]] += lanes.lane(sums, lane);
    }
    labels = labels.subspan(count);
  }
  counts_[wire::kTicks] = end_ticks;
}

void Meter::step_through(uint32_t label, size_t instructions, size_t timed_together) {
  const PassageRecord& passage = passage_table.of(label);
  size_t counted = 0;
  address_ = passage.pc;
  for (size_t at = 0; at < instructions; address_ += passage.first[at++].length) {
    const uint8_t events = events_at(passage, at);
    add(EventSums::from({&events, 1, 0}, 0), 1, +1);
    if (clock_is_read() || counts_[clock_] < boundaries_.next()) continue;

    boundaries_.advance();
    path_.count_part(label, std::exchange(counted, at + 1), at + 1);
    const uint64_t position = counts_[wire::kInstructions];
    const uint64_t width = position - std::exchange(row_start_, position);
    const bool estimated =
        timed_ && width < kNegligibleShare * kInstructionsPerWord * timed_together;
    append_row(estimated ? wire::kRowEstimated : 0,
               [&](wire::Event event) { return counts_[event]; });
    rows_.confirm();
  }
  path_.count_part(label, counted, instructions);
}

// The thread may never come back from it, so the tool is told all that there is.
void Meter::announce_instruction(uint8_t events, uint8_t length) {
  path_.flush();
  if (!counting_) return;
  reported_address();
  path_.begin_instruction(*context_, events, length, counts_[wire::kInstructions]);
}

}  // namespace perfslice::runtime
