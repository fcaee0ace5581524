#include "model/passage.h"

#include <algorithm>

#include "model/bit_tricks.h"

namespace perfslice::model {
namespace {

void add_accesses(ModelledPassage& passage) {
  if (passage.straight_code->accesses == nullptr) return;
  for (size_t word = 1; word < passage.words;) {
    const MemoryAccess access = passage.straight_code->accesses[word].access;
    word += access.words();
    if (access.kind == MemoryAccess::Kind::kRange || access.kind == MemoryAccess::Kind::kGather) {
      passage.irregular |= ModelledPassage::kHasRangesOrGathers;
      continue;
    }
    if (access.kind == MemoryAccess::Kind::kVector)
      passage.irregular |= ModelledPassage::kHasVectors;
    passage.sums.loads += access.loads;
    passage.sums.stores += access.stores;
  }
}

uint8_t find_in_line(const ModelledPassage& passage, size_t line) {
  uint8_t instruction = 0;
  for (size_t end = passage.pc % kLineBytes; instruction < passage.instructions; ++instruction) {
    end += passage.straight_code->summaries[instruction].length;
    if (end > line * kLineBytes) break;
  }
  return instruction;
}

}  // namespace

uint32_t ModelledPassage::instruction_in_line(size_t line) const {
  if (line > crossings.size()) return find_in_line(*this, line);
  return (crossings[1] << 16 | crossings[0] << 8) >> 8 * line & 0xff;
}

ModelledPassage ModelledPassage::prefix(size_t count, const uint8_t* taken_events) const {
  ModelledPassage result = empty(pc, straight_code);
  result.instructions = count;
  size_t branches = 0;
  for (size_t at = 0; at < count; ++at) {
    const InstructionSummary summary = straight_code->summaries[at];
    const bool leaves = taken_events != nullptr && at + 1 == count;
    const uint64_t line = result.end_pc() >> kLineBits;
    result.outline.bytes += summary.length;
    result.words = summary.words;
    result.sums.events += byte_per_bit(leaves ? summary.events | *taken_events : summary.events);
    result.sums.fetches += leaves || result.end_pc() >> kLineBits != line;
    if (summary.transfer != Transfer::kConditional) continue;
    result.conditionals[branches] = at;
    result.outline.sites[branches++] = branch_site(result.end_pc());
  }
  result.outline.sites.back() = branch_site(result.end_pc());
  result.outline.more_lines = count != 0 ? short_line(result.end_pc() - 1) - short_line(pc) : 0;
  result.outline.shape = Outline::shape_of(
      branches, taken_events != nullptr && count != 0 ? straight_code->summaries[count - 1].transfer
                                                      : Transfer::kNone);
  result.timing_site = branch_site(result.end_pc() >> 2);
  add_accesses(result);
  result.crossings = {find_in_line(result, 1), find_in_line(result, 2)};
  return result;
}

ModelledPassage analyse_straight_code(uint64_t pc, std::span<const InstructionTraits> code,
                                      const Parameters& parameters, SimulatedParts parts,
                                      Space& space, uint32_t first_id) {
  size_t all_words = 1;
  for (const InstructionTraits& instruction : code) {
    for (const MemoryAccess& access : instruction.accesses) all_words += access.words();
  }
  StraightCode* straight_code = space.take<StraightCode>(1);
  auto* accesses = parts.data ? space.take<AccessSite>(all_words) : nullptr;
  auto* summaries = space.take<InstructionSummary>(code.size());
  *straight_code = {summaries, accesses};
  if (parts.core) {
    auto* schedule = space.take<ScheduleEntry>(code.size());
    auto* ops = space.take<Op>(0);
    space.take<Op>(schedule_code(code, parameters, schedule, ops));
    *straight_code = {summaries, accesses, schedule, ops};
  }
  straight_code->first_id = first_id;
  const ModelledPassage start = ModelledPassage::empty(pc, straight_code);

  uint16_t words = 1;
  uint8_t at = 0;
  for (const InstructionTraits& instruction : code) {
    pc += instruction.length;
    for (const MemoryAccess& access : instruction.accesses) {
      if (!parts.data) break;
      const auto key = static_cast<uint16_t>(pc + (pc >> 8) + access.stores);
      std::fill_n(accesses + words, access.words(), AccessSite{access, at, key});
      words += access.words();
    }
    summaries[at++] = {instruction.length, instruction.transfer, instruction.events, words};
  }
  return start;
}

}  // namespace perfslice::model
