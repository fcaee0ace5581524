#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/support/address.h"
#include "runtime/translator/counting_plan.h"
#include "runtime/translator/decoder.h"
#include "runtime/translator/emitter.h"

namespace perfslice::runtime {

inline constexpr size_t kMaxFragmentInstructions = 128;
inline constexpr size_t kMaxFragmentSource = 512;

// How a fragment is entered, which says where the registers are. Code that is reached in several
// ways is translated once for each, so that no branch pays to convert. Unless noted, r11 is the
// counter and the program's r10 is in the Context.
enum class EntryKind : uint8_t {
  kJump,
  kJumpWithR10,  // r10 is the program's.
  kJumpWithR11,  // r10 and r11 are the program's, and the counter is in the Context.
  // If calls are paired, rcx is borrowed, r10 holds the program's return address, and the stack
  // ours.
  kCall,
  // rcx is borrowed. r10 holds the target, which may be another address with the same low 16 bits.
  kIndirectJump,
  kIndirectCall,  // The same; if calls are paired, with the return address in the Context.
  kSingleStep,    // From the runtime, for one instruction.
};
inline constexpr int kEntryBits = 3;

constexpr bool is_indirect(EntryKind entry) {
  return entry == EntryKind::kIndirectJump || entry == EntryKind::kIndirectCall;
}

constexpr bool is_call(EntryKind entry) {
  return entry == EntryKind::kCall || entry == EntryKind::kIndirectCall;
}

constexpr bool keeps_r10(EntryKind entry) {
  return entry == EntryKind::kJumpWithR10 || entry == EntryKind::kJumpWithR11;
}

inline constexpr size_t kJumpSize = 5;
// The bytes of the jumps that lie before a fragment's start; see transfers.h.
constexpr size_t jumps_before(EntryKind entry, bool paired) {
  return kJumpSize * ((is_indirect(entry) ? 1 : 0) + (paired ? 1 : 0));
}

// Where the registers that translated code borrows are, at an entry or a join.
struct RegisterState {
  bool rcx_borrowed = false;  // The program's value is in the Context.
  bool r10_borrowed = true;
  bool program_r11 = false;  // r11 is the program's, and the counter is in the Context.

  bool operator==(const RegisterState&) const = default;
};

constexpr RegisterState state_at(EntryKind entry, bool paired) {
  return {is_indirect(entry) || (entry == EntryKind::kCall && paired), !keeps_r10(entry),
          entry == EntryKind::kJumpWithR11};
}

// What r11 holds at a point of translated code.
enum class R11 : uint8_t {
  kCounter,  // The program's value is in the Context.
  kFree,     // Both values are in the Context.
  kProgram,  // The counter is in the Context.
};

// What is needed to recover the program's registers and counts if one of its instructions faults.
struct RecoveryInfo {
  uint16_t host_offset;     // From Fragment::body.
  DeferredCounts deferred;  // At the end of its block if `counted`, else at the start.
  uint8_t events;
  uint8_t length : 4;
  uint8_t borrowed : 4;  // A Gpr whose value is in the Context; never rax, so 0 is none.
  R11 r11 : 2;
  bool rcx_saved : 1;
  bool r10_saved : 1;
  bool starts_block : 1;
  bool counted : 1;  // The counters already include its whole block.
  bool traps : 1;
  bool restartable : 1;  // It is part of an rseq critical section.
  bool speculative : 1;  // The access is our own, so the program may not fault yet.
};

// A direct jump or call that has been linked to a fragment. It is kept so that it can be unlinked.
struct Link {
  Displacement displacement;
  bool needs_target_check;  // The branch has no check of its own, so the fragment must check first.
  Link* next;
};

// How far a fragment has got on the way to the second tier.
enum class Stage : uint8_t {
  kFinal,  // It is in a cluster, or never will be.
  kUnprofiled,
  kProfiled,
};

struct Cluster;

// The translation of some straight code, with one entry and several exits. An entry to a Cluster is
// a Fragment too, without instructions of its own.
struct Fragment {
  uint64_t pc;
  uint8_t* body;  // After the prologue. The runtime enters here.
  Link* incoming;
  Fragment* next_on_page;
  RecoveryInfo* recovery_table;
  uint16_t* landings;  // The offset of the guard in each landing (transfers.h).
  uint32_t* counters;  // See Profile. May be null.
  Cluster* cluster;
  uint16_t host_size;
  uint16_t source_size;
  uint16_t landing_count;
  uint8_t instruction_count;
  uint8_t samples;          // Budgets that have run out here, up to a few.
  DeferredCounts deferred;  // What is deferred on entry.
  EntryKind entry;
  uint8_t prologue_size;
  // Its first instruction is pushf, or popf. Single-stepping must know.
  bool pushes_flags : 1;
  bool pops_flags : 1;
  bool checks_first : 1;  // Its first block checks the budget.
  // Another fragment has taken its place. Its landings still work, so it must still be dropped.
  bool superseded : 1;
  Stage stage : 2;

  uint8_t* start() const { return body - prologue_size; }
  Range source() const { return {pc, pc + source_size}; }
};

// Why translated code exited to the runtime. It lies in the code cache, right after its exit stub,
// so that frequent exits cost few cache misses.
struct [[gnu::packed, gnu::aligned(4)]] ExitRecord {
  enum class Kind : uint8_t {
    kCheck,        // A budget is spent. The block's events follow the ExitRecord.
    kUnlinked,     // A direct branch to `pc`.
    kProbe,        // The same, to a probed function.
    kIndirect,     // An indirect branch, to Context::rip, that missed in its lookup table.
    kInstruction,  // The runtime must execute the instruction at `pc`.
    kStale,        // The code at `pc` has changed since it was translated.
  };

  uint64_t pc;
  uint32_t cache_offset;  // Where a check resumes, or the displacement to be linked.
  int32_t deferred;       // To be added to the counter.
  uint32_t fragment;      // For a check, as CodeCache::fragment_at() takes it.
  bool program_r11;       // r11 holds the program's value, not the counter.
  Kind kind;
  union {
    EntryKind entry;
    ControlFlow flow;
    bool watchable;  // The check is in code that is verified but could be watched.
  };
  uint8_t size;  // The instructions of the block, or the bytes of the instruction.
  union {
    uint8_t executed;         // As in CountedBlock.
    bool needs_target_check;  // See Link.
  };
  uint16_t cluster_block;  // For a check in a cluster: the last block that it has counted.

  const uint8_t* events() const { return reinterpret_cast<const uint8_t*>(this + 1); }
};

// The program's state at a fault in translated code.
struct FaultSite {
  uint64_t pc;
  RecoveryInfo recovery;
  int32_t deferred;  // To be added to the counter.
  std::array<uint8_t, 255> events;
  uint32_t size;
  uint32_t executed;
  uint32_t earlier;

  CountedBlock block() const { return {events.data(), size, executed, earlier}; }
};

FaultSite locate_fault(const Fragment& fragment, const uint8_t* host_pc, const CountingPlan& plan);

}  // namespace perfslice::runtime
