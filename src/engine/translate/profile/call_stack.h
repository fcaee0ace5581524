#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "core/profile_builder.h"

namespace perfslice {

// Follows one thread's calls and returns, and charges its counts to contexts and calls.
//
// A frame is known by the low half of the stack pointer at its return address. A return or an
// indirect jump that does not fit the top frame is longjmp or a throw if it fits one further down.
// Otherwise the thread has moved to another stack, and this one is kept in case it comes back.
class CallStack {
 public:
  static constexpr uint32_t kNone = ~0U;

  // A context, with its slot in the thread's tally.
  struct Place {
    uint32_t context = ProfiledCode::kRoot;
    uint32_t slot = 0;
    uint32_t function = kNone;
  };
  // The instruction by which control left some code.
  struct Departure {
    enum class Kind : uint8_t { kDirect, kCall, kReturn, kIndirect };

    Kind kind = Kind::kDirect;
    uint32_t instruction = ProfiledCode::kStart;
    uint32_t inlining = 0;
    uint32_t next_address = 0;  // Its low half.
    // These remember where it led last, from that context.
    uint32_t from = kNone;
    Place to;
    uint32_t call_slot = 0;

    bool moves_stack() const { return kind == Kind::kCall || kind == Kind::kReturn; }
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
    Departure exit;
    uint32_t stack_pointer;
  };
  struct Stack {
    std::vector<Frame> frames{1};
    std::vector<Activation> activations;
    std::vector<Interruption> interruptions;
    Place here;
  };

  explicit CallStack(CodeCatalogue& catalogue);

  // The thread's cumulative counts. Add to them what happens in the current function.
  uint64_t* counts() { return counts_.data(); }
  // Adds to a count what happened in an inlined part of the current function.
  void add_inlined(uint32_t inlining, size_t column, uint64_t amount) {
    if (inlining != 0) {
      contexts_.at(inlined_place(inlining).slot)[column] += amount;
      settled_[column] += amount;
    }
    counts_[column] += amount;
  }
  // Adds what happened in no known place.
  void add_lost(size_t column, uint64_t amount);
  void set_counting(bool counting) { counting_ = counting ? 1 : 0; }
  uint32_t function() const { return stack_.here.function; }

  // Needed only if the exit moves the stack, or the target is in another function.
  void arrive(Departure& exit, uint32_t stack_pointer, const Target& target);

  // A signal comes after `exit`. Returns the exit by which its handler is reached, as if by a call.
  Departure interrupt(const Departure& exit, uint32_t stack_pointer, uint32_t interrupted_stack);
  // After rt_sigreturn: gives back those first two.
  void resume(Departure& exit, uint32_t& stack_pointer);

  // For a forked child.
  Stack copy() const;
  void replace(Stack stack);

  // Moves the counts since the last time into `profile`.
  void end_row(RowProfile& profile);

 private:
  void call(Departure& exit, uint32_t stack_pointer, const Target& target);
  void jump(Departure& exit, const Target& target, bool below_frame = false);
  void jump_with(Departure& exit, uint32_t stack_pointer, const Target& target);
  bool leave_stack(const Departure& exit, uint32_t stack_pointer, const Target& target);
  void enter(const Place& base, Departure& exit, const Target& target, bool counts);
  void pop_to(size_t depth);
  void end_activation();
  void shift_activations(uint64_t sign);
  void switch_to(Stack stack);
  void move_to(const Place& place);
  Place place_of(uint32_t context, uint32_t function);
  Place inlined_place(uint32_t inlining);

  CodeCatalogue& catalogue_;
  const size_t width_;
  Tally contexts_;
  Tally calls_;
  WordTable<Place> callees_;        // By context and function.
  WordTable<Place> inlined_;        // By context and inlining.
  WordTable<uint32_t> call_slots_;  // By instruction and callee.

  Stack stack_;
  std::vector<uint8_t> active_;          // By function: whether it has an Activation.
  std::map<uint32_t, Stack> suspended_;  // By the stack pointer of the top frame.
  size_t suspended_frames_ = 0;
  std::vector<uint64_t> counts_;
  std::vector<uint64_t> settled_;  // The part of `counts_` that contexts have got.
  uint64_t counting_ = 1;
};

}  // namespace perfslice
