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

// How a fragment is entered. Code that is reached in several ways is translated once for each, so
// that none pays to convert. Unless noted, r11 is the counter and the program's r10 is in
// the Context.
enum class EntryKind : uint8_t {
  kJump,
  kJumpWithR10,  // The register is the program's.
  kJumpWithR11,  // Both registers are the program's, and the counter is in the Context.
  kCall,  // If calls are paired, r10 holds the program's return address and the stack holds ours.
  // Rcx is borrowed, and r10 holds the target, which may be another with the same low 16 bits.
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

enum class R11 : uint8_t {
  kCounter,  // The program's value is in the Context.
  kFree,     // Both values are in the Context.
  kProgram,  // The counter is in the Context.
};

// One instruction of the program, and the state in which a fault in it finds the registers.
struct RecoveryInfo {
  uint16_t host_offset;     // From the body.
  DeferredCounts deferred;  // As of the end of its stretch if that is charged, else of the start.
  uint8_t events;
  uint8_t length : 4;
  uint8_t borrowed : 4;  // A Gpr whose value is in the Context; never rax, so 0 is none.
  R11 r11 : 2;
  bool rcx_saved : 1;
  bool r10_saved : 1;
  bool starts_block : 1;
  bool counted : 1;  // The counters already hold its whole stretch.
  bool traps : 1;
  bool restartable : 1;  // It is part of an rseq critical section.
};

// A direct jump or call into a fragment.
struct Link {
  Displacement displacement;
  bool needs_target_check;  // On a check in the fragment's first block.
  Link* next;
};

// The translation of a straight run of the program's code, with one way in and several out.
struct Fragment {
  uint64_t pc;
  uint8_t* body;  // After the prologue. The runtime enters here.
  Link* incoming;
  Fragment* next_on_page;
  RecoveryInfo* recovery_table;
  uint16_t* landings;  // The offsets of the guards that returns pass.
  uint16_t host_size;
  uint16_t source_size;
  uint8_t instruction_count;
  uint8_t landing_count;
  DeferredCounts deferred;  // On entry.
  EntryKind entry;
  uint8_t prologue_size : 6;
  // Of its first instruction; a single step must know.
  bool pushes_flags : 1;
  bool pops_flags : 1;
  bool checks_first : 1;

  uint8_t* start() const { return body - prologue_size; }
  Range source() const { return {pc, pc + source_size}; }
};

// Why translated code came back to the runtime. It lies in the code cache, after the stub that
// names it, so that the frequent ones cost few cache misses.
struct [[gnu::packed, gnu::aligned(4)]] ExitRecord {
  enum class Kind : uint8_t {
    kCheck,        // A budget is spent. The stretch's events follow the ExitRecord.
    kUnlinked,     // A direct branch to `pc`.
    kProbe,        // The same, and it arrives at a probed function.
    kIndirect,     // An indirect one, to Context::rip, that the tables do not know.
    kInstruction,  // The runtime must execute the instruction at `pc`.
    kStale,        // The code at `pc` has changed since it was translated.
  };

  uint64_t pc;
  uint32_t cache_offset;  // In the cache: where a check resumes, or the displacement to be linked.
  Kind kind;
  union {
    EntryKind entry;
    ControlFlow flow;
    bool watchable;  // The check is in code that is verified but could be watched.
  };
  uint8_t size;  // Of the stretch, or of the instruction.
  union {
    uint8_t executed;         // Of the stretch.
    bool needs_target_check;  // As a Link does.
  };
  DeferredCounts deferred;
  bool program_r11;  // Otherwise the register holds the counter.

  const uint8_t* events() const { return reinterpret_cast<const uint8_t*>(this + 1); }
};

// The program's state at a fault in translated code.
struct FaultSite {
  uint64_t pc;
  RecoveryInfo recovery;
  std::array<uint8_t, kMaxFragmentInstructions> events;
  uint32_t size;
  uint32_t executed;

  CountedBlock block() const { return {events.data(), size, executed}; }
};

FaultSite locate_fault(const Fragment& fragment, const uint8_t* host_pc);

}  // namespace perfslice::runtime
