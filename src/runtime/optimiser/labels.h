#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "runtime/optimiser/graph.h"
#include "runtime/translator/emitter.h"

namespace perfslice::runtime {

// The branches within a cluster. Its code is emitted twice: the first *pass* shows which of them
// are short enough for an 8-bit displacement, and the second, which can only be shorter, uses that.
class Labels {
 public:
  using Label = uint16_t;
  static constexpr size_t kMost = 3 * kMostNodes;

  constexpr Labels() = default;

  void begin_pass(bool shortens) {
    shortens_ = shortens;
    uses_.clear();
  }
  bool in_last_pass() const { return shortens_; }
  void place(Label label, const Emitter& out) { places_[label] = out.here(); }
  uint8_t* place_of(Label label) const { return places_[label]; }

  void jump(Emitter& out, Label label) {
    is_short() ? out.bytes(kShortJump) : out.bytes(0xe9);
    refer(out, label);
  }
  void branch(Emitter& out, uint8_t condition, Label label) {
    is_short() ? out.bytes(0x70 + condition) : out.bytes(0x0f, 0x80 + condition);
    refer(out, label);
  }
  // For `loop` and its like, which have only the short form.
  void count_branch(Emitter& out, uint8_t opcode, bool address32, Label label) {
    const uint8_t* hidden = nullptr;
    if (!is_short()) {
      hidden = out.hidden_jump_to(out.here());
      uses_.push_back({out.here(), label, false});
    }
    if (address32) out.bytes(kAddress32);
    if (hidden != nullptr) return out.short_branch(opcode, hidden);
    out.bytes(opcode);
    refer(out, label);
  }

  // Fills in the displacements. Returns false if one does not fit after all.
  bool end_pass() {
    // What a branch may grow by, when it loses the prefix or hidden jump that it was measured from.
    constexpr ptrdiff_t kMargin = 4;
    for (size_t index = 0; index < uses_.size(); ++index) {
      const Use& use = uses_[index];
      const ptrdiff_t distance = places_[use.label] - use.end;
      fits_[index] = fits_int8(distance + (distance < 0 ? -kMargin : kMargin));
      if (!use.is_short) {
        Displacement(use.end - sizeof(int32_t)).aim_at(places_[use.label]);
      } else if (fits_int8(distance)) {
        use.end[-1] = static_cast<uint8_t>(distance);
      } else {
        return false;
      }
    }
    return true;
  }

 private:
  struct Use {
    uint8_t* end;
    Label label;
    bool is_short;
  };

  bool is_short() const { return shortens_ && fits_[uses_.size()]; }
  void refer(Emitter& out, Label label) {
    const bool narrow = is_short();
    out.skip(narrow ? 1 : sizeof(int32_t));
    uses_.push_back({out.here(), label, narrow});
  }

  bool shortens_ = false;
  std::array<uint8_t*, kMost> places_ = {};
  SmallVector<Use, 4 * kMostNodes + 1> uses_;
  std::array<bool, 4 * kMostNodes + 1> fits_ = {};
};

}  // namespace perfslice::runtime
