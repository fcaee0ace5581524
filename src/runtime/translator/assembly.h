#pragma once

#include <cstdint>
#include <utility>

#include "runtime/translator/code_space.h"
#include "runtime/translator/emitter.h"
#include "runtime/translator/fragment.h"
#include "wire/session.h"

namespace perfslice::runtime {

// A register that emitted code borrows from the program. The program's value is saved and reloaded
// only when it must be, so consecutive calls pay once, and code that never uses the register pays
// nothing.
class Borrowed {
 public:
  Borrowed(Emitter& out, Gpr gpr) : out_(out), gpr_(gpr) {}

  Gpr gpr() const { return gpr_; }
  bool saved() const { return saved_; }          // The Context has the program's value.
  bool clobbered() const { return clobbered_; }  // The register no longer has it.

  void save() {
    if (!std::exchange(saved_, true)) out_.store(home_of(gpr_), gpr_);
  }
  void borrow() {
    save();
    clobbered_ = true;
  }
  void reload() {
    if (std::exchange(clobbered_, false)) out_.load(gpr_, home_of(gpr_));
  }

  // These only change the bookkeeping, and emit nothing.
  void assume_live() { saved_ = clobbered_ = false; }
  void assume_borrowed() { saved_ = clobbered_ = true; }

 private:
  Emitter& out_;
  Gpr gpr_;
  bool saved_ = false;
  bool clobbered_ = false;
};

// A fragment being emitted, and where the counter and the program's registers are at this point.
class Assembly {
 public:
  Assembly(const CodeSpace& code_space, uint32_t optimisations, bool watch_stack)
      : space(code_space),
        hot(code_space.hot.next()),
        cold(code_space.cold.next()),
        watches_stack(watch_stack),
        optimisations_(optimisations) {}
  Assembly(const Assembly&) = delete;
  Assembly& operator=(const Assembly&) = delete;

  bool may(wire::Optimisation optimisation) const { return (optimisations_ & optimisation) != 0; }

  // Afterwards the Context has both the counter and the program's r11.
  void free_r11() {
    if (r11_ == R11::kCounter) hot.store(kCounterSlot, kR11);
    if (r11_changed_) hot.store(home_of(kR11), kR11);
    r11_ = R11::kFree;
    r11_changed_ = false;
  }
  void load_program_r11() {
    if (r11_ == R11::kProgram) return;
    free_r11();
    hot.load(kR11, home_of(kR11));
    r11_ = R11::kProgram;
  }
  void r11_was_written() {
    r11_ = R11::kProgram;
    r11_changed_ = true;
  }
  void load_counter() {
    if (r11_ == R11::kCounter) return;
    free_r11();
    hot.load(kR11, kCounterSlot);
    r11_ = R11::kCounter;
  }
  R11 r11() const { return r11_; }

  // Moves the registers to where the code that comes next expects them.
  void prepare(RegisterState state) {
    state.rcx_borrowed ? rcx.save() : rcx.reload();
    state.program_r11 ? load_program_r11() : load_counter();
    state.r10_borrowed ? r10.save() : r10.reload();
  }
  void prepare(EntryKind entry) { prepare(state_at(entry, space.paired)); }
  // Whether prepare() would emit nothing.
  bool satisfies(RegisterState state) const {
    return (state.rcx_borrowed ? rcx.saved() : !rcx.clobbered()) &&
           (state.r10_borrowed ? r10.saved() : !r10.clobbered()) &&
           r11_ == (state.program_r11 ? R11::kProgram : R11::kCounter);
  }
  // r11 must not be free.
  RegisterState state() const { return {rcx.clobbered(), r10.saved(), r11_ == R11::kProgram}; }
  // Emits nothing: notes where the registers are.
  void assume(RegisterState state) {
    r11_changed_ = state.program_r11;
    r11_ = state.program_r11 ? R11::kProgram : R11::kCounter;
    state.rcx_borrowed ? rcx.assume_borrowed() : rcx.assume_live();
    state.r10_borrowed ? r10.assume_borrowed() : r10.assume_live();
  }
  void assume(EntryKind entry) { assume(state_at(entry, space.paired)); }

  // Call just before the host instruction that may fault.
  void describe(RecoveryInfo& recovery) const {
    recovery.rcx_saved = rcx.saved();
    recovery.r10_saved = r10.saved();
    recovery.r11 = r11_ == R11::kProgram && !r11_changed_ ? R11::kFree : r11_;
  }

  // Emits an exit stub for this point in the code. r11 must not be free.
  void emit_exit(Emitter& out, ExitRecord exit) const {
    exit.program_r11 = r11_ == R11::kProgram;
    exit.fragment = fragment_number;
    exit.cluster_block = cluster_block;
    if (!r10.saved()) out.store(home_of(kR10), kR10);
    space.emit_exit(out, rcx.saved() ? space.leave_rcx_saved : space.leave, exit);
  }

  // A `jecxz` reaches only 128 bytes. For a far target near the fragment's end, it goes to a branch
  // island: a jump that place_island() puts where nothing falls through.
  void branch_to_island(const uint8_t* target) {
    island_branch_ = hot.short_branch_forward(kJumpIfRcxZero);
    island_target_ = target;
  }
  void place_island() {
    if (island_branch_ == nullptr) return;
    hot.land(std::exchange(island_branch_, nullptr));
    hot.jump_to(island_target_);
  }

  const CodeSpace& space;
  Emitter hot;
  Emitter cold;
  Borrowed rcx{hot, kRcx};  // For tests that leave the flags alone, and for table indices.
  Borrowed r10{hot, kR10};  // For the program's addresses.
  const bool watches_stack;
  const uint8_t* jump_to_return_miss = nullptr;  // The latest, which a landing's guard may reach.
  // For ExitRecords.
  uint32_t fragment_number = 0;
  uint16_t cluster_block = 0;

 private:
  uint32_t optimisations_;
  R11 r11_ = R11::kCounter;
  bool r11_changed_ = false;
  uint8_t* island_branch_ = nullptr;
  const uint8_t* island_target_ = nullptr;
};

}  // namespace perfslice::runtime
