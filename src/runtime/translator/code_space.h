#pragma once

#include <cstdint>
#include <span>

#include "runtime/support/arena.h"
#include "runtime/translator/emitter.h"
#include "runtime/translator/fragment.h"

namespace perfslice::runtime {

// The memory that holds translated code, with the routines and tables that all fragments share.
// Fragments lie in `hot`, clusters in `hottest`, and exit stubs in `cold`, so that each is dense.
struct CodeSpace {
  // A lookup table has a slot for each value of a target's low 16 bits.
  static constexpr size_t kTableSlots = 65536;
  static constexpr size_t kTableBytes = 2 * kTableSlots * sizeof(void*);

  // `tables` must lie in the low 2 GiB.
  void lay_out(Range code, uint64_t tables, bool has_rorx);
  // Forgets all fragments.
  void clear();
  // Switches to paired calls (transfers.h). There must be no fragments.
  void pair_calls();

  uint32_t offset_of(const uint8_t* code) const { return static_cast<uint32_t>(code - base); }
  const ExitRecord& exit_at(uint32_t offset) const {
    return *reinterpret_cast<ExitRecord*>(base + offset);
  }

  uint8_t** table(EntryKind entry) const {
    return entry == EntryKind::kIndirectCall ? tables + kTableSlots : tables;
  }
  uint8_t* table_miss(EntryKind entry) const {
    return entry == EntryKind::kIndirectCall ? (paired ? paired_call_miss : call_miss) : jump_miss;
  }

  // Emits an exit stub, which jumps to `routine`, followed by its ExitRecord.
  void emit_exit(Emitter& out, const uint8_t* routine, const ExitRecord& exit) const;

  uint8_t* base = nullptr;
  Arena hottest;
  Arena hot;
  Arena cold;
  uint8_t** tables = nullptr;

  // Looks up a return as an indirect jump. An unused entry of a return table leads here.
  const uint8_t* return_miss = nullptr;
  const uint8_t* just_return = nullptr;  // A `ret`.
  uint8_t* jump_miss = nullptr;
  uint8_t* call_miss = nullptr;
  uint8_t* paired_call_miss = nullptr;
  bool paired = false;
  // The routines that exit to the runtime. The program's r10 must be in the Context.
  const uint8_t* leave = nullptr;
  const uint8_t* leave_rcx_saved = nullptr;
  const uint8_t* leave_paired_call = nullptr;  // It first does what the callee's prologue would.
};

}  // namespace perfslice::runtime
