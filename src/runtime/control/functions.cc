#include "runtime/control/functions.h"

#include <sys/mman.h>

#include <utility>

#include "runtime/linux/signal_frame.h"
#include "runtime/support/guest_memory.h"
#include "runtime/threads/exit.h"
#include "runtime/threads/regions.h"
#include "runtime/threads/registry.h"
#include "runtime/translator/translator.h"

namespace perfslice::runtime {
namespace {

constexpr uint64_t kWord = sizeof(uint64_t);
constexpr uint64_t kRedZoneBytes = 128;
// A stack pointer further than this from a frame is taken to be on another stack.
constexpr uint64_t kDeepestStack = 256 << 20;

struct SuspendedCall {
  Range range;  // The part of the stack that it is known to use.
  SuspendedCall* left;
  SuspendedCall* right;
  RegionCall call;
  // The stack pointer at the switch, and the word there. Code that reuses the stack overwrites it.
  uint64_t left_at;
  uint64_t word_there;
  bool open;  // The region is still open, so its workers go on counting.
};

// These belong to the process, as a coroutine may move between threads. Hold the runtime lock.
constinit RangeTree<SuspendedCall> suspended_calls;
constinit NodePool<SuspendedCall> suspended_pool;
constinit Arena suspended_arena;
constinit OwnRange suspended_memory;

uint64_t word_at(uint64_t address) {
  uint64_t word = 0;
  read_guest(address, word);
  return word;
}

Range stack_of(const RegionCall& call) {
  return {call.deepest - kRedZoneBytes, call.frame + 2 * kWord};
}

bool is_intact(const RegionCall& call) { return word_at(call.frame) == call.return_address; }

void deepen(Thread& thread, uint64_t sp) {
  RegionCall& call = thread.scope.call;
  if (sp < call.deepest && call.frame - sp < kDeepestStack &&
      on_alternate_stack(thread, sp) == on_alternate_stack(thread, call.frame)) {
    call.deepest = sp;
  }
}

std::optional<SuspendedCall> take_suspended(Range stack) {
  const RuntimeLock lock(runtime_lock);
  SuspendedCall* found = suspended_calls.first_in(stack);
  if (found == nullptr) return std::nullopt;
  const SuspendedCall taken = *found;
  suspended_calls.erase(*found);
  suspended_pool.give_back(*found);
  return taken;
}

void abandon(Thread& thread, const SuspendedCall& suspended) {
  if (suspended.open) close_region(thread, wire::kFunctionRegion, suspended.call.shared);
}

// That stack has been reused, so the calls that were suspended on it can never go on.
void abandon_calls_on(Thread& thread, Range stack) {
  while (const std::optional<SuspendedCall> stale = take_suspended(stack)) abandon(thread, *stale);
}

bool keep(const SuspendedCall& suspended) {
  constexpr uint64_t kBytes = 8 << 20;
  const RuntimeLock lock(runtime_lock);
  if (suspended_memory.range.size() == 0) {
    const uint64_t begin = reserve_memory(kBytes, PROT_READ | PROT_WRITE);
    if (begin == 0) return false;
    own_memory.add(suspended_memory, {begin, begin + kBytes});
    suspended_arena = Arena(suspended_memory.range);
  }
  if (!suspended_pool.has(1, suspended_arena) ||
      suspended_calls.first_in(suspended.range) != nullptr) {
    return false;
  }
  suspended_calls.insert(suspended_pool.take(suspended_arena) = suspended);
  return true;
}

void suspend(Thread& thread, uint64_t left_at) {
  constexpr uint64_t kUsualStack = 8 << 20;
  const RegionCall call = std::exchange(thread.scope.call, {});
  const uint64_t sp = thread.gpr(kRsp);
  // A switch to further up the thread's own stack is a longjmp or a throw.
  const bool unwound =
      call.frame < sp && sp <= thread.stack_top && thread.stack_top - call.frame < kUsualStack;
  if (unwound) close_region(thread, wire::kFunctionRegion, call.shared);
  const SuspendedCall suspended = {stack_of(call), nullptr,          nullptr, call,
                                   left_at,        word_at(left_at), !unwound};
  abandon_calls_on(thread, suspended.range);
  if (!keep(suspended)) abandon(thread, suspended);
  ++session->control.region_departures;
}

void resume_call_here(Thread& thread) {
  const uint64_t sp = thread.gpr(kRsp);
  const std::optional<SuspendedCall> found = take_suspended({sp, sp + 1});
  if (!found) return;
  // The switch back may itself push something where the thread left.
  const bool untouched =
      found->left_at + 2 * kWord >= sp || word_at(found->left_at) == found->word_there;
  if (!untouched || !is_intact(found->call)) return abandon(thread, *found);
  ++session->control.region_resumptions;
  if (sp > found->call.frame) return abandon(thread, *found);  // The switch was a tail call.
  thread.scope.call = found->call;
  if (!found->open) thread.scope.call.shared = open_region(thread, kRegionOfFunction);
}

void end_call(Thread& thread) {
  close_region(thread, wire::kFunctionRegion, std::exchange(thread.scope.call, {}).shared);
}

// The thread is at the function's first instruction.
void enter_region_call(Thread& thread) {
  RegionCall& call = thread.scope.call;
  if (call.frame != 0) return;
  const uint64_t sp = thread.gpr(kRsp);
  if (session->control.region_departures != 0) abandon_calls_on(thread, {sp, sp + 1});
  call = {sp, sp, word_at(sp), open_region(thread, kRegionOfFunction)};
  thread.context.left_stack = thread.context.left_stack_without_call = 0;
  if (!session->control.region_entered) session->control.region_entered = true;
}

// After a return, an indirect jump or a sigreturn.
void follow_region_call(Thread& thread) {
  const uint64_t left_at = std::exchange(thread.context.left_stack, 0);
  const bool switched = std::exchange(thread.context.left_stack_without_call, 0) != 0;
  const uint64_t sp = thread.gpr(kRsp);
  const RegionCall& call = thread.scope.call;
  if (call.frame == 0) {
    if (left_at == 0 || session->control.region_departures == 0) return;
    abandon_calls_on(thread, {left_at, left_at + 1});
    return resume_call_here(thread);
  }

  if (left_at != 0) deepen(thread, left_at);
  const bool above = sp - call.frame - 1 < kDeepestStack;
  const bool at_caller = thread.context.rip == call.return_address;
  if (sp == call.frame + kWord ||
      (above && !switched && at_caller && sp - call.frame < kPageSize)) {
    if (!at_caller) ++session->control.region_departures;
    return end_call(thread);
  }
  const bool in_handler = on_alternate_stack(thread, sp) && !on_alternate_stack(thread, call.frame);
  if (in_handler || stack_of(call).contains(sp)) return;
  if (switched) {
    suspend(thread, left_at);
    resume_call_here(thread);
  } else if (above && !is_intact(call)) {
    end_call(thread);
    ++session->control.region_departures;
  }
}

// Whether the thread has left the function whose stack pointer on entry was `frame`. A stack
// pointer far above it belongs to another stack.
bool has_left(Thread& thread, uint64_t frame) {
  const uint64_t sp = thread.gpr(kRsp);
  return frame != 0 && (sp - frame - 1) >> 32 == 0 &&
         (!on_alternate_stack(thread, sp) || on_alternate_stack(thread, frame));
}

void watch_stack(Thread& thread) {
  const Scope& scope = thread.scope;
  const uint64_t frame = scope.resolver_frame != 0 ? scope.resolver_frame : scope.call.frame;
  thread.context.stack_watch = frame != 0 ? ~frame : Context::kNoStackWatch;
}

void probe_resolved(Thread& thread, uint64_t pc) {
  std::unique_lock lock(runtime_lock);
  const bool known = translator.probes().at(pc) != nullptr;
  const bool added = translator.probes().add(pc, 0, thread.scope.resolver_roles, false);
  if (!known) translator.flush();
  lock.unlock();
  if (!added) give_up(thread, "has too many functions of the names that were given");
}

}  // namespace

bool arrive(Thread& thread) {
  const Probes::Probe* probe = translator.probes().at(thread.context.rip);
  if (probe == nullptr) return false;
  if (probe->in_doubt) {
    const RuntimeLock lock(runtime_lock);
    if (!translator.probes().confirm(thread.context.rip)) return false;
  }
  Scope& scope = thread.scope;
  if (probe->resolver) {
    scope.resolver_frame = thread.gpr(kRsp);
    scope.resolver_roles = probe->roles;
  } else {
    if ((probe->roles & wire::kOpensRegion) != 0) enter_region_call(thread);
    start_running(thread);
    thread.meter.count_calls(probe->roles & (wire::kOpensRegion - 1), scope.counted());
    stop_running(thread);
  }
  watch_stack(thread);
  return true;
}

void follow_sigreturn(Thread& thread, uint64_t from) {
  constexpr uint64_t kLargestSignalFrame = 16 << 10;
  if (!session->config.control.region || thread.gpr(kRsp) - from < kLargestSignalFrame ||
      on_alternate_stack(thread, from)) {
    return;
  }
  thread.context.left_stack = thread.context.left_stack_without_call = from;
  follow_stack(thread);
}

void follow_stack(Thread& thread) {
  Scope& scope = thread.scope;
  if (has_left(thread, scope.resolver_frame)) {
    scope.resolver_frame = 0;
    probe_resolved(thread, thread.gpr(kRax));
  }
  follow_region_call(thread);
  watch_stack(thread);
}

void note_stack_depth(Thread& thread) {
  if (thread.context.left_stack == 0) deepen(thread, thread.gpr(kRsp));
}

}  // namespace perfslice::runtime
