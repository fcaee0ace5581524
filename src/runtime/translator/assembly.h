#pragma once

#include <cstdint>

#include "runtime/translator/code_space.h"
#include "runtime/translator/emitter.h"
#include "runtime/translator/fragment.h"
#include "wire/session.h"

namespace perfslice::runtime {

// A fragment being emitted, and where the program's rcx and r11 and the counter are at this point
// of it. They are moved only when needed, so a run of calls, or of uses of r11, pays once.
class Assembly {
 public:
  Assembly(const CodeSpace& code_space, uint32_t optimisations)
      : space(code_space),
        hot(code_space.hot.next()),
        cold(code_space.cold.next()),
        optimisations_(optimisations) {}

  bool may(wire::Optimisation optimisation) const { return (optimisations_ & optimisation) != 0; }

  // Puts the program's rcx in the Context; the register keeps it for now.
  void save_rcx() {
    if (!rcx_saved_) hot.store(home_of(kRcx), kRcx);
    rcx_saved_ = true;
  }
  void borrow_rcx() {
    save_rcx();
    rcx_clobbered_ = true;
  }
  void reload_rcx() {
    if (rcx_clobbered_) hot.load(kRcx, home_of(kRcx));
    rcx_clobbered_ = false;
  }
  // The register is the program's from here on.
  void rcx_is_live() { rcx_saved_ = rcx_clobbered_ = false; }
  bool rcx_saved() const { return rcx_saved_; }

  // Afterwards r11 may be clobbered.
  void borrow_r11() {
    if (r11_ == R11::kCounter) hot.store(kCounterSlot, kR11);
    if (r11_changed_) hot.store(home_of(kR11), kR11);
    r11_ = R11::kFree;
    r11_changed_ = false;
  }
  void load_program_r11() {
    if (r11_ == R11::kProgram) return;
    borrow_r11();
    hot.load(kR11, home_of(kR11));
    r11_ = R11::kProgram;
  }
  void r11_was_written() {
    r11_ = R11::kProgram;
    r11_changed_ = true;
  }
  void load_counter() {
    if (r11_ == R11::kCounter) return;
    borrow_r11();
    hot.load(kR11, kCounterSlot);
    r11_ = R11::kCounter;
  }
  R11 r11() const { return r11_; }

  // Brings about the state in which fragments are entered.
  void settle() {
    reload_rcx();
    rcx_is_live();
    load_counter();
  }
  // For code that is reached only by a branch made in that state.
  void start_settled() {
    rcx_is_live();
    r11_ = R11::kCounter;
    r11_changed_ = false;
  }
  // The state after a lookup or a return.
  void both_were_borrowed() {
    rcx_saved_ = rcx_clobbered_ = true;
    r11_ = R11::kFree;
    r11_changed_ = false;
  }

  // Call just before the host instruction that may fault.
  void describe(Step& step) const {
    step.rcx_saved = rcx_saved_;
    step.r11 = r11_ == R11::kProgram && !r11_changed_ ? R11::kFree : r11_;
  }

  const CodeSpace& space;
  Emitter hot;
  Emitter cold;

 private:
  uint32_t optimisations_;
  R11 r11_ = R11::kCounter;
  bool r11_changed_ = false;
  bool rcx_saved_ = false;
  bool rcx_clobbered_ = false;
};

}  // namespace perfslice::runtime
