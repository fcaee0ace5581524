#include "engine/translate/profile/call_stack.h"

#include <algorithm>
#include <utility>

namespace perfslice {
namespace {

using Frame = CallStack::Frame;
using Way = CallStack::Departure::Kind;

// Beyond this depth, a recursive call gets no frame.
constexpr size_t kMostFrames = 1 << 18;
constexpr size_t kMostSuspendedFrames = 1 << 22;
constexpr uint32_t kWordBytes = 8;
// A jump with the stack pointer at most so far below the top frame is still on that stack.
constexpr uint32_t kNearBytes = 2048;

bool is_below(uint32_t stack_pointer, uint32_t other) {
  return static_cast<int32_t>(stack_pointer - other) < 0;
}

// How many frames are left if control goes on at `target` with this stack pointer; 0 if it does not
// fit.
size_t frames_left(const std::vector<Frame>& frames, uint32_t stack_pointer,
                   const CallStack::Target& target) {
  constexpr uint32_t kLargestFrame = 64 << 20;
  constexpr uint32_t kLargestFirstFrame = 4096;
  for (size_t at = frames.size() - 1; at != 0; --at) {
    const uint32_t above = frames[at - 1].stack_pointer;
    const uint32_t size =
        above == 0 ? kLargestFirstFrame : std::min(above - frames[at].stack_pointer, kLargestFrame);
    // A function's cold part has a name of its own.
    if (stack_pointer - frames[at].stack_pointer - 1 < size &&
        (frames[at].caller.function == target.function || !target.is_entry))
      return at;
  }
  return 0;
}

}  // namespace

CallStack::CallStack(CodeCatalogue& catalogue)
    : catalogue_(catalogue),
      width_(catalogue.code().width()),
      contexts_(width_),
      calls_(1 + width_),
      counts_(width_),
      settled_(width_) {
  contexts_.slot_of(ProfiledCode::kRoot);
}

CallStack::Place CallStack::place_of(uint32_t context, uint32_t function) {
  return {context, contexts_.slot_of(context), function};
}

CallStack::Place CallStack::inlined_place(uint32_t inlining) {
  const Place& here = stack_.here;
  const auto [found, is_new] = inlined_.try_emplace(pair_key(here.context, inlining));
  if (is_new)
    found.value() = place_of(catalogue_.context_in(here.context, inlining), here.function);
  return found->second;
}

inline void CallStack::move_to(const Place& place) {
  uint64_t* own = contexts_.at(stack_.here.slot);
  for (size_t column = 0; column < width_; ++column)
    own[column] += counts_[column] - std::exchange(settled_[column], counts_[column]);
  stack_.here = place;
}

void CallStack::add_lost(size_t column, uint64_t amount) {
  contexts_.at(contexts_.slot_of(
      catalogue_.context(ProfiledCode::kRoot, ProfiledCode::kUnknown)))[column] += amount;
  calls_.at(calls_.slot_of(
      catalogue_.call(ProfiledCode::kStart, ProfiledCode::kUnknown)))[1 + column] += amount;
}

// A call's counts go down by the thread's at its start, and up by those at its end.
inline void CallStack::enter(const Place& base, Departure& exit, const Target& target,
                             bool counts) {
  if (exit.to.function != target.function) {
    const auto [found, is_new] =
        call_slots_.try_emplace(pair_key(exit.instruction, target.function));
    if (is_new) found.value() = calls_.slot_of(catalogue_.call(exit.instruction, target.function));
    exit.call_slot = found->second;
    exit.from = kNone;
    if (target.function >= active_.size()) active_.resize(target.function + 1);
  }
  if (exit.from != base.context) {
    const auto [found, is_new] = callees_.try_emplace(pair_key(base.context, target.function));
    if (is_new)
      found.value() = place_of(catalogue_.context(base.context, target.function), target.function);
    exit.from = base.context;
    exit.to = found->second;
  }
  uint64_t* call = calls_.at(exit.call_slot);
  call[0] += counts ? counting_ : 0;
  if (std::exchange(active_[target.function], 1) == 0) {
    stack_.activations.push_back(
        {target.function, exit.call_slot, static_cast<uint32_t>(stack_.frames.size())});
    for (size_t column = 0; column < width_; ++column) call[1 + column] -= counts_[column];
  }
  move_to(exit.to);
}

inline void CallStack::end_activation() {
  const Activation& ended = stack_.activations.back();
  uint64_t* call = calls_.at(ended.call);
  for (size_t column = 0; column < width_; ++column) call[1 + column] += counts_[column];
  active_[ended.function] = 0;
  stack_.activations.pop_back();
}

inline void CallStack::pop_to(size_t depth) {
  while (!stack_.activations.empty() && stack_.activations.back().depth > depth) end_activation();
  move_to(stack_.frames[depth].caller);
  stack_.frames.erase(stack_.frames.begin() + static_cast<ptrdiff_t>(depth), stack_.frames.end());
}

inline void CallStack::call(Departure& exit, uint32_t stack_pointer, const Target& target) {
  const Place base = exit.inlining != 0 ? inlined_place(exit.inlining) : stack_.here;
  if (stack_.frames.size() < kMostFrames || target.function >= active_.size() ||
      active_[target.function] == 0) {
    stack_.frames.push_back({stack_pointer - kWordBytes, exit.next_address, stack_.here, base,
                             exit.instruction,
                             target.is_stub ? Frame::Kind::kInStub : Frame::Kind::kCall});
  }
  // A call within a function only pushes an address.
  enter(base, exit, target, target.is_entry || target.function != base.function);
}

// A tail call, or a return to a function that made one. `below_frame` is as when the PLT has pushed
// the arguments of the dynamic linker.
void CallStack::jump(Departure& exit, const Target& target, bool below_frame) {
  Frame& top = stack_.frames.back();
  std::vector<Activation>& activations = stack_.activations;
  const size_t depth = stack_.frames.size();
  if (top.kind == Frame::Kind::kInStub) {
    if (!activations.empty() && activations.back().depth == depth &&
        activations.back().function == function())
      end_activation();
    if (!target.is_stub && !below_frame) top.kind = Frame::Kind::kCall;
    Departure again = {.instruction = top.site};
    return enter(top.base, again, target, true);
  }
  for (size_t at = activations.size(); at != 0 && activations[at - 1].depth == depth; --at) {
    if (activations[at - 1].function != target.function) continue;
    while (activations.size() > at) end_activation();
  }
  top.base = exit.inlining != 0 ? inlined_place(exit.inlining) : stack_.here;
  top.site = exit.instruction;
  if (target.is_stub && top.kind == Frame::Kind::kCall) top.kind = Frame::Kind::kInStub;
  enter(top.base, exit, target, target.is_entry);
}

// Deals with a return or a jump that fits a frame further down or on another stack, if it does.
bool CallStack::leave_stack(const Departure& exit, uint32_t stack_pointer, const Target& target) {
  auto other = suspended_.lower_bound(stack_pointer);
  other = other == suspended_.begin() ? suspended_.end() : std::prev(other);
  const bool is_resumed = other != suspended_.end() && other->first + kWordBytes == stack_pointer &&
                          other->second.frames.back().return_address == target.address;
  const bool may_unwind =
      is_below(stack_.frames.back().stack_pointer, stack_pointer) || !stack_.interruptions.empty();
  size_t depth = may_unwind && !is_resumed ? frames_left(stack_.frames, stack_pointer, target) : 0;
  if (depth == 0 && other != suspended_.end() &&
      (depth = frames_left(other->second.frames, stack_pointer, target)) != 0) {
    suspended_frames_ -= other->second.frames.size();
    switch_to(std::move(suspended_.extract(other).mapped()));
  }
  // Go moves a stack that has grown.
  if (depth == 0 && exit.kind == Way::kReturn &&
      stack_.frames.back().return_address == target.address) {
    const uint32_t distance = stack_pointer - kWordBytes - stack_.frames.back().stack_pointer;
    for (Frame& frame : stack_.frames) frame.stack_pointer += distance;
    depth = stack_.frames.size() - 1;
  }
  if (depth != 0) pop_to(depth);
  return depth != 0;
}

// `stack_pointer` is that at the target.
void CallStack::jump_with(Departure& exit, uint32_t stack_pointer, const Target& target) {
  const uint32_t top = stack_.frames.back().stack_pointer;
  const bool lacks_frame = stack_.frames.size() >= kMostFrames && is_below(stack_pointer - 1, top);
  if (!lacks_frame && stack_pointer != top && !leave_stack(exit, stack_pointer, target) &&
      top - stack_pointer > kNearBytes && !target.is_cold) {
    Stack fresh;
    fresh.frames[0].stack_pointer = stack_pointer;
    switch_to(std::move(fresh));
    Departure start;
    return enter({}, start, target, target.is_entry);
  }
  if (target.function != function())
    jump(exit, target, is_below(stack_pointer, stack_.frames.back().stack_pointer));
}

void CallStack::arrive(Departure& exit, uint32_t stack_pointer, const Target& target) {
  if (exit.kind == Way::kCall) return call(exit, stack_pointer, target);
  if (exit.kind == Way::kDirect) return jump(exit, target);
  if (exit.kind == Way::kIndirect) return jump_with(exit, stack_pointer, target);
  if (stack_pointer != stack_.frames.back().stack_pointer || stack_.frames.size() == 1)
    return jump_with(exit, stack_pointer + kWordBytes, target);
  // A retpoline returns to another address than it was called from.
  const bool is_detour = stack_.frames.back().return_address != target.address &&
                         stack_.frames.back().site != ProfiledCode::kSignal;
  pop_to(stack_.frames.size() - 1);
  if (target.function == function()) return;
  is_detour ? jump_with(exit, stack_pointer + kWordBytes, target) : jump(exit, target);
}

CallStack::Departure CallStack::interrupt(const Departure& exit, uint32_t stack_pointer,
                                          uint32_t interrupted_stack) {
  // Those that longjmp has left are dropped here.
  std::erase_if(stack_.interruptions, [&](const Interruption& each) {
    return each.depth >= stack_.frames.size() ||
           stack_.frames[each.depth].kind != Frame::Kind::kSignal;
  });
  stack_.interruptions.push_back({stack_.frames.size(), exit, stack_pointer});
  stack_.frames.push_back({interrupted_stack - kWordBytes, 0, stack_.here, stack_.here,
                           ProfiledCode::kSignal, Frame::Kind::kSignal});
  return {.kind = Way::kCall, .instruction = ProfiledCode::kSignal};
}

void CallStack::resume(Departure& exit, uint32_t& stack_pointer) {
  while (!stack_.interruptions.empty()) {
    const Interruption latest = stack_.interruptions.back();
    stack_.interruptions.pop_back();
    if (latest.depth >= stack_.frames.size() ||
        stack_.frames[latest.depth].kind != Frame::Kind::kSignal)
      continue;
    exit = latest.exit;
    stack_pointer = latest.stack_pointer;
    return pop_to(latest.depth);
  }
}

// Ends all activations if `sign` is 1, and starts them if it is -1.
void CallStack::shift_activations(uint64_t sign) {
  for (const Activation& activation : stack_.activations) {
    uint64_t* call = calls_.at(activation.call);
    for (size_t column = 0; column < width_; ++column) call[1 + column] += sign * counts_[column];
    active_[activation.function] = sign == 1 ? 0 : 1;
  }
}

void CallStack::switch_to(Stack stack) {
  move_to(stack_.here);
  shift_activations(1);
  std::swap(stack, stack_);
  shift_activations(~uint64_t{0});
  if (stack.frames.size() == 1) return;
  if (suspended_frames_ > kMostSuspendedFrames) {
    suspended_.clear();
    suspended_frames_ = 0;
  }
  const auto [kept, is_new] = suspended_.try_emplace(stack.frames.back().stack_pointer);
  suspended_frames_ += stack.frames.size() - (is_new ? 0 : kept->second.frames.size());
  kept->second = std::move(stack);
}

CallStack::Stack CallStack::copy() const {
  Stack copy = stack_;
  for (Activation& activation : copy.activations) activation.call = calls_.id_of(activation.call);
  for (Interruption& interruption : copy.interruptions) interruption.exit.to = {};
  return copy;
}

void CallStack::replace(Stack stack) {
  const auto find_slot = [&](Place& place) { place.slot = contexts_.slot_of(place.context); };
  find_slot(stack.here);
  for (Frame& frame : stack.frames) {
    find_slot(frame.caller);
    find_slot(frame.base);
  }
  for (Activation& activation : stack.activations)
    activation.call = calls_.slot_of(activation.call);
  active_.resize(catalogue_.code().functions.size());
  switch_to(std::move(stack));
  suspended_.clear();
  suspended_frames_ = 0;
}

void CallStack::end_row(RowProfile& profile) {
  move_to(stack_.here);
  shift_activations(1);
  profile.contexts = contexts_.take();
  profile.calls = calls_.take();
  shift_activations(~uint64_t{0});
}

}  // namespace perfslice
