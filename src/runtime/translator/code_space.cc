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
  out.jump_to(routine);
  out.skip_to_multiple(alignof(ExitRecord));
  out.data(exit);
}

void CodeSpace::lay_out(Range code, uint64_t tables_address) {
  base = pointer_to(code.begin);
  tables = pointer_to<uint8_t*>(tables_address);
  Emitter out(base);

  return_miss = out.here();
  out.store(Memory{kRsp, -8}, kR10);
  out.low16(kRcx, kR10);
  out.jump_through(table(EntryKind::kIndirectJump));

  leave = emit_far_jump(out, perfslice_leave);
  leave_rcx_saved = emit_far_jump(out, perfslice_leave_rcx_saved);
  const auto emit_miss = [&](EntryKind entry) {
    out.store(kRipSlot, kR10);
    emit_exit(out, leave_rcx_saved, {.kind = ExitRecord::Kind::kIndirect, .entry = entry});
  };
  jump_miss = out.here();
  emit_miss(EntryKind::kIndirectJump);
  paired_call_miss = out.here();
  out.load(kRcx, kReturnAddressSlot);
  out.store(Memory{kRsp}, kRcx);
  call_miss = out.here();
  emit_miss(EntryKind::kIndirectCall);

  const uint64_t middle = page_of(code.begin + code.size() / 2);
  hot = Arena({code.begin + kPageSize, middle});
  cold = Arena({middle, code.end});
  clear();
}

void CodeSpace::pair_calls() {
  paired = true;
  std::fill_n(table(EntryKind::kIndirectCall), kTableSlots, paired_call_miss);
}

void CodeSpace::clear() {
  hot.reset();
  cold.reset();
  for (const EntryKind entry : {EntryKind::kIndirectJump, EntryKind::kIndirectCall}) {
    std::fill_n(table(entry), kTableSlots, table_miss(entry));
  }
}

}  // namespace perfslice::runtime
