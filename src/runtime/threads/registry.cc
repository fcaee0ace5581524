#include "runtime/threads/registry.h"

#include <sys/mman.h>
#include <sys/uio.h>

#include <cerrno>
#include <new>

#include "runtime/support/cpu.h"
#include "runtime/support/system.h"
#include "runtime/threads/exit.h"

namespace perfslice::runtime {
namespace {

// A thread's memory, from low to high: the channel, a guard page, the runtime stack, the signal
// stack, the Thread, its return table, and what the Meter needs.
constexpr uint64_t kGuardOffset = sizeof(wire::Channel);
constexpr uint64_t kRuntimeStackSize = 96 << 10;
constexpr uint64_t kSignalStackSize = 32 << 10;
constexpr uint64_t kThreadOffset = kGuardOffset + kPageSize + kRuntimeStackSize + kSignalStackSize;
constexpr uint64_t kFixedBytes = kThreadOffset + page_end(kReturnTableOffset + sizeof(ReturnTable));
static_assert(sizeof(Thread) <= kReturnTableOffset);

constexpr uint64_t kLongWaitNs = 1'000'000'000;

// Threads' memory is reused but never unmapped, so the list can be walked without the lock.
std::atomic<Thread*> all_threads = nullptr;

bool has_members(const Thread& leader) {
  for (const Thread* thread = all_threads; thread != nullptr; thread = thread->next) {
    if (thread->in_use && thread->leader == &leader) return true;
  }
  return false;
}

Thread* unused_thread() {
  for (Thread* thread = all_threads; thread != nullptr; thread = thread->next) {
    if (!thread->in_use && !(thread->leader == thread && has_members(*thread))) return thread;
  }
  const uint64_t memory = reserve_memory(thread_memory_bytes(), PROT_READ | PROT_WRITE);
  if (memory == 0) return nullptr;
  sys(SYS_mprotect, memory + kGuardOffset, kPageSize, PROT_NONE);
  auto* thread = pointer_to<Thread>(memory + kThreadOffset);
  own_memory.add(thread->memory, {memory, memory + thread_memory_bytes()});
  thread->next = all_threads;
  all_threads = thread;
  return thread;
}

// Another process that shares our memory can be killed at any point. process_vm_readv gives ESRCH
// for a zombie too.
bool was_killed(const Thread& thread) {
  char byte = 0;
  const iovec buffer = {&byte, 1};
  return thread.leader != pointer_to<Thread>(read_gs_base())->leader &&
         sys(SYS_process_vm_readv, thread.tid, &buffer, 1, &buffer, 1, 0) == -ESRCH;
}

void check_lock_holder(uint64_t holder, int seconds) {
  constexpr int kDeadlockSeconds = 5;
  Thread& self = *pointer_to<Thread>(read_gs_base());
  if (holder != 0 && was_killed(*pointer_to<Thread>(holder))) {
    give_up(self, "shared its memory with a process that was killed in mid-translation");
  }
  if (self.process().serves_kernel && seconds >= kDeadlockSeconds) {
    give_up(self, "made a change to its code's mappings wait for another of its threads");
  }
}

bool never(const Thread& /*thread*/) { return false; }

}  // namespace

constinit Lock runtime_lock(check_lock_holder);
constinit std::atomic<bool> world_paused = false;

Thread* allocate_thread() {
  Thread* thread = unused_thread();
  if (thread == nullptr) return nullptr;
  new (&thread->context) Context();
  thread->context.self = &thread->context;
  thread->context.runtime_stack = address_of(thread) - kSignalStackSize;
  thread->running = false;
  thread->halt = thread->detaching = 0;
  thread->detach_phase = DetachPhase::kNone;
  thread->open_regions[wire::kFunctionRegion] = thread->open_regions[wire::kNamedRegion] = 0;
  thread->regions.depth = thread->regions.tie_count = 0;
  thread->regions.memberships = {};
  thread->leader = thread;
  thread->channel = {};
  thread->stepping_for_trap = thread->freed_by_parent = thread->has_dry_run_filter =
      thread->strict = false;
  thread->reading_implies_executing = thread->found_hot_code = false;
  thread->detach_reason = nullptr;
  thread->next_hot_report = 0;
  thread->scratch = {};
  thread->scope = {};
  thread->native.outside = false;
  thread->ready_to_detach = thread->stepping_to_alarm = false;
  new (&thread->signals) ThreadSignals;
  thread->in_use = true;
  return thread;
}

uint64_t thread_memory_bytes() { return kFixedBytes + Meter::bytes_needed(session->config); }

uint64_t channel_place(const Thread& thread) { return thread.memory.range.begin; }

void shrink_thread_memory(Thread& thread) {
  constexpr uint64_t kStackStillNeeded = 32 << 10;
  const Range memory = thread.memory.range;
  const uint64_t self = address_of(&thread);
  unmap_pages({memory.begin, page_of(address_of(__builtin_frame_address(0))) - kStackStillNeeded});
  unmap_pages({self - kSignalStackSize, self});
  unmap_pages({self + kReturnTableOffset, memory.end});
}

void unmap_unused_threads(const Thread& caller) {
  for (Thread* thread = all_threads.exchange(nullptr); thread != nullptr;) {
    const Thread& unused = *std::exchange(thread, thread->next);
    if (!unused.in_use && &unused != caller.leader) unmap_pages(unused.memory.range);
  }
}

Thread* first_thread() { return all_threads; }

stack_t signal_stack_of(const Thread& thread) {
  return {pointer_to(address_of(&thread) - kSignalStackSize), 0, kSignalStackSize};
}

Thread& thread_with_signal_stack(const stack_t& stack) {
  return *pointer_to<Thread>(address_of(stack.ss_sp) + kSignalStackSize);
}

void become(Thread& thread) {
  write_gs_base(address_of(&thread));
  thread.tid = static_cast<int32_t>(sys(SYS_gettid));
  const stack_t stack = signal_stack_of(thread);
  sys(SYS_sigaltstack, &stack, nullptr);
}

bool has_siblings(const Thread& thread) {
  for (const Thread* other = all_threads; other != nullptr; other = other->next) {
    if (other != &thread && other->in_use && other->leader == thread.leader) return true;
  }
  return false;
}

bool shares_memory_with_another_process(const Thread& thread) {
  for (const Thread* other = all_threads; other != nullptr; other = other->next) {
    if (other->in_use && other->leader != thread.leader) return true;
  }
  return false;
}

bool is_alone(const Thread& thread) {
  return !has_siblings(thread) && !shares_memory_with_another_process(thread) &&
         !thread.process().shares_descriptors;
}

void forget_other_threads(const Thread& survivor) {
  for (Thread* thread = all_threads; thread != nullptr; thread = thread->next) {
    if (thread == &survivor || !thread->in_use) continue;
    thread->in_use = false;
    thread->running = false;
  }
}

void start_running(Thread& thread) {
  // A thread that stops the others sets its flag and then reads `running`, so one of the two sees
  // the other.
  for (thread.running = true; must_stop_running(thread); thread.running = true) {
    stop_running(thread);
    if (thread.leader->halt != 0) futex_wait(&thread.leader->halt, 1, kLongWaitNs);
    if (world_paused) const RuntimeLock until_it_is_over(runtime_lock);
  }
}

void send_own_signal(int32_t tid) {
  siginfo_t info = {};
  info.si_signo = kOwnSignal;
  info.si_code = kOwnSignalCode;
  sys(SYS_rt_tgsigqueueinfo, sys(SYS_getpid), tid, kOwnSignal, &info);
}

void wait_for_exit(Thread& thread, bool (*done)(const Thread&), uint64_t patience_ns) {
  constexpr int kYields = 200;
  constexpr uint64_t kNapNs = 200'000;
  const uint32_t never_woken = 0;
  const auto busy = [&] { return thread.running && !done(thread); };
  for (int tries = 0; busy() && !thread.native.outside && tries < kYields; ++tries)
    sys(SYS_sched_yield);
  for (uint64_t waited_ns = 0; busy() && waited_ns < patience_ns;) {
    if (thread.native.outside) send_own_signal(thread.tid);
    futex_wait(&never_woken, 0, kNapNs);
    if (!thread.channel.waits_for_tool()) waited_ns += kNapNs;
    if (waited_ns > kLongWaitNs / 10 && was_killed(thread)) thread.running = false;
  }
}

void with_world_paused(void (*action)()) {
  world_paused = true;
  for (Thread* thread = all_threads; thread != nullptr; thread = thread->next) {
    wait_for_exit(*thread, never, ~uint64_t{0});
  }
  action();
  world_paused = false;
}

void halt_others(Thread& thread) {
  std::atomic<uint32_t>& halt = thread.leader->halt;
  while (halt.exchange(1) != 0) futex_wait(&halt, 1, kLongWaitNs);
  for (Thread* other = all_threads; other != nullptr; other = other->next) {
    if (other->leader != thread.leader) continue;
    wait_for_exit(*other, never, kPatienceWithThreadNs);
    if (other->in_use) other->channel.say_farewell(wire::Farewell::kWithProcess);
    if (other->in_use && !other->running && other->channel.get() != nullptr)
      other->meter.flush_path();
  }
}

void release_others(Thread& thread) {
  for (Thread* other = all_threads; other != nullptr; other = other->next) {
    if (other->in_use && other->leader == thread.leader) {
      other->channel.say_farewell(wire::Farewell::kNone);
    }
  }
  thread.leader->halt = 0;
  futex_wake_all(&thread.leader->halt);
}

}  // namespace perfslice::runtime
