#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "core/profile_builder.h"

namespace perfslice {

// A stack that is cheap to push to. If it is empty, back() is a default element.
template <typename Element>
class Pile {
 public:
  explicit Pile(uint32_t size) : elements_(size + 1), size_(size), room_(size) {}

  uint32_t size() const { return size_; }
  Element& operator[](size_t at) { return elements_[at + 1]; }
  const Element& operator[](size_t at) const { return elements_[at + 1]; }
  Element& back() { return elements_[size_]; }
  auto begin() { return elements_.begin() + 1; }
  auto end() { return begin() + size_; }

  // The new element holds anything.
  [[gnu::always_inline]] Element& push() {
    if (size_ == room_) [[unlikely]]
      grow();
    return elements_[++size_];
  }
  void cut_to(size_t size) { size_ = size; }

 private:
  [[gnu::noinline]] void grow() { elements_.resize((room_ = 2 * room_ + 4) + 1); }

  std::vector<Element> elements_;
  uint32_t size_;
  uint32_t room_;
};

// Follows one thread's calls and returns, and charges its counts to contexts and calls.
//
// A frame is known by the low half of the stack pointer at its return address. A return or an
// indirect jump that does not fit the top frame is longjmp or a throw if it fits one further down.
// Otherwise the thread has moved to another stack, and this one is kept in case it comes back.
class CallStack {
 public:
  static constexpr uint32_t kNone = ~0U;

  // A context, by its slot in the thread's tally; or in a copy() by its number. The root's is 0 in
  // both.
  struct alignas(8) Place {
    uint32_t slot = 0;
    uint32_t function = kNone;
  };
  // These two remember their latest look-up, which was `from` that context.
  struct Inlined {
    uint32_t inlining = 0;
    uint32_t from = kNone;
    Place place;
  };
  struct Callee {
    uint32_t from = kNone;
    uint32_t site = 0;
    uint32_t call_slot = 0;
    Place place;

    bool is(uint32_t slot, uint32_t instruction, uint32_t function) const {
      return ((from ^ slot) | (site ^ instruction) | (place.function ^ function)) == 0;
    }
  };
  // The instruction by which control left some code.
  struct Leaving {
    enum class Kind : uint8_t { kDirect, kCall, kReturn, kIndirect };

    Kind kind = Kind::kDirect;
    uint32_t instruction = ProfiledCode::kStart;
    uint32_t next_address = 0;  // Its low half.
    Inlined inlined;
    Callee callee;

    bool moves_stack() const { return kind == Kind::kCall || kind == Kind::kReturn; }
    // For another thread, which has other slots.
    void forget() {
      inlined.from = kNone;
      callee = {};
    }
  };
  // The instruction that control has reached.
  struct Target {
    uint32_t function;
    uint32_t address;  // Its low half.
    bool is_entry;
    bool is_stub;
    bool is_cold;
  };

  struct Frame {
    enum class Kind : uint8_t { kCall, kInStub, kSignal };

    uint32_t stack_pointer = 0;  // 0 if the bottom frame's is not known.
    uint32_t return_address = 0;
    Place caller;
    // From where its current function was entered. A stub's target is entered from there again.
    Place base;
    uint32_t site = ProfiledCode::kStart;
    Kind kind = Kind::kCall;
  };
  // The outermost call of a function on the stack, which gets all counts until it ends.
  struct Activation {
    uint32_t function;
    uint32_t call;   // A slot, or in a copy() the call's number.
    uint32_t depth;  // The number of frames, with its own.
  };
  struct Interruption {
    size_t depth;
    Leaving exit;
    uint32_t stack_pointer;
  };
  struct Stack {
    Pile<Frame> frames{1};
    Pile<Activation> activations{0};
    std::vector<Interruption> interruptions;
    Place here;
  };

  explicit CallStack(CodeCatalogue& catalogue);

