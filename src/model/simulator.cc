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

[[gnu::noinline]] size_t Simulator::take_slice(std::span<uint64_t> trace) {
  // Only for these counters does it matter whether a vector's two words name different lines.
  const bool counts_lines = (wanted_ & (kLoadCounters | kStoreCounters)) != 0;
  const uint8_t irregular =
      Segment::kHasRangesOrGathers | (counts_lines ? Segment::kHasVectors : 0);
  uint64_t* const words = trace.data();
  const size_t limit = std::min(trace.size(), Slice::kMostWords);
  Place* place = slice_.places;
  const Place** irregular_places = slice_.irregular;
  uint64_t stand_in = Slice::kNoAddress;
  size_t word = 0;
  size_t instruction = 0;
  for (;; ++place) {
    const uint64_t marker = words[word];
    const Segment& segment = Segment::of(marker);
    const size_t next_word = word + Segment::words_of(marker);
    place->segment = &segment;
    place->word = word;
    place->instruction = instruction;
    place->unknown = false;
    if (next_word >= limit || instruction >= Slice::kEnoughInstructions) break;

    words[word] = stand_in;
    stand_in += uint64_t{1} << Slice::kPlaceShift;
    if ((segment.irregular & irregular) != 0) [[unlikely]]
      *irregular_places++ = place;
    instruction += segment.instructions;
    word = next_word;
  }
  slice_.words = words;
  slice_.segment_count = place - slice_.places;
  slice_.irregular_count = irregular_places - slice_.irregular;
  return word;
}

Tally Simulator::run(std::span<uint64_t>& trace) {
  trace = trace.subspan(take_slice(trace));
  for (Incidents* list : slice_.all_incidents()) list->clear();
  if (parts_.branches) branches_.run(slice_);
  memory_.run(slice_);
  for (Incidents* list : slice_.all_incidents()) list->close();
  if (parts_.core) core_.run(slice_);
  slice_.stalls.close();
  return {slice_, wanted_, marks_wanted_};
}

}  // namespace perfslice::model
