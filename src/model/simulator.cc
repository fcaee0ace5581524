#include "model/simulator.h"

#include <algorithm>

namespace perfslice::model {

Simulator::Simulator(const Parameters& cpu, CounterSet wanted, bool marks_wanted, Space& space)
    : cpu_(cpu),
      wanted_(wanted),
      marks_wanted_(marks_wanted),
      parts_(wanted),
      slice_(space),
      branches_(cpu_, space),
      memory_(cpu_, parts_, space),
      core_(cpu_, space) {}

size_t Simulator::table_bytes(const Parameters& cpu) {
  Space space(0);
  const Simulator measured(cpu, 0, false, space);
  return space.next() + kLineBytes;
}

size_t Simulator::take_slice(std::span<uint64_t> trace, uint64_t next_pc) {
  // Only for these counters does it matter whether a vector's two words name different lines.
  const bool counts_lines = (wanted_ & (kLoadCounters | kStoreCounters)) != 0;
  const uint8_t irregular =
      Segment::kHasRangesOrGathers | (counts_lines ? Segment::kHasVectors : 0);
  const size_t enough = std::min(trace.size(), Slice::kEnoughWords);

  Place* place = slice_.places;
  uint32_t word = 0;
  uint32_t instruction = 0;
  slice_.irregular_count = 0;
  while (word < enough && instruction < Slice::kEnoughInstructions) {
    const uint64_t marker = std::exchange(trace[word], Slice::kNoAddress);
    const Segment& segment = Segment::of(marker);
    if ((segment.irregular & irregular) != 0) slice_.irregular[slice_.irregular_count++] = place;
    *place++ = {&segment, word, instruction};
    word += Segment::words_of(marker);
    instruction += segment.instructions;
  }
  after_trace_.pc = next_pc;
  *place = {word < trace.size() ? &Segment::of(trace[word]) : &after_trace_, word, instruction};
  slice_.words = trace.data();
  slice_.segment_count = place - slice_.places;
  return word;
}

Tally Simulator::run(std::span<uint64_t>& trace, uint64_t next_pc) {
  trace = trace.subspan(take_slice(trace, next_pc));
  for (Incidents* list : {&slice_.branch, &slice_.fetch, &slice_.data, &slice_.stalls}) {
    list->clear();
  }
  if (parts_.branches) branches_.run(slice_);
  slice_.branch.close();
  memory_.run(slice_);
  slice_.data.close();
  if (parts_.core) core_.run(slice_);
  slice_.stalls.close();
  return {slice_, parts_.core ? &core_ : nullptr, wanted_, marks_wanted_};
}

}  // namespace perfslice::model