  // The thread's cumulative counts. Add to them what happens in the current function.
  uint64_t* counts() { return counts_.data(); }
  // Tells that so much of a count happened in an inlined part of the current function.
  void note_inlined(Inlined& inlined, size_t column, uint64_t amount) {
    if (inlined.from != stack_.here.slot) find_inlined(inlined);
    contexts_.at(inlined.place.slot)[column] += amount;
    settled_[column] += amount;
  }
  // Adds what happened in no known place.
  void add_lost(size_t column, uint64_t amount);
  void set_counting(bool counting) { counting_ = counting ? 1 : 0; }
  uint32_t function() const { return stack_.here.function; }

  // Needed only if the exit moves the stack, or the target is in another function. `kWidth` is the
  // number of counts, or 0 for any.
  template <size_t kWidth = 0>
  void arrive(Leaving& exit, uint32_t stack_pointer, const Target& target);

  // A signal comes after `exit`. Returns the exit by which its handler is reached, as if by a call.
  Leaving interrupt(const Leaving& exit, uint32_t stack_pointer, uint32_t interrupted_stack);
  // After rt_sigreturn: gives back those first two.
  void resume(Leaving& exit, uint32_t& stack_pointer);

  // For a forked child.
  Stack copy() const;
  void replace(Stack stack);

  // Moves the counts since the last time into `profile`.
  void end_row(RowProfile& profile);

 private:
  // Beyond this depth, a recursive call gets no frame.
  static constexpr size_t kMostFrames = 1 << 18;
  static constexpr size_t kMostRecent = 1 << 15;
  static constexpr uint32_t kWordBytes = 8;

  template <size_t kWidth>
  size_t width() const {
    return kWidth != 0 ? kWidth : width_;
  }
  template <size_t kWidth>
  uint64_t* counts_of_call(uint32_t slot) {
    constexpr size_t kCallWidth = kWidth != 0 ? 1 + kWidth : 0;
    return calls_.at<kCallWidth>(slot);
  }
  void arrive_otherwise(Leaving& exit, uint32_t stack_pointer, const Target& target);
  void jump(Leaving& exit, const Target& target, bool below_frame = false);
  void jump_with(Leaving& exit, uint32_t stack_pointer, const Target& target);
  bool leave_stack(const Leaving& exit, uint32_t stack_pointer, const Target& target);
  template <size_t kWidth = 0>
  void enter(Place base, uint32_t site, Callee& callee, const Target& target, bool counts);
  template <size_t kWidth = 0>
  void leave_stub(Leaving& exit, const Target& target, bool below_frame);
  template <size_t kWidth = 0>
  void pop_to(size_t depth);
  template <size_t kWidth = 0>
  void end_activation();
  template <size_t kWidth = 0>
  void move_to(Place place);
  void shift_activations(uint64_t sign);
  void switch_to(Stack stack);
  Place place_of(uint32_t context, uint32_t function);
  void find_inlined(Inlined& inlined);
  void find_callee(const Place& base, uint32_t site, uint32_t function, Callee& callee);
  Place base_of(Leaving& exit) {
    if (exit.inlined.inlining == 0) return stack_.here;
    if (exit.inlined.from != stack_.here.slot) find_inlined(exit.inlined);
    return exit.inlined.place;
  }

  CodeCatalogue& catalogue_;
  const size_t width_;
  Tally contexts_;
  Tally calls_;
  WordTable<Place> callees_;        // By context and function.
  WordTable<Place> inlined_;        // By context and inlining.
  WordTable<uint32_t> call_slots_;  // By instruction and callee.

  // Between a Leaving's one Callee and those tables. It grows with them.
  std::vector<Callee> recent_{64};
  int recent_shift_ = 26;

