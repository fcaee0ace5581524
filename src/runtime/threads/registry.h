// The threads that share this address space, and the ways to make them wait for one another.
#pragma once

#include <atomic>
#include <csignal>
#include <mutex>

#include "runtime/support/lock.h"
#include "runtime/threads/thread.h"
#include "runtime/translator/translator.h"

namespace perfslice::runtime {

// Guards the translator and the signal actions. A thread must not be Thread::running when it takes
// it.
extern constinit Lock runtime_lock;
using RuntimeLock = std::lock_guard<Lock>;

// A thread's state and stacks, cleared; null if there is no memory. Hold the runtime lock.
Thread* allocate_thread();
uint64_t thread_memory_bytes();  // What allocate_thread() may have to reserve.
uint64_t channel_place(const Thread& thread);
// For a thread that detaches: unmaps all of its memory that it can do without.
void shrink_thread_memory(Thread& thread);
// Unmaps the memory of threads that have ended. The list of threads cannot be walked afterwards.
void unmap_unused_threads(const Thread& caller);

Thread* first_thread();  // The list includes threads that are no longer in use.
stack_t signal_stack_of(const Thread& thread);
Thread& thread_with_signal_stack(const stack_t& stack);

// Binds the calling kernel thread to `thread`: its GS base and signal stack. Signals must be
// blocked.
void become(Thread& thread);
bool has_siblings(const Thread& thread);
bool shares_memory_with_another_process(const Thread& thread);
// Whether no other thread runs its code, or could notice a descriptor that it opens for a moment.
bool is_alone(const Thread& thread);
// In the child of a fork.
void forget_other_threads(const Thread& survivor);

extern constinit std::atomic<bool> world_paused;
inline bool must_stop_running(const Thread& thread) {
  return world_paused.load() || thread.leader->halt.load() != 0;
}
// Waits while must_stop_running().
void start_running(Thread& thread);
inline void stop_running(Thread& thread) { thread.running.store(false, std::memory_order_release); }

// A signal of ours, which brings a thread out of the program's own code in the native pass. With
// kDetachRequested it also brings it out of any system call, which will be restarted.
void send_own_signal(int32_t tid);
inline constexpr int kOwnSignal = SIGILL;  // It is always caught, and hardly ever really blocked.
inline constexpr int kOwnSignalCode = -0x7073;

// Waits until the thread is not running, or `done` holds for it. A running thread exits to the
// runtime within one budget, unless it has to wait for a CPU or for the tool.
void wait_for_exit(Thread& thread, bool (*done)(const Thread&), uint64_t patience_ns);
// A thread may never exit, as in a page fault that userfaultfd leaves unanswered.
inline constexpr uint64_t kPatienceWithThreadNs = 3'000'000'000;

// For Translator::Pause. Hold the runtime lock.
void with_world_paused(void (*action)());

// Returns when the process's other threads have published exact counts and can go no further.
void halt_others(Thread& thread);
void release_others(Thread& thread);

// Those of the code that the thread runs.
inline const CountingPlan& plan_of(const Thread& thread) {
  return translator.plan(thread.meter.variant());
}
inline CodeCache& cache_of(const Thread& thread) {
  return translator.cache(thread.meter.variant());
}

}  // namespace perfslice::runtime
