#include "engine/translate/profile/call_stack.h"

#include <algorithm>
#include <utility>

namespace perfslice {
namespace {

using Frame = CallStack::Frame;
using Way = CallStack::Leaving::Kind;

constexpr size_t kMostSuspendedFrames = 1 << 22;
// A jump with the stack pointer at most so far below the top frame is still on that stack.
constexpr uint32_t kNearBytes = 2048;

bool is_below(uint32_t stack_pointer, uint32_t other) {
  return static_cast<int32_t>(stack_pointer - other) < 0;
}

// How many frames are left if control goes on at `target` with this stack pointer; 0 if it does not
// fit.
size_t frames_left(const Pile<Frame>& frames, uint32_t stack_pointer,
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

template <typename Change>
void for_each_place(CallStack::Stack& stack, Change change) {
  change(stack.here);
  for (Frame& frame : stack.frames) {
    change(frame.caller);
    change(frame.base);
  }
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
  return {contexts_.slot_of(context), function};
}

void CallStack::find_inlined(Inlined& inlined) {
  const Place& here = stack_.here;
  const auto [found, is_new] = inlined_.try_emplace(pair_key(here.slot, inlined.inlining));
  if (is_new)
    found.value() = place_of(catalogue_.context_in(contexts_.id_of(here.slot), inlined.inlining),
                             here.function);
  inlined.from = here.slot;
  inlined.place = found->second;
}

void CallStack::find_callee(const Place& base, uint32_t site, uint32_t function, Callee& callee) {
  if (callee.place.function != function || callee.site != site) {
    const auto [found, is_new] = call_slots_.try_emplace(pair_key(site, function));
    if (is_new) found.value() = calls_.slot_of(catalogue_.call(site, function));
    callee.site = site;
    callee.call_slot = found->second;
    if (function >= active_.size()) active_.resize(function + 1);
  }
  const auto [found, is_new] = callees_.try_emplace(pair_key(base.slot, function));
  if (is_new)
    found.value() = place_of(catalogue_.context(contexts_.id_of(base.slot), function), function);
  callee.from = base.slot;
  callee.place = found->second;
}

void CallStack::add_lost(size_t column, uint64_t amount) {
  contexts_.at(contexts_.slot_of(
      catalogue_.context(ProfiledCode::kRoot, ProfiledCode::kUnknown)))[column] += amount;
  calls_.at(calls_.slot_of(
      catalogue_.call(ProfiledCode::kStart, ProfiledCode::kUnknown)))[1 + column] += amount;
}

// A tail call, or a return to a function that made one. `below_frame` is as when the PLT has pushed
// the arguments of the dynamic linker.
void CallStack::jump(Leaving& exit, const Target& target, bool below_frame) {
  Frame& top = stack_.frames.back();
  Pile<Activation>& activations = stack_.activations;
  const size_t depth = stack_.frames.size();
  if (top.kind == Frame::Kind::kInStub) return leave_stub(exit, target, below_frame);
  for (size_t at = activations.size(); at != 0 && activations[at - 1].depth == depth; --at) {
    if (activations[at - 1].function != target.function) continue;
    while (activations.size() > at) end_activation();
  }
  top.base = base_of(exit);
  top.site = exit.instruction;
  if (target.is_stub && top.kind == Frame::Kind::kCall) top.kind = Frame::Kind::kInStub;
  enter(top.base, top.site, exit.callee, target, target.is_entry);
}

// Deals with a return or a jump that fits a frame further down or on another stack, if it does.
bool CallStack::leave_stack(const Leaving& exit, uint32_t stack_pointer, const Target& target) {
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
void CallStack::jump_with(Leaving& exit, uint32_t stack_pointer, const Target& target) {
  const uint32_t top = stack_.frames.back().stack_pointer;
  const bool lacks_frame = stack_.frames.size() >= kMostFrames && is_below(stack_pointer - 1, top);
  if (!lacks_frame && stack_pointer != top && !leave_stack(exit, stack_pointer, target) &&
      top - stack_pointer > kNearBytes && !target.is_cold) {
    Stack fresh;
    fresh.frames[0].stack_pointer = stack_pointer;
    switch_to(std::move(fresh));
    Callee first;
    return enter({}, ProfiledCode::kStart, first, target, target.is_entry);
  }
  if (target.function != function())
    jump(exit, target, is_below(stack_pointer, stack_.frames.back().stack_pointer));
}

void CallStack::arrive_otherwise(Leaving& exit, uint32_t stack_pointer, const Target& target) {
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

CallStack::Leaving CallStack::interrupt(const Leaving& exit, uint32_t stack_pointer,
                                        uint32_t interrupted_stack) {
  // Those that longjmp has left are dropped here.
  std::erase_if(stack_.interruptions, [&](const Interruption& each) {
    return each.depth >= stack_.frames.size() ||
           stack_.frames[each.depth].kind != Frame::Kind::kSignal;
  });
  stack_.interruptions.push_back({stack_.frames.size(), exit, stack_pointer});
  stack_.frames.push() = {interrupted_stack - kWordBytes,
                          0,
                          stack_.here,
                          stack_.here,
                          ProfiledCode::kSignal,
                          Frame::Kind::kSignal};
  return {.kind = Way::kCall, .instruction = ProfiledCode::kSignal};
}

void CallStack::resume(Leaving& exit, uint32_t& stack_pointer) {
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
  for_each_place(copy, [&](Place& place) { place.slot = contexts_.id_of(place.slot); });
  for (Activation& activation : copy.activations) activation.call = calls_.id_of(activation.call);
  for (Interruption& interruption : copy.interruptions) interruption.exit.forget();
  return copy;
}

void CallStack::replace(Stack stack) {
  for_each_place(stack, [&](Place& place) { place.slot = contexts_.slot_of(place.slot); });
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