  Stack stack_;
  std::vector<uint16_t> active_;         // By function: whether it has an Activation.
  std::map<uint32_t, Stack> suspended_;  // By the stack pointer of the top frame.
  size_t suspended_frames_ = 0;
  std::vector<uint64_t> counts_;
  std::vector<uint64_t> settled_;  // The part of `counts_` that contexts have got.
  uint64_t counting_ = 1;
};

template <size_t kWidth>
[[gnu::always_inline]] inline void CallStack::move_to(Place place) {
  uint64_t* own = contexts_.at<kWidth>(stack_.here.slot);
  for (size_t column = 0; column < width<kWidth>(); ++column) {
    const uint64_t count = counts_[column];
    own[column] += count - std::exchange(settled_[column], count);
  }
  stack_.here = place;
}

// A call's counts go down by the thread's at its start, and up by those at its end.
template <size_t kWidth>
[[gnu::always_inline]] inline void CallStack::enter(Place base, uint32_t site, Callee& callee,
                                                    const Target& target, bool counts) {
  if (!callee.is(base.slot, site, target.function)) {
    Callee& recent =
        recent_[(base.slot * 0x9e37'79b1U + site * 0x85eb'ca6bU + target.function * 0xc2b2'ae35U) >>
                recent_shift_];
    if (recent.is(base.slot, site, target.function)) {
      callee = recent;
    } else {
      find_callee(base, site, target.function, callee);
      recent = callee;
      if (callees_.size() > recent_.size() / 4 && recent_.size() < kMostRecent)
        recent_.assign(size_t{1} << (32 - --recent_shift_), {});
    }
  }
  uint64_t* call = counts_of_call<kWidth>(callee.call_slot);
  call[0] += counts ? counting_ : 0;
  if (std::exchange(active_[target.function], 1) == 0) {
    stack_.activations.push() = {target.function, callee.call_slot,
                                 static_cast<uint32_t>(stack_.frames.size())};
    for (size_t column = 0; column < width<kWidth>(); ++column) call[1 + column] -= counts_[column];
  }
  move_to<kWidth>(callee.place);
}

template <size_t kWidth>
[[gnu::always_inline]] inline void CallStack::end_activation() {
  const Activation& ended = stack_.activations.back();
  uint64_t* call = counts_of_call<kWidth>(ended.call);
  for (size_t column = 0; column < width<kWidth>(); ++column) call[1 + column] += counts_[column];
  active_[ended.function] = 0;
  stack_.activations.cut_to(stack_.activations.size() - 1);
}

template <size_t kWidth>
[[gnu::always_inline]] inline void CallStack::pop_to(size_t depth) {
  while (stack_.activations.back().depth > depth) end_activation<kWidth>();
  move_to<kWidth>(stack_.frames[depth].caller);
  stack_.frames.cut_to(depth);
}

template <size_t kWidth>
[[gnu::always_inline]] inline void CallStack::leave_stub(Leaving& exit, const Target& target,
                                                         bool below_frame) {
  Frame& top = stack_.frames.back();
  const Activation& latest = stack_.activations.back();
  if (latest.depth == stack_.frames.size() && latest.function == function())
    end_activation<kWidth>();
  if (!target.is_stub && !below_frame) top.kind = Frame::Kind::kCall;
  enter<kWidth>(top.base, top.site, exit.callee, target, true);
}

template <size_t kWidth>
[[gnu::always_inline]] inline void CallStack::arrive(Leaving& exit, uint32_t stack_pointer,
                                                     const Target& target) {
  Pile<Frame>& frames = stack_.frames;
  if (exit.kind == Leaving::Kind::kCall) {
    const Place base = base_of(exit);
    if (frames.size() < kMostFrames || target.function >= active_.size() ||
        active_[target.function] == 0) {
      Frame& frame = frames.push();
      frame.stack_pointer = stack_pointer - kWordBytes;
      frame.return_address = exit.next_address;
      frame.caller = stack_.here;
      frame.base = base;
      frame.site = exit.instruction;
      frame.kind = target.is_stub ? Frame::Kind::kInStub : Frame::Kind::kCall;
    }
    // A call within a function only pushes an address.
    return enter<kWidth>(base, exit.instruction, exit.callee, target,
                         target.is_entry || target.function != base.function);
  }
  // The bottom frame has no caller.
  const Frame& top = frames.back();
  if (exit.kind == Leaving::Kind::kReturn && stack_pointer == top.stack_pointer &&
      target.function == top.caller.function) {
    return pop_to<kWidth>(frames.size() - 1);
  }
  if (exit.kind == Leaving::Kind::kIndirect && stack_pointer == top.stack_pointer &&
      top.kind == Frame::Kind::kInStub)
    return leave_stub<kWidth>(exit, target, false);
  arrive_otherwise(exit, stack_pointer, target);
}

}  // namespace perfslice
