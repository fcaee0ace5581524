#include "engine/translate/trace_assembler.h"

#include <algorithm>
#include <array>
#include <bit>

namespace perfslice {
namespace {

using AccessForm = wire::PathAccess::Form;

TracedInstruction::Kind traced_kind(const wire::PathInstruction& instruction) {
  using enum TracedInstruction::Kind;
  const auto has = [&](wire::Event event) { return (instruction.events & bit(event)) != 0; };
  if (!has(wire::kBranches)) return has(wire::kSyscalls) ? kSyscall : kPlain;
  if (has(wire::kConditionalBranches)) return kConditional;
  if (has(wire::kReturns)) return kReturn;
  if (has(wire::kCalls)) return instruction.indirect ? kIndirectCall : kCall;
  return instruction.indirect ? kIndirectJump : kJump;
}

uint8_t lanes_of(const wire::PathAccess& access) {
  return std::min<size_t>(access.lanes, TracedAccess::kMostLanes / (access.wide_indices ? 2 : 1));
}

TracedAccess traced_access(const wire::PathAccess& access) {
  using enum TracedAccess::Kind;
  using enum TracedAccess::Form;
  return {!access.stores ? kLoad
          : access.loads ? kModify
                         : kStore,
          access.form == AccessForm::kLanes    ? kLanes
          : access.form == AccessForm::kString ? kString
                                               : kScalar,
          lanes_of(access), access.bytes};
}

}  // namespace

void TraceAssembler::take(wire::Packet kind, PacketFields fields, const Context& context) {
  using enum wire::Packet;
  if (kind == kFiller) return;
  if (kind == kTakenBack) return begun_.reset();
  if (kind == kReturned) return finish_instruction(fields.take<uint64_t>(), context);
  finish_instruction(std::nullopt, context);
  if (kind == kPassage) {
    learn(fields);
  } else if (kind == kPath) {
    follow(fields, context);
  } else if (kind == kRuntimeInstruction) {
    begun_ = fields.take<wire::RuntimeInstruction>();
    // Describe the instruction now: when an execve ends, the new program's mappings are in place.
    const wire::PathInstruction instruction = begun_->instruction;
    const std::string code(begun_->code.begin(),
                           begun_->code.begin() + instruction.length % (begun_->code.size() + 1));
    const auto [known, is_new] = runtime_instructions_.try_emplace({begun_->pc, code});
    if (is_new) {
      const Described passage = {
          {.pc = begun_->pc, .mapping_known = begun_->mapping_known}, {instruction}, {}, code};
      known->second = describe(passage, 1, context).number;
    }
    passages_ = {known->second};
  } else if (kind == kRestart) {
    *this = {};
  }
}

void TraceAssembler::thread_ending(std::span<const uint64_t> /*counts*/, const Context& context) {
  finish_instruction(std::nullopt, context);
}

void TraceAssembler::finish_instruction(std::optional<uint64_t> result, const Context& context) {
  if (!begun_) return;
  values_.clear();
  if (traced_kind(begun_->instruction) == TracedInstruction::Kind::kSyscall) {
    values_.assign(begun_->call.begin(), begun_->call.end());
    values_.insert(values_.end(), {result ? uint64_t{1} : 0, result.value_or(0)});
  }
  context.sink.traced(context.thread, {begun_->instructions, begun_->items, passages_, values_});
  begun_.reset();
}

void TraceAssembler::learn(PacketFields fields) {
  Described& passage = described_.emplace_back();
  passage.header = fields.take<wire::PassageHeader>();
  fields.take_into(passage.instructions,
                   std::min<size_t>(passage.header.instructions, Passage::kMostInstructions));
  for (const wire::PathInstruction& instruction : passage.instructions) {
    for (size_t at = 0; at < instruction.accesses; ++at) {
      passage.accesses.push_back(fields.take<wire::PathAccess>());
    }
  }
  fields.take_into(passage.code);
  numbers_.emplace_back();
}

TraceAssembler::Numbered TraceAssembler::describe(const Described& passage, size_t instructions,
                                                  const Context& context) {
  Passage result = {.number = next_number_++,
                    .address = passage.header.pc,
                    .taken = passage.header.taken && instructions == passage.instructions.size(),
                    .mapping_known = passage.header.mapping_known};
  size_t bytes = 0;
  result.instructions.reserve(instructions);
  for (const wire::PathInstruction& each : std::span(passage.instructions).first(instructions)) {
    result.instructions.push_back(
        {each.length, traced_kind(each), each.accesses, each.displacement});
    bytes += each.length;
    for (size_t at = 0; at < each.accesses && result.accesses.size() < passage.accesses.size();
         ++at) {
      result.accesses.push_back(traced_access(passage.accesses[result.accesses.size()]));
    }
  }
  result.code = passage.code;
  result.code.resize(bytes);
  context.mappings.announce(context.sink);
  context.sink.passage_described(context.thread, result);
  return {result.number, static_cast<uint32_t>(result.accesses.size())};
}

void TraceAssembler::take_values(const wire::PathAccess& access, PacketFields& fields) {
  const auto address = fields.take<uint64_t>();
  if (access.form == AccessForm::kString) {
    // With the direction flag set, the pointer ends one element below the last one accessed.
    const auto after = fields.take<uint64_t>();
    values_.push_back(after >= address ? address : after + access.bytes);
    values_.push_back(after >= address ? after - address : address - after);
  } else if (access.form == AccessForm::kLanes) {
    const auto wide = fields.take<std::array<int64_t, wire::PathAccess::kIndexWords>>();
    const auto narrow = std::bit_cast<std::array<int32_t, 2 * wide.size()>>(wide);
    const auto mask = fields.take<std::array<uint64_t, wire::PathAccess::kMaskWords>>();
    const size_t first = values_.size();
    values_.push_back(0);
    for (size_t lane = 0; lane < lanes_of(access); ++lane) {
      const size_t place = (lane + 1) * access.mask_stride - 1;
      const uint64_t on = mask[place / 64 % mask.size()] >> place % 64 & 1;
      const uint64_t index = access.wide_indices ? wide[lane] : narrow[lane];
      values_[first] |= on << lane;
      values_.push_back(on * (address + (index << access.scale_bits)));
    }
  } else {
    values_.push_back(address);
  }
}

void TraceAssembler::follow(PacketFields fields, const Context& context) {
  const auto header = fields.take<wire::PathHeader>();
  passages_.clear();
  values_.clear();
  for (size_t left = header.passages; left != 0 && !fields.empty(); --left) {
    const auto number = fields.take<uint32_t>();
    if (number >= numbers_.size()) break;
    Numbered* known = &numbers_[number];
    const size_t cut = left == 1 ? header.not_executed : 0;
    if (cut != 0) known = &cut_short_[{number, cut}];
    const Described& passage = described_[number];
    if (known->number == kUndescribed) {
      if (cut >= passage.instructions.size()) break;
      *known = describe(passage, passage.instructions.size() - cut, context);
    }
    passages_.push_back(known->number);
    for (size_t at = 0; at < known->accesses; ++at) take_values(passage.accesses[at], fields);
  }
  context.sink.traced(context.thread,
                      {header.instructions, header.items, passages_, values_, header.next_pc});
}

}  // namespace perfslice
