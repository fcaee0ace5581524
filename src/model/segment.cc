#include "model/segment.h"

#include <algorithm>

namespace perfslice::model {
namespace {

Unit unit_of(Operation operation) {
  switch (operation) {
    case Operation::kInteger:
      return kIntegerUnit;
    case Operation::kBitScan:
    case Operation::kMultiply:
      return kMultiplier;
    case Operation::kDivide32:
    case Operation::kDivide64:
      return kDivider;
    case Operation::kBranch:
      return kBranchUnit;
    case Operation::kVector:
      return kVectorUnit;
    case Operation::kShuffle:
    case Operation::kCrossLane:
      return kShuffler;
    case Operation::kConvert:
    case Operation::kFloatAdd:
      return kFloatAdder;
    case Operation::kVectorMultiply:
    case Operation::kFloatMultiply:
    case Operation::kFusedMultiplyAdd:
      return kFloatMultiplier;
    case Operation::kDivideSingle:
    case Operation::kDivideDouble:
    case Operation::kSquareRoot:
      return kFloatDivider;
    default:
      return kNoUnit;
  }
}

Op op_of(const Instruction& instruction, size_t word, const Parameters& cpu) {
  const Cost cost = cpu.cost(instruction.operation);
  const uint32_t passes = instruction.vector_bits > cpu.vector_bits ? 2 : 1;
  Op op = {.address = instruction.address,
           .sources = instruction.sources,
           .results = instruction.results,
           .unit = unit_of(instruction.operation),
           .latency = cost.latency};
  std::ranges::replace(op.results, kNoRegister, Op::kDiscarded);

  // A conditional branch fuses with the comparison before it.
  Time dispatch = instruction.transfer == Transfer::kConditional ? 0 : kCycle / cpu.width;
  if (op.unit == kNoUnit) {
    // Microcode holds up everything behind it.
    dispatch = std::max(dispatch, cost.interval * passes);
  } else {
    op.busy = cost.interval * passes;
  }

  for (const Access& access : instruction.accesses) {
    if (access.kind == Access::Kind::kGather) {
      op.sources.back() = Op::kGathered;
      dispatch = cost.interval * access.lanes;
    } else if (access.kind != Access::Kind::kRange) {
      if (access.loads) op.load_word = word;
      if (access.stores) op.store_word = word;
    }
    word += access.words();
  }
  if (op.load_word != 0 && instruction.vector_bits != 0) op.latency += cpu.vector_load_extra;
  op.dispatch = std::min(dispatch, 2 * kLongestOperation);
  return op;
}

uint64_t byte_per_bit(uint8_t bits) {
  constexpr uint64_t kOnes = 0x0101'0101'0101'0101;
  return ((((bits * kOnes) & 0x8040'2010'0804'0201) + 0x7f * kOnes) >> 7) & kOnes;
}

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

}  // namespace

Segment Segment::prefix(size_t count, const uint8_t* taken_marks) const {
  Segment result = {.pc = pc, .not_taken = not_taken, .run = run, .words = 1};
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
    if (!jumps && step.transfer == Transfer::kConditional) ++result.not_taken_count;
  }
  result.key = branch_key(result.end_pc());
  add_accesses(result);
  return result;
}

Segment start_run(uint64_t pc, std::span<const Instruction> code, const Parameters& parameters,
                  Parts parts, Space& space) {
  size_t all_words = 1;
  for (const Instruction& instruction : code) {
    for (const Access& access : instruction.accesses) all_words += access.words();
  }
  auto* sites = space.take<ConditionalSite>(
      std::ranges::count(code, Transfer::kConditional, &Instruction::transfer));
  Run* run = space.take<Run>(1);
  auto* accesses = parts.data ? space.take<AccessSite>(all_words) : nullptr;
  auto* steps = space.take<Step>(code.size());
  auto* ops = parts.core ? space.take<Op>(code.size()) : nullptr;
  *run = {steps, accesses, ops};
  const Segment start = {.pc = pc, .not_taken = sites, .run = run, .words = 1};

  uint16_t words = 1;
  for (uint8_t at = 0; at < code.size(); ++at) {
    const Instruction& instruction = code[at];
    pc += instruction.length;
    if (instruction.transfer == Transfer::kConditional) *sites++ = {branch_key(pc), at};
    if (parts.core) ops[at] = op_of(instruction, words, parameters);
    for (const Access& access : instruction.accesses) {
      if (!parts.data) break;
      const auto key = static_cast<uint8_t>(pc + (pc >> 8) + access.stores);
      std::fill_n(accesses + words, access.words(), AccessSite{access, at, key});
      words += access.words();
    }
    steps[at] = {instruction.length, instruction.transfer, instruction.marks, words};
  }
  return start;
}

}  // namespace perfslice::model
