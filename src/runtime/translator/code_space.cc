#include "runtime/translator/code_space.h"

#include <algorithm>

namespace perfslice::runtime {

// In context_switch.S.
extern "C" void perfslice_leave();
extern "C" void perfslice_leave_rcx_saved();

namespace {

const uint8_t* emit_far_jump(Emitter& out, void (*routine)()) {
  out.skip_to_multiple(16);
  const uint8_t* start = out.here();
  out.bytes(0xff, 0x25, 2, 0, 0, 0, 0x0f, 0x0b);  // jmp [rip + 2]; ud2
  out.data(routine);
  return start;
}

}  // namespace

void CodeSpace::emit_exit(Emitter& out, const uint8_t* routine, const ExitRecord& exit) const {
  constexpr size_t kStubSize = 17;
  const uint64_t record = align_up(address_of(out.here()) + kStubSize, alignof(ExitRecord));
  out.store32(kExitSlot, offset_of(pointer_to(record)));
  field_log.note(out.here() - sizeof(uint32_t), Field::kNearOffset);
  out.jump_to(routine);
  out.skip_to_multiple(alignof(ExitRecord));
  field_log.note(out.here() + offsetof(ExitRecord, pc), Field::kAddress);
  if (exit.kind == ExitRecord::Kind::kCheck) {
    field_log.note(out.here() + offsetof(ExitRecord, cache_offset), Field::kHotOffset);
    field_log.note(out.here() + offsetof(ExitRecord, fragment), Field::kFragmentNumber);
  }
  out.data(exit);
}

void CodeSpace::lay_out(Range code, uint64_t tables_address, bool has_rorx) {
  base = pointer_to(code.begin);
  tables = pointer_to<uint8_t*>(tables_address);
  Emitter out(base);

  return_miss = out.here();
  out.store(Memory{kRsp, -8}, kR10);
  out.low16(kRcx, kR10);
  out.jump_through(table(EntryKind::kIndirectJump));

  out.skip_to_multiple(64);
  just_return = out.here();
  out.bytes(0xc3);

  leave = emit_far_jump(out, perfslice_leave);
  leave_rcx_saved = emit_far_jump(out, perfslice_leave_rcx_saved);
  leave_paired_call = out.here();
  out.swap_return_address(has_rorx);
  out.jump_to(leave_rcx_saved);
  const auto emit_miss = [&](EntryKind entry, bool pairs) {
    uint8_t* start = out.here();
    out.store(kRipSlot, kR10);
    if (pairs) {
      out.load(kR10, kReturnAddressSlot);
      out.swap_return_address(has_rorx);
    }
    emit_exit(out, leave_rcx_saved, {.kind = ExitRecord::Kind::kIndirect, .entry = entry});
    return start;
  };
  jump_miss = emit_miss(EntryKind::kIndirectJump, false);
  call_miss = emit_miss(EntryKind::kIndirectCall, false);
  paired_call_miss = emit_miss(EntryKind::kIndirectCall, true);

  const uint64_t eighth = page_of(code.size() / 8);
  hot = Arena({code.begin + kPageSize, code.begin + 3 * eighth});
  cold = Arena({hot.range().end, code.end - 2 * eighth});
  hottest = Arena({cold.range().end, code.end});
  clear();
}

void CodeSpace::pair_calls() {
  paired = true;
  std::fill_n(table(EntryKind::kIndirectCall), kTableSlots, paired_call_miss);
}

void CodeSpace::clear() {
  hottest.reset();
  hot.reset();
  cold.reset();
  for (const EntryKind entry : {EntryKind::kIndirectJump, EntryKind::kIndirectCall}) {
    std::fill_n(table(entry), kTableSlots, table_miss(entry));
  }
}

}  // namespace perfslice::runtime
