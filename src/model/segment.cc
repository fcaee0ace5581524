#include "model/segment.h"

#include <algorithm>

#include "model/bit_tricks.h"

namespace perfslice::model {
namespace {

void add_accesses(Segment& segment) {
  if (segment.run->accesses == nullptr) return;
  for (size_t word = 1; word < segment.words;) {
    const Access access = segment.run->accesses[word].access;
    word += access.words();
    if (access.kind == Access::Kind::kRange || access.kind == Access::Kind::kGather) {
      segment.irregular |= Segment::kHasRangesOrGathers;
      continue;
    }
    if (access.kind == Access::Kind::kVector) segment.irregular |= Segment::kHasVectors;
    segment.sums.loads += access.loads;
    segment.sums.stores += access.stores;
  }
}

uint8_t find_in_line(const Segment& segment, size_t line) {
  uint8_t instruction = 0;
  for (size_t end = segment.pc % kLineBytes; instruction < segment.instructions; ++instruction) {
    end += segment.run->steps[instruction].length;
    if (end > line * kLineBytes) break;
  }
  return instruction;
}

}  // namespace

uint32_t Segment::instruction_in_line(size_t line) const {
  if (line > crossings.size()) return find_in_line(*this, line);
  return (crossings[1] << 16 | crossings[0] << 8) >> 8 * line & 0xff;
}

Segment Segment::prefix(size_t count, const uint8_t* taken_marks) const {
  Segment result = {.pc = pc, .run = run, .words = 1};
  result.instructions = count;
  for (size_t at = 0; at < count; ++at) {
    const Step step = run->steps[at];
    const bool jumps = taken_marks != nullptr && at + 1 == count;
    const uint64_t line = result.end_pc() >> kLineBits;
    result.bytes += step.length;
    result.words = step.words;
    result.sums.marks += byte_per_bit(jumps ? step.marks | *taken_marks : step.marks);
    result.sums.fetches += jumps || result.end_pc() >> kLineBits != line;
    if (jumps) result.taken = step.transfer;
    if (step.transfer != Transfer::kConditional) continue;
    const uint32_t ordinal = result.conditional_count++;
    result.conditionals[ordinal] = {branch_site(result.end_pc()) |
                                    (jumps ? Conditional::kTaken : 0) |
                                    ordinal << Conditional::kOrdinalShift};
  }
  result.indirect =
      result.taken == Transfer::kIndirectJump || result.taken == Transfer::kIndirectCall;
  result.calls_or_returns =
      result.taken == Transfer::kCall || result.taken >= Transfer::kIndirectCall;
  result.taken_site = branch_site(result.end_pc());
  if (run->progress != nullptr && count != 0) {
    result.ops = run->progress[count - 1].ops;
    result.dispatch = run->progress[count - 1].dispatch;
  }
  add_accesses(result);
  result.crossings = {find_in_line(result, 1), find_in_line(result, 2)};
  return result;
}

Segment start_run(uint64_t pc, std::span<const Instruction> code, const Parameters& parameters,
                  Parts parts, Space& space, uint32_t first_way_out) {
  size_t all_words = 1;
  for (const Instruction& instruction : code) {
    for (const Access& access : instruction.accesses) all_words += access.words();
  }
  Run* run = space.take<Run>(1);
  auto* accesses = parts.data ? space.take<AccessSite>(all_words) : nullptr;
  auto* steps = space.take<Step>(code.size());
  *run = {steps, accesses};
  if (parts.core) {
    auto* progress = space.take<Progress>(code.size());
    auto* ops = space.take<Op>(0);
    space.take<Op>(schedule(code, parameters, progress, ops));
    *run = {steps, accesses, progress, ops};
  }
  run->first_way_out = first_way_out;
  const Segment start = {.pc = pc, .run = run, .words = 1};

  uint16_t words = 1;
  size_t conditionals = 0;
  uint8_t at = 0;
  for (const Instruction& instruction : code) {
    pc += instruction.length;
    if (instruction.transfer == Transfer::kConditional) run->conditionals[conditionals++] = at;
    for (const Access& access : instruction.accesses) {
      if (!parts.data) break;
      const auto key = static_cast<uint8_t>(pc + (pc >> 8) + access.stores);
      std::fill_n(accesses + words, access.words(), AccessSite{access, at, key});
      words += access.words();
    }
    steps[at++] = {instruction.length, instruction.transfer, instruction.marks, words};
  }
  return start;
}

}  // namespace perfslice::model
