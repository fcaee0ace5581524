#include "model/schedule.h"

#include <algorithm>

namespace perfslice::model {
namespace {

enum ExecutionUnit : uint8_t {
  kDispatch,
  kLoadPorts,
  kStorePorts,
  kIntegerUnit,
  kMultiplier,
  kDivider,
  kBranchUnit,
  kVectorUnit,
  kShuffler,
  kFloatAdder,
  kFloatMultiplier,
  kFloatDivider,
  kUnitCount,
};

ExecutionUnit unit_of(OperationKind operation) {
  switch (operation) {
    case OperationKind::kInteger:
      return kIntegerUnit;
    case OperationKind::kBitScan:
    case OperationKind::kMultiply:
      return kMultiplier;
    case OperationKind::kDivide32:
    case OperationKind::kDivide64:
      return kDivider;
    case OperationKind::kBranch:
      return kBranchUnit;
    case OperationKind::kVector:
      return kVectorUnit;
    case OperationKind::kShuffle:
    case OperationKind::kCrossLane:
      return kShuffler;
    case OperationKind::kConvert:
    case OperationKind::kFloatAdd:
      return kFloatAdder;
    case OperationKind::kVectorMultiply:
    case OperationKind::kFloatMultiply:
    case OperationKind::kFusedMultiplyAdd:
      return kFloatMultiplier;
    case OperationKind::kDivideSingle:
    case OperationKind::kDivideDouble:
    case OperationKind::kSquareRoot:
      return kFloatDivider;
    default:
      // Microcode holds up everything behind it.
      return kDispatch;
  }
}

template <size_t kSize>
bool has(const std::array<Register, kSize>& registers, Register wanted) {
  return std::ranges::count(registers, wanted) != 0;
}

// Whether anything but a branch reads the flags before they are set again.
bool flags_feed_data(std::span<const InstructionTraits> later) {
  for (const InstructionTraits& instruction : later) {
    if (has(instruction.sources, kFlags) && instruction.transfer == Transfer::kNone) return true;
    if (has(instruction.results, kFlags)) return false;
  }
  return false;
}

class Scheduler {
 public:
  Scheduler(const Parameters& cpu, Op* ops) : cpu_(cpu), ops_(ops) {}

  ScheduleEntry add(const InstructionTraits& instruction, std::span<const InstructionTraits> later);

 private:
  struct Words {
    uint16_t load = 0;
    uint16_t store = 0;
  };

  Words take_words(const InstructionTraits& instruction);
  void occupy_units(const InstructionTraits& instruction, Words words);
  void add_load(const InstructionTraits& instruction, uint16_t word, Register result, Time more);
  void add_store(const InstructionTraits& instruction, uint16_t word, Register value);
  void add_work(const InstructionTraits& instruction, Words words, bool flags_wanted);
  void add_op(const Op& op) { ops_[op_count_++] = op; }

