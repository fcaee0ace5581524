#include "runtime/linux/clone.h"

#include <linux/ptrace.h>
#include <linux/sched.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "runtime/linux/detach.h"
#include "runtime/linux/limits.h"
#include "runtime/linux/native_code.h"
#include "runtime/linux/proc_paths.h"
#include "runtime/linux/program_access.h"
#include "runtime/linux/reproducible.h"
#include "runtime/linux/signal_mask.h"
#include "runtime/linux/signals.h"
#include "runtime/support/guest_memory.h"
#include "runtime/threads/regions.h"
#include "runtime/threads/registry.h"
#include "runtime/translator/translator.h"

namespace perfslice::runtime {
namespace {

// The program's clone, without its stack. The kernel starts the child on the parent's stack
// pointer, and the child moves to its own runtime stack at once.
struct CloneRequest {
  uint64_t flags = 0;
  uint64_t stack = 0;  // The stack that the program gave for the child, or 0.
  std::array<uint64_t, 32> clone3_words = {};

  bool has(uint64_t flag) const { return (flags & flag) != 0; }
};

int read_request(Syscall& call, CloneRequest& request) {
  if (call.number == SYS_vfork) request.flags = CLONE_VM | CLONE_VFORK;
  if (call.number == SYS_clone) {
    request.flags = static_cast<uint32_t>(call.args[0]);
    request.stack = std::exchange(call.args[1], 0);
  }
  if (call.number != SYS_clone3) return 0;

  if (call.args[1] > sizeof request.clone3_words) return -E2BIG;
  if (call.args[1] < CLONE_ARGS_SIZE_VER0) return -EINVAL;
  if (!read_guest(call.args[0], request.clone3_words.data(), call.args[1])) return -EFAULT;
  uint64_t& stack = request.clone3_words[offsetof(clone_args, stack) / sizeof(uint64_t)];
  uint64_t& size = request.clone3_words[offsetof(clone_args, stack_size) / sizeof(uint64_t)];
  if ((stack == 0) != (size == 0)) return -EINVAL;
  request.flags = request.clone3_words[0];
  request.stack = std::exchange(stack, 0) + std::exchange(size, 0);
  call.args[0] = address_of(request.clone3_words.data());
  return 0;
}

uint64_t lineage_of_child(const Thread& parent, uint64_t ordinal) {
  return scrambled(parent.lineage + ordinal * kSplitMixStep);
}

bool child_is_counted(const Thread& parent, const CloneRequest& request) {
  return parent.process().number != 0 && tool_alive() &&
         (request.has(CLONE_THREAD) || session->config.inherit);
}

// The child's first steps, with signals blocked. Its process's number is 0 if it is not counted.
void begin_counting(Thread& thread, bool reset_handlers) {
  Process& process = thread.process();
  if (reset_handlers) reset_signal_handlers(process);
  const int fd = process.hidden_fds[kSessionFd];
  const bool new_process = thread.leader == &thread && process.number != 0;
  if (new_process) process.number = announce_process(fd);

  start_running(thread);
  thread.channel = process.number != 0
                       ? ChannelClaim::open(fd, process.number, channel_place(thread))
                       : ChannelClaim();
  start_measuring(thread);
  stop_running(thread);
  if (new_process) --session->starting;
}

template <bool kResetHandlers>
void begin_in_shared_memory(void* child) {
  Thread& thread = *static_cast<Thread*>(child);
  become(thread);
  begin_counting(thread, kResetHandlers);
  apply_mask(thread);
  thread.context.exit = kExitAtStart;
  perfslice_enter_runtime();
}

// Resets the regions of a new process's only thread, whose state is a copy of its parent's.
void begin_process(Thread& thread) {
  thread.own_process.shares_regions = false;
  thread.regions.depth = 0;
  thread.regions.memberships = {};
  thread.scope.works_in_call = false;
  thread.open_regions[wire::kFunctionRegion] = thread.scope.call.frame != 0 ? 1 : 0;
  thread.open_regions[wire::kNamedRegion] = 0;
}

void inherit(Thread& child, const Thread& parent, const CloneRequest& request) {
  child.context.gpr = parent.context.gpr;
  child.context.rip = parent.context.rip;
  child.context.flags = parent.context.flags;
  child.context.gs_base = parent.context.gs_base;
  child.gpr(kRax) = 0;
  if (request.stack != 0) child.gpr(kRsp) = request.stack;
  child.stack_top = request.stack != 0 ? request.stack : parent.stack_top;
  child.signals.mask = parent.signals.mask;
  child.reading_implies_executing = parent.reading_implies_executing;
  child.has_dry_run_filter = parent.has_dry_run_filter;
  child.freed_by_parent = request.has(CLONE_VFORK);
  if (request.has(CLONE_VFORK)) child.signals.alternate_stack = parent.signals.alternate_stack;

  if (request.has(CLONE_THREAD)) {
    child.leader = parent.leader;
  } else {
    // A child on a stack of its own can never return from the region's function, so it is only a
    // worker.
    if (request.stack == 0) {
      child.scope = parent.scope;
      child.context.stack_watch = parent.context.stack_watch;
    }
    child.scope.library_depth = parent.scope.library_depth;
    child.own_process = parent.process();
    begin_process(child);
    if (!child_is_counted(parent, request)) child.own_process.number = 0;
  }
}

int64_t clone_sharing_memory(Thread& parent, const Syscall& call, const CloneRequest& request,
                             uint64_t seed) {
  std::unique_lock lock(runtime_lock);
  wire::PaddedLimits& limits = parent.process().limits;
  const bool limited = limits_memory(limits);
  if (limited) pad_limits(limits, thread_memory_bytes());
  Thread* child = allocate_thread();
  if (limited) pad_limits(limits);
  if (child == nullptr) return -ENOMEM;
  const wire::RegionTies ties =
      child_is_counted(parent, request) ? ties_for_child(parent) : wire::RegionTies{};
  take_ties(*child, ties);
  inherit(*child, parent, request);
  child->random_state = seed;
  child->lineage = lineage_of_child(parent, parent.children);
  lock.unlock();

  const bool announced = !request.has(CLONE_THREAD) && child->own_process.number != 0;
  if (announced) ++session->starting;
  const int64_t result =
      perfslice_clone(&call, child, child->context.runtime_stack,
                      request.has(CLONE_CLEAR_SIGHAND) ? begin_in_shared_memory<true>
                                                       : begin_in_shared_memory<false>);
  if (failed(result) && announced) --session->starting;
  if (failed(result)) drop_ties(ties);
  if (failed(result) || request.has(CLONE_VFORK)) {
    // The child never started, or has exited, exec'd or been killed.
    child->running = false;
    child->channel = {};
    if (child->scratch.size() != 0) sys(SYS_munmap, child->scratch.begin, child->scratch.size());
    child->in_use = false;
  }
  return result;
}

int64_t clone_with_copy(Thread& thread, const Syscall& call, const CloneRequest& request,
                        uint64_t seed) {
  const bool counted = child_is_counted(thread, request);
  if (counted) ++session->starting;

  // The lock is held, so that the child's copy of the runtime is not in the middle of a change.
  // With CLONE_VFORK that makes other threads wait for the child too.
  std::unique_lock lock(runtime_lock);
  const wire::RegionTies ties = counted ? ties_for_child(thread) : wire::RegionTies{};
  const int64_t result = perfslice_clone(&call, nullptr, 0, nullptr);
  if (failed(result)) drop_ties(ties);
  if (failed(result) && counted) --session->starting;
  if (result != 0) return result;

  forget_other_threads(thread);
  if (thread.leader != &thread) thread.own_process = thread.process();
  thread.leader = &thread;
  thread.halt = thread.detaching = 0;
  thread.detach_phase = DetachPhase::kNone;
  thread.context.pending_signals &= ~kDetachRequested;
  future_memory_is_locked = false;
  if (request.stack != 0) {
    thread.stack_top = request.stack;
    thread.scope.call = {};
  }
  begin_process(thread);
  take_ties(thread, ties);
  thread.tid = static_cast<int32_t>(sys(SYS_gettid));
  lock.unlock();

  if (!counted) thread.own_process.number = 0;
  if (request.stack != 0) thread.gpr(kRsp) = request.stack;
  thread.freed_by_parent = false;
  thread.random_state = seed;
  thread.lineage = lineage_of_child(thread, thread.children);
  thread.signals.waiting_faults = 0;
  begin_counting(thread, request.has(CLONE_CLEAR_SIGHAND));
  return 0;
}

}  // namespace

void note_fork(Thread& thread) {
  constexpr uint64_t kStackField = 40;  // In clone3's arguments.
  const uint64_t call = thread.gpr(kRax);
  uint64_t stack = call == SYS_fork || call == SYS_vfork ? 0
                   : call == SYS_clone                   ? thread.gpr(kRsi)
                                                         : 1;
  if (call == SYS_clone3) read_guest(thread.gpr(kRdi) + kStackField, stack);
  if (stack == 0) thread.meter.note_fork(lineage_of_child(thread, thread.children + 1));
}

SyscallResult create_task(Thread& thread, Syscall call) {
  CloneRequest request;
  if (const int error = read_request(call, request)) return {error};
  if (!hold_signals(thread)) return kNotStarted;
  // A seccomp filter may answer with SIGSYS, which kills a thread that blocks it.
  if (thread.process().filtered) unblock_signal(SIGSYS);

  const uint64_t seed = next_random(thread.random_state);
  ++thread.children;
  if (request.has(CLONE_FILES) && !request.has(CLONE_THREAD))
    thread.process().shares_descriptors = true;
  const int64_t result = request.has(CLONE_VM) ? clone_sharing_memory(thread, call, request, seed)
                                               : clone_with_copy(thread, call, request, seed);
  apply_mask(thread);
  return {result};
}

SyscallResult trace_task(Thread& thread, const Syscall& ptrace) {
  if (ptrace.args[0] == PTRACE_TRACEME && can_detach(thread) &&
      is_translated(thread.process(), sys(SYS_getppid))) {
    return schedule_detach(thread, "asked to be traced");
  }
  if (ptrace.args[0] != PTRACE_ATTACH || !shares_memory_with_another_process(thread)) {
    return forward(thread, ptrace);
  }
  const RuntimeLock lock(runtime_lock);
  const SyscallResult result = forward(thread, ptrace);
  siginfo_t info;
  while (result.succeeded() && sys(SYS_waitid, P_PID, ptrace.args[1], &info,
                                   WSTOPPED | WEXITED | WNOWAIT | __WALL, nullptr) == -EINTR) {
  }
  return result;
}

}  // namespace perfslice::runtime
