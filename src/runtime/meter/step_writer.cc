#include "runtime/meter/step_writer.h"

#include <algorithm>
#include <utility>

#include "runtime/support/address.h"

namespace perfslice::runtime {

using model::set_of;

static_assert(set_of(wire::kFetchCounter) == set_of(model::kFetches) &&
              set_of(wire::kLoadCounter, wire::kTlbLoadCounter) == model::kLoadCounters &&
              set_of(wire::kStoreCounter, wire::kTlbStoreCounter) == model::kStoreCounters);

StepWriter::StepWriter(RowWriter& rows, uint64_t memory, int32_t stack_pointer_distance,
                       model::CounterSet counters)
    : rows_(&rows),
      steps_(pointer_to<uint32_t>(memory)),
      stack_pointers_(pointer_to<uint32_t>(memory + kBytes / 2)),
      cursor_{steps_, stack_pointers_, stack_pointer_distance},
      counters_(counters) {}

StepWriter::Cursor& StepWriter::make_room() {
  // The whole packet must fit an eighth of the ring.
  constexpr ptrdiff_t kEnoughSteps = kBytes / 2 / sizeof(uint32_t) - kMostAtOnce - 16;
  if (cursor_.step - steps_ >= kEnoughSteps) flush();
  return cursor_;
}

void StepWriter::note_handler(wire::HandlerEdge edge) {
  if (edge_count_ != edges_.size()) edges_[edge_count_++] = edge;
}

void StepWriter::flush(uint64_t cycles, uint64_t ticks) {
  if (cursor_.step != steps_) {
    const wire::StepsHeader header = {static_cast<uint32_t>(cursor_.step - steps_), counted_,
                                      cycles, ticks};
    rows_->append_packet(wire::Packet::kSteps,
                         {bytes_of(header), std::as_bytes(std::span(steps_, cursor_.step)),
                          std::as_bytes(std::span(stack_pointers_, cursor_.stack_pointer))});
    cursor_.step = steps_;
    cursor_.stack_pointer = stack_pointers_;
  }
  for (const wire::HandlerEdge& edge : std::span(edges_).first(std::exchange(edge_count_, 0))) {
    rows_->append_packet(wire::Packet::kHandler, {bytes_of(edge)});
  }
}

void StepWriter::seek(const model::ReplayChunk& chunk, size_t begin) {
  const model::Incident** next = incidents_.data();
  for (const model::Incidents& list : chunk.incidents)
    *next++ = std::ranges::lower_bound(list, begin, {}, &model::Incident::instruction);
}

void StepWriter::add_charge(size_t instruction, model::CounterSet counters, uint64_t amount) {
  for (uint32_t part = 0; amount != 0 && (counters & counters_) != 0; amount -= part) {
    part = std::min<uint64_t>(amount, UINT32_MAX);
    Cursor& cursor = make_room();
    for (const uint32_t word :
         {wire::kChargeStep | static_cast<uint32_t>(instruction), counters & counters_, part})
      *cursor.step++ = word;
  }
}

// These add up to what model::CountCursor counts.
void StepWriter::charge(const model::ReplayChunk& chunk, const model::ExecutedPassage& executed,
                        size_t begin, size_t end) {
  constexpr model::CounterSet kOfBase = set_of(model::kCycles, model::kBaseCycles);
  for (size_t list = 0; list < incidents_.size(); ++list) {
    const model::CounterSet of_stalls = set_of(model::kCycles, chunk.incidents[list].cause());
    for (auto& next = incidents_[list]; next->instruction < executed.instruction + end; ++next) {
      add_charge(next->instruction - executed.instruction, next->counters, next->amount);
      add_charge(next->instruction - executed.instruction, of_stalls, next->stall);
    }
  }
  if ((counters_ & kOfBase) == 0) return;
  for (uint64_t before = executed.base_cycles(begin); begin < end; ++begin) {
    const uint64_t after = executed.base_cycles(begin + 1);
    add_charge(begin, kOfBase, after - std::exchange(before, after));
  }
}

void StepWriter::describe_sums(const model::ModelledPassage& passage, size_t instructions,
                               bool taken) {
  if ((counters_ & (set_of(model::kFetches) | model::kLoadCounters | model::kStoreCounters)) == 0)
    return;
  constexpr uint8_t kNoMoreEvents = 0;
  std::array<wire::ModelledSums, model::kMostPassageInstructions> each;
  model::Sums before;
  for (size_t count = 1; count <= instructions; ++count) {
    const model::Sums sums =
        passage.prefix(count, taken && count == instructions ? &kNoMoreEvents : nullptr).sums;
    each[count - 1] = {static_cast<uint8_t>(sums.fetches - before.fetches),
                       static_cast<uint8_t>(sums.loads - before.loads),
                       static_cast<uint8_t>(sums.stores - before.stores)};
    before = sums;
  }
  rows_->append_packet(wire::Packet::kModelledSums,
                       {std::as_bytes(std::span(each).first(instructions))});
}

}  // namespace perfslice::runtime
