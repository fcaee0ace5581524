#include "runtime/translator/tracing.h"

#include <algorithm>
#include <bit>

#include "runtime/translator/site_map.h"
#include "runtime/translator/trace_layout.h"

namespace perfslice::runtime {
namespace {

using model::MemoryAccess;

static_assert(kMaxFragmentInstructions <= model::kMostPassageInstructions);

static_assert(wire::PathAccess::kIndexWords == MemoryAccess::kIndexWords &&
              wire::PathAccess::kMaskWords == MemoryAccess::kMaskWords);

wire::PathAccess path_access(MemoryAccess access, const MemoryOperand& operand) {
  using enum wire::PathAccess::Form;
  return {.form = access.kind == MemoryAccess::Kind::kGather  ? kLanes
                  : access.kind == MemoryAccess::Kind::kRange ? kString
                                                              : kScalar,
          .loads = access.loads,
          .stores = access.stores,
          .wide_indices = access.wide_indices,
          .scale_bits = access.scale_bits,
          .lanes = access.lanes,
          .mask_stride = access.mask_stride,
          .bytes = operand.bytes};
}

wire::PathInstruction path_instruction(const DecodedInstruction& instruction) {
  const InstructionForm& form = instruction.form;
  const bool indirect = form.flow >= ControlFlow::kIndirectJump;
  const bool direct = form.flow != ControlFlow::kNext && !indirect;
  return {.length = form.length,
          .events = form.events,
          .indirect = indirect,
          .displacement = direct ? static_cast<int32_t>(instruction.immediate()) : 0};
}

// Keeps only the accesses that `trace` shows, each in as few words as will do.
void keep_traced_accesses(model::InstructionTraits& examined, const MemoryOperands& operands) {
  for (size_t at = 0; at < operands.size(); ++at) {
    MemoryAccess& access = examined.accesses[at];
    if (!access.loads && !access.stores) {
      access = {};
    } else if (access.kind == MemoryAccess::Kind::kVector ||
               (access.kind == MemoryAccess::Kind::kRange && !operands[at].repeats)) {
      access.kind = MemoryAccess::Kind::kScalar;
    }
  }
}

// An empty passage at the start of `code`, with the tables for all of it. `examined` and
// `operands` are read only if the request is for accesses.
PassageRecord start_passage(const wire::PathRequest& request,
                            std::span<const DecodedInstruction> code,
                            const model::InstructionTraits* examined,
                            const MemoryOperands* operands, Arena& records) {
  const std::span table = records.take<wire::PathInstruction>(code.size());
  for (size_t at = 0; at < code.size(); ++at) table[at] = path_instruction(code[at]);
  PassageRecord start = {.pc = code.front().pc, .first = table.data()};
  if (request.use != wire::PathUse::kTrace && request.use != wire::PathUse::kProfile) return start;

  start.accesses = records.take<wire::PathAccess>(0).data();
  for (size_t at = 0; request.accesses && at < code.size(); ++at) {
    for (size_t operand = 0; operand < operands[at].size(); ++operand) {
      const MemoryAccess access = examined[at].accesses[operand];
      if (access.kind == MemoryAccess::Kind::kAbsent) continue;
      records.take<wire::PathAccess>() = path_access(access, operands[at][operand]);
      ++table[at].accesses;
    }
  }
  const std::span bytes = records.take<uint8_t>(code.back().next_pc() - start.pc);
  __builtin_memcpy(bytes.data(), code.front().bytes, bytes.size());
  start.code = bytes.data();
  return start;
}

const wire::Site* record_site(const DecodedInstruction& branch, Arena& records) {
  const std::optional site = site_map.site_of(branch.next_pc(), branch.bytes, branch.form);
  return site ? &(records.take<wire::Site>() = *site) : nullptr;
}

}  // namespace

void TraceEmitter::configure(const wire::Config& config) {
  cpu_ = parameters_of(config);
  parts_ = model::SimulatedParts(config.modelled_counters());
  modelled_ = config.modelled_counters() != 0;
  path_ = config.path;
  stack_pointer_distance_ = stack_pointer_distance(config);
  data_ = parts_.data || path_.accesses;
}

void TraceEmitter::examine(std::span<const DecodedInstruction> instructions, Arena& records) {
  instructions_ = instructions;
  records_ = &records;
  straight_end_ = 0;
  for (const DecodedInstruction& instruction : instructions) {
    if (instruction.form.needs_gs || instruction.form.writes_gs) passage_table.note_use_of_gs();
  }
  if (!modelled_ && !data_) return;
  const LibraryCall library;
  for (size_t at = 0; at < instructions.size(); ++at) {
    examined_[at] = runtime::examine(instructions[at], operands_[at], library);
    if (!data_) examined_[at].accesses = {};
    if (!modelled_) keep_traced_accesses(examined_[at], operands_[at]);
  }
}

// Straight code ends at a call, since the callee's passages come next in the trace, or when it has
// as many conditional branches as the models allow.
void TraceEmitter::start_straight_code(size_t first) {
  size_t end = first;
  for (size_t conditionals = 0;
       end < instructions_.size() && conditionals < model::kMostPassageConditionals;) {
    const InstructionForm& form = instructions_[end++].form;
    conditionals += modelled_ && form.conditional();
    if (form.calls()) break;
  }
  if (modelled_) {
    model::Space space(address_of(records_->next()));
    modelled_start_ =
        model::analyse_straight_code(instructions_[first].pc, {&examined_[first], end - first},
                                     cpu_, parts_, space, passage_table.next_id());
    records_->take_up_to(pointer_to(space.next()));
  }
  if (path_.needs_passages()) {
    passage_ = start_passage(path_, instructions_.subspan(first, end - first), &examined_[first],
                             &operands_[first], *records_);
  }
  size_t words = words_before_[0] = 1;
  for (size_t at = first; at < end; ++at) {
    if (data_) words += examined_[at].accesses[0].words() + examined_[at].accesses[1].words();
    words_before_[at - first + 1] = words;
  }
  straight_begin_ = first;
  straight_end_ = end;
  bytes_taken_ = 0;
}

void TraceEmitter::begin_block(Assembly& code, size_t begin, size_t end) {
  if (begin == straight_end_) {
    if (begin != 0) fall_out(code);
    start_straight_code(begin);
  }
  write_label(code, end, instructions_[end - 1].form.flow != ControlFlow::kNext);
}

void TraceEmitter::fall_out(Assembly& code) {
  if (straight_end_ != 0 && instructions_[straight_end_ - 1].form.conditional())
    write_label(code, straight_end_, false);
}

void TraceEmitter::write_label(Assembly& code, size_t end, bool taken) {
  code.load_counter();
  const Memory label = {kR11, offset_of(0)};
  if (modelled_) {
    constexpr auto kTakenEvents = static_cast<uint8_t>(bit(wire::kTakenBranches));
    auto& modelled = records_->take<model::ModelledPassage>();
    modelled = modelled_start_.prefix(end - straight_begin_, taken ? &kTakenEvents : nullptr);
    code.r10.borrow();
    code.hot.load_constant(kR10, modelled.label());
    code.hot.store_in_context(label, kR10);
  } else {
    code.hot.bytes(kGsPrefix);
    code.hot.store32(label, passage_table.next_id() * PassageTable::kLabelStep);
  }
  if (path_.needs_passages()) {
    passage_.size = end - straight_begin_;
    passage_.taken = taken;
    if (path_.use == wire::PathUse::kLandmarks) {
      passage_.site = taken ? record_site(instructions_[end - 1], *records_) : nullptr;
    }
    passage_table.add(passage_);
  }
  const int32_t bytes = bytes_before(first_word(end));
  if (bytes != bytes_taken_) code.hot.load_address(kR11, Memory{kR11, bytes - bytes_taken_});
  bytes_taken_ = bytes;
}

int32_t TraceEmitter::bytes_before(size_t word) const {
  const int32_t label_bytes = modelled_ ? sizeof(uint64_t) : sizeof(uint32_t);
  return word == 0 ? 0 : label_bytes + static_cast<int32_t>(word - 1) * kTraceWordBytes;
}

int32_t TraceEmitter::offset_of(size_t word) const {
  return kTraceEndOffset + bytes_before(word) - bytes_taken_;
}

void TraceEmitter::before(Assembly& code, size_t instruction) const {
  if (path_.use == wire::PathUse::kProfile &&
      has_stack_pointer(passage_.first[instruction - straight_begin_])) {
    code.load_counter();
    code.hot.store_in_context({kR11, offset_of(0) + stack_pointer_distance_}, kRsp);
  }
  if (!data_) return;
  size_t word = first_word(instruction);
  for (size_t at = 0; at < operands_[instruction].size(); ++at) {
    const MemoryAccess access = examined_[instruction].accesses[at];
    const MemoryOperand& operand = operands_[instruction][at];
    if (access.kind == MemoryAccess::Kind::kAbsent) continue;
    store_address(code, operand, 0, word);
    add_segment_base(code, operand, word);
    if (access.kind == MemoryAccess::Kind::kGather) store_lanes(code, operand, word + 1);
    if (access.kind == MemoryAccess::Kind::kVector)
      store_address(code, operand, operand.bytes - 1, word + 1);
    if (access.kind == MemoryAccess::Kind::kRange && !operand.repeats) {
      store_address(code, operand, operand.bytes, word + 1);
    }
    word += access.words();
  }
}

void TraceEmitter::after(Assembly& code, size_t instruction) const {
  if (!data_) return;
  size_t word = first_word(instruction);
  for (size_t at = 0; at < operands_[instruction].size(); ++at) {
    const MemoryAccess access = examined_[instruction].accesses[at];
    const MemoryOperand& operand = operands_[instruction][at];
    word += access.words();
    if (access.kind == MemoryAccess::Kind::kRange && operand.repeats) {
      store_address(code, operand, 0, word - 1);
      add_segment_base(code, operand, word - 1);
    }
  }
}

void TraceEmitter::store_address(Assembly& code, const MemoryOperand& operand, int32_t plus,
                                 size_t word) const {
  Emitter& out = code.hot;
  IndexedMemory address = operand.address;
  address.displacement += plus;
  const auto uses = [&](Gpr gpr) { return address.base == gpr || address.index == gpr; };
  const Memory slot = {kR11, offset_of(word)};
  code.load_counter();
  if (uses(kRcx)) code.rcx.reload();
  if (uses(kR10)) code.r10.reload();
  if (address.base && !address.index && address.displacement == 0 && !uses(kR11) &&
      !operand.address32) {
    return out.store_in_context(slot, *address.base);
  }

  Borrowed& scratch = uses(kR10) && uses(kR11) ? code.rcx : code.r10;
  scratch.borrow();
  if (uses(kR11)) out.load(scratch.gpr(), home_of(kR11));
  if (address.base == kR11) address.base = scratch.gpr();
  if (address.index == kR11) address.index = scratch.gpr();
  if (address.base || address.index) {
    // The last byte of a vector may be just out of a displacement's reach.
    if (!fits_int32(address.displacement)) address.displacement -= plus;
    out.load_address(scratch.gpr(), address, operand.address32);
  } else {
    out.load_constant(scratch.gpr(), address.displacement);
  }
  out.store_in_context(slot, scratch.gpr());
}

// Adds the FS or GS base to a traced address. The models do without that.
void TraceEmitter::add_segment_base(Assembly& code, const MemoryOperand& operand,
                                    size_t word) const {
  if (modelled_ || operand.segment == 0) return;
  const Memory slot = {kR11, offset_of(word)};
  code.rcx.borrow();
  code.r10.borrow();
  operand.segment == kFsPrefix ? code.hot.read_fs_base(kRcx) : code.hot.load(kRcx, kGsBaseSlot);
  code.hot.bytes(kGsPrefix);
  code.hot.load(kR10, slot);
  code.hot.add_r10_to_rcx();
  code.hot.store_in_context(slot, kRcx);
}

void TraceEmitter::store_lanes(Assembly& code, const MemoryOperand& operand, size_t word) const {
  code.hot.store_vector_at_r11(offset_of(word), operand.index_vector, operand.index_bytes);
  const int32_t mask = offset_of(word + MemoryAccess::kIndexWords);
  operand.mask_bytes != 0 ? code.hot.store_vector_at_r11(mask, operand.mask, operand.mask_bytes)
                          : code.hot.store_mask_at_r11(mask, operand.mask);
}

}  // namespace perfslice::runtime
