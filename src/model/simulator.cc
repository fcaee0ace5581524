#include "model/simulator.h"

#include <algorithm>

namespace perfslice::model {

Simulator::Simulator(const Parameters& cpu, CounterSet wanted, bool events_wanted, Space& space)
    : cpu_(cpu),
      wanted_(wanted),
      events_wanted_(events_wanted),
      parts_(wanted),
      queue_(space.table<ReadChunk>(FetchUnit::kQueued)),
      stretches_(cpu),
      chunk_(space),
      memory_(cpu_, parts_, space),
      core_(cpu_, space) {}

size_t Simulator::table_bytes(const Parameters& cpu) {
  Space space(0);
  const Simulator measured(cpu, 0, false, space);
  return space.next() + kLineBytes;
}

template <bool kStreams>
[[gnu::noinline]] void Simulator::take_passages(std::span<uint64_t> trace, size_t enough,
                                                ReadChunk& chunk, Outline* outline) const {
  // Only the counters of loads and stores need to know whether a vector access spans two lines.
  const bool counts_lines = (wanted_ & (kLoadCounters | kStoreCounters)) != 0;
  const uint8_t irregular =
      ModelledPassage::kHasRangesOrGathers | (counts_lines ? ModelledPassage::kHasVectors : 0);
  uint64_t* const words = trace.data();
  const size_t limit = trace.size();
  ExecutedPassage* executed = chunk.passages.data();
  uint64_t stand_in = ReplayChunk::kNoAddress;
  size_t word = 0;
  size_t instruction = 0;
  chunk.irregular_count = 0;
  for (;; ++executed, ++outline) {
    const uint64_t label = words[word];
    const ModelledPassage& passage = ModelledPassage::of(label);
    const size_t next_word = word + ModelledPassage::words_of(label);
    executed->passage = &passage;
    executed->word = word;
    executed->instruction = instruction;
    executed->timing_site = passage.timing_site;
    kStreams ? stream(*outline, passage.outline) : void(*outline = passage.outline);
    if (next_word >= limit || instruction >= enough) [[unlikely]]
      break;

    words[word] = stand_in;
    stand_in += uint64_t{1} << ReplayChunk::kPassageShift;
    word = next_word;
    instruction += passage.instructions;
    if ((passage.irregular & irregular) != 0) [[unlikely]]
      chunk.irregular[chunk.irregular_count++] = executed;
  }
  chunk.words = words;
  chunk.passage_count = executed - chunk.passages.data();
}

size_t Simulator::read(std::span<uint64_t>& trace, FetchWork& work, Reading reading) {
  ReadChunk& chunk = queue_[read_++ % FetchUnit::kQueued];
  chunk.timed = parts_.core && !reading.only_memory;
  chunk.mode = stretches_.mode();
  const size_t enough =
      std::min(ReplayChunk::kEnoughInstructions, chunk.timed ? stretches_.left() : SIZE_MAX);
  std::span words = trace.first(std::min(trace.size(), ReplayChunk::kMostWords));
  if (reading.for_later && parts_.data) {
    std::ranges::copy(words, chunk.kept_words.begin());
    words = std::span(chunk.kept_words).first(words.size());
  }
  reading.for_later ? take_passages<true>(words, enough, chunk, work.outlines.data())
                    : take_passages<false>(words, enough, chunk, work.outlines.data());
  const FetchWork::Request request = {static_cast<uint32_t>(chunk.passage_count),
                                      reading.only_memory, reading.for_later};
  reading.for_later ? stream(work.request, request) : void(work.request = request);

  const ExecutedPassage& end = chunk.passages[chunk.passage_count];
  trace = trace.subspan(end.word);
  if (chunk.timed) stretches_.advance(end.instruction);
  return end.instruction;
}

[[gnu::noinline]] void Simulator::take_misses(const FetchWork& work) {
  constexpr std::array<CounterSet, FetchMiss::kLine> kCounters = {
      set_of(kBranchMisses, kConditionalMisses), set_of(kBranchMisses, kReturnMisses),
      set_of(kBranchMisses, kIndirectMisses)};
  for (const FetchMiss miss : work.found()) {
    const ExecutedPassage& executed = chunk_.executed_passages[miss.passage];
    const ModelledPassage& passage = *executed.passage;
    Incident& incident = chunk_.incidents[miss.kind].add({executed.instruction});
    if (miss.kind == FetchMiss::kLine) {
      incident.instruction += passage.instruction_in_line(miss.ordinal);
      incident.counters = set_of(kFetchMisses);
      incident.line = (passage.pc >> kLineBits) + miss.ordinal;
      incident.site = static_cast<uint16_t>(incident.line);
    } else if (miss.kind == FetchMiss::kConditional) {
      incident.instruction += passage.conditionals[miss.ordinal];
      incident.counters = kCounters[miss.kind];
      incident.site = passage.outline.sites[miss.ordinal];
    } else {
      incident.instruction += passage.instructions - 1U;
      incident.counters = kCounters[miss.kind];
      incident.site = miss.kind != FetchMiss::kRedirect ? passage.outline.last_site() : 0;
    }
  }
}

CountCursor Simulator::finish(const FetchWork& work) {
  ReadChunk& read = queue_[finished_++ % FetchUnit::kQueued];
  chunk_.words = read.words;
  chunk_.executed_passages = read.passages.data();
  chunk_.passage_count = read.passage_count;
  chunk_.irregular = std::span(read.irregular).first(read.irregular_count);
  for (Incidents& list : chunk_.incidents) list.clear();
  take_misses(work);
  memory_.run(chunk_);
  for (Incidents& list : chunk_.incidents) list.close();
  if (read.timed) core_.run(chunk_, read.mode);
  return {chunk_, wanted_, events_wanted_};
}

}  // namespace perfslice::model