  const Parameters& cpu_;
  Op* ops_;
  uint16_t op_count_ = 0;
  uint16_t words_ = 1;
  std::array<Time, kUnitCount> busy_ = {};
  std::array<Register, 2> flag_sources_ = {kFlags};
};

Scheduler::Words Scheduler::take_words(const InstructionTraits& instruction) {
  Words words;
  for (const MemoryAccess& access : instruction.accesses) {
    if (access.kind == MemoryAccess::Kind::kScalar || access.kind == MemoryAccess::Kind::kVector) {
      if (access.loads) words.load = words_;
      if (access.stores) words.store = words_;
    }
    words_ += access.words();
  }
  return words;
}

void Scheduler::occupy_units(const InstructionTraits& instruction, Words words) {
  const uint32_t passes = instruction.vector_bits > cpu_.vector_bits ? 2 : 1;
  const uint32_t lanes = instruction.accesses[0].lanes;
  // A conditional branch fuses with the comparison before it.
  if (instruction.transfer != Transfer::kConditional) busy_[kDispatch] += kCycle / cpu_.width;
  busy_[unit_of(instruction.operation)] +=
      cpu_.cost(instruction.operation).interval * (lanes != 0 ? lanes : passes);

  const bool vector = instruction.vector_bits != 0;
  if (words.load != 0)
    busy_[kLoadPorts] +=
        passes * kCycle / (vector ? cpu_.vector_loads_per_cycle : cpu_.loads_per_cycle);
  if (words.store != 0)
    busy_[kStorePorts] +=
        passes * kCycle / (vector ? cpu_.vector_stores_per_cycle : cpu_.stores_per_cycle);
}

int16_t latency_of(int64_t time) {
  return static_cast<int16_t>(std::min<int64_t>(time, kLongestOperation));
}

void Scheduler::add_load(const InstructionTraits& instruction, uint16_t word, Register result,
                         Time more) {
  if (instruction.vector_bits != 0) more += cpu_.vector_load_extra;
  add_op({.sources = {instruction.address[0], instruction.address[1]},
          .result = result,
          .load_mask = 0xffff,
          .word = word,
          .latency = latency_of(cpu_.l1d.line.latency + more),
          .bytes = instruction.access_bytes});
}

// A load that reads this store adds the cache's latency, which forwarding avoids, so it is taken
// off here.
void Scheduler::add_store(const InstructionTraits& instruction, uint16_t word, Register value) {
  const bool renamed = instruction.vector_bits == 0 && instruction.address[1] == kNoRegister;
  const Time forwarding = renamed ? cpu_.fast_forwarding : cpu_.store_forwarding;
  add_op(
      {.sources = {value, renamed ? kNoRegister : instruction.address[0], instruction.address[1]},
       .store_mask = 0xffff,
       .word = word,
       .latency = static_cast<int16_t>(latency_of(forwarding) - latency_of(cpu_.l1d.line.latency)),
       .bytes = instruction.access_bytes});
}

void Scheduler::add_work(const InstructionTraits& instruction, Words words, bool flags_wanted) {
  const Time latency = cpu_.cost(instruction.operation).latency;
  std::array<Register, 3> sources = instruction.sources;
  const bool moves = instruction.operation == OperationKind::kMove;
  if (moves && words.load == 0 && words.store != 0)
    return add_store(instruction, words.store, sources[0]);

  const auto& [first, second] = instruction.results;
  const bool compares = first == kFlags && words.store == 0;
  if (compares && words.load == 0 && instruction.operation == OperationKind::kInteger &&
      !flags_wanted) {
    flag_sources_ = {sources[0], sources[1]};
    return;
  }
  if (first == kNoRegister && words.store == 0) return;

  const Register result =
      first == kNoRegister || (first == kFlags && !compares) ? kTemporary : first;
  if (words.load != 0 && sources[0] == kNoRegister) {
    add_load(instruction, words.load, result, latency);
  } else {
    if (words.load != 0) add_load(instruction, words.load, kTemporary, 0);
    if (words.load != 0 || instruction.accesses[0].lanes != 0) sources.back() = kTemporary;
    add_op({.sources = sources,
            .result = result,
            .latency = latency_of(latency),
            .vector = instruction.vector_bits != 0});
  }
  if (words.store != 0) add_store(instruction, words.store, result);

  if (has(instruction.results, kFlags)) flag_sources_ = {result};
  const Register other = first == kFlags ? kFlags : second;
  if (other != kNoRegister && other != result && (other != kFlags || flags_wanted)) {
    add_op({.sources = {result}, .result = other});
  }
}

ScheduleEntry Scheduler::add(const InstructionTraits& instruction,
                             std::span<const InstructionTraits> later) {
  const Words words = take_words(instruction);
  occupy_units(instruction, words);
  ScheduleEntry entry = {.address = instruction.address, .displacement = instruction.displacement};
  if (instruction.transfer == Transfer::kNone) {
    add_work(instruction, words, has(instruction.results, kFlags) && flags_feed_data(later));
  } else if (instruction.transfer == Transfer::kConditional) {
    entry.deciders = flag_sources_;
  } else if (words.load != 0 && instruction.transfer != Transfer::kReturn) {
    add_load(instruction, words.load, kTemporary, 0);
    entry.deciders = {kTemporary};
  } else {
    entry.deciders = {instruction.sources[0]};
  }
  entry.ops = op_count_;
  entry.dispatch = std::min<Time>(std::ranges::max(busy_), 0xffff);
  return entry;
}

void find_detour(std::span<const InstructionTraits> code, size_t branch, ScheduleEntry& entry) {
  int64_t left = entry.displacement;
  size_t target = branch + 1;
  while (left > 0 && target < code.size() && code[target].transfer <= Transfer::kConditional)
    left -= code[target++].length;
  if (entry.displacement < 0) {
    while (left < 0 && target != 0) left += code[--target].length;
  }
  if (left != 0) return;
  entry.detour_begin = std::min(target, branch + 1);
  entry.detour_end = std::max(target, branch + 1);
}

}  // namespace

size_t schedule_code(std::span<const InstructionTraits> code, const Parameters& cpu,
                     ScheduleEntry* entries, Op* ops) {
  Scheduler scheduler(cpu, ops);
  for (size_t at = 0; at < code.size(); ++at) {
    entries[at] = scheduler.add(code[at], code.subspan(at + 1));
    find_detour(code, at, entries[at]);
  }
  return entries[code.size() - 1].ops;
}

}  // namespace perfslice::model
