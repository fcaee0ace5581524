#pragma once

#include <array>
#include <atomic>
#include <csignal>
#include <cstdint>
#include <optional>

#include "runtime/meter/meter.h"
#include "runtime/meter/tool_link.h"
#include "runtime/native/patches.h"
#include "runtime/native/stopwatch.h"
#include "runtime/support/address.h"
#include "runtime/support/own_memory.h"
#include "runtime/translator/context.h"
#include "wire/handover.h"

namespace perfslice::runtime {

using SignalSet = uint64_t;
constexpr SignalSet signal_bit(int signal) { return SignalSet{1} << (signal - 1); }
inline constexpr int kSignalCount = 64;

// The kernel's `struct sigaction`.
struct SignalAction {
  uint64_t handler = 0;
  uint64_t flags = 0;
  uint64_t restorer = 0;
  SignalSet mask = 0;
};

// A signal, with what the kernel would put in the handler's context.
struct Signal {
  siginfo_t info;
  uint64_t error_code;
  uint64_t trap_number;
  uint64_t fault_address;
};

inline constexpr stack_t kNoAlternateStack = {nullptr, SS_DISABLE, 0};

// A thread's signals as the program sees them.
struct ThreadSignals {
  SignalSet mask = 0;
  // Fault signals that are really blocked, because one that was sent by kill has to wait in the
  // kernel.
  SignalSet waiting_faults = 0;
  // The mask of a call such as sigsuspend that a signal has just interrupted.
  std::optional<SignalSet> wait_mask;
  stack_t alternate_stack = kNoAlternateStack;
  // Taken from the kernel but not yet delivered; Context::pending_signals has a bit for each. One
  // slot serves all but the fault signals, as the rest are blocked meanwhile.
  std::array<siginfo_t, 7> pending;
  uint64_t returned_from = 0;    // The frame that a sigreturn has just left.
  bool entered_handler = false;  // The thread is at a handler's first instruction.
  Signal fault;
  const uint8_t* fault_host_pc = nullptr;
  bool excusing_misalignment = false;  // See excuse_misalignment() in linux/signal_catcher.cc.
};

// A bit of Context::pending_signals: the process is detaching; see linux/detach.h.
inline constexpr uint32_t kDetachRequested = 1U << 31;

// The index of an open region's wire::SharedRegion, which it gets once a thread is started in it.
using SharedIndex = int16_t;
inline constexpr SharedIndex kNotShared = -1;

// A call of the function of --region. A *frame* is the stack pointer on entry to a function.
struct RegionCall {
  uint64_t frame = 0;    // 0 if there is no call.
  uint64_t deepest = 0;  // The lowest address known to be on the call's stack.
  uint64_t return_address = 0;
  SharedIndex shared = kNotShared;
};

// Whether what a thread runs is to be counted.
struct Scope {
  uint32_t library_depth = 0;
  RegionCall call;
  // It was started in the region's function, which some thread is in now.
  bool works_in_call = false;
  uint64_t resolver_frame = 0;
  // In an IFUNC resolver: the roles of the function that it will return.
  wire::Roles resolver_roles = 0;

  // Whether Valgrind's client requests have turned these from how they were at the start.
  bool collection_toggled = false;
  static inline constinit std::atomic<bool> instrumentation_toggled = false;

  bool counted() const {
    return library_depth == 0 && collection_toggled != session->config.collects_at_start &&
           instrumentation_toggled != session->config.instruments_at_start &&
           (call.frame != 0 || works_in_call || !session->config.control.region);
  }
};

// See threads/regions.h.
struct ThreadRegions {
  enum class Membership : uint8_t { kNone, kBystander, kInside };
  struct Named {
    wire::RegionName name;
    SharedIndex shared;
  };

  uint32_t depth;  // The nesting of the library's regions. `named` keeps only the outermost.
  uint32_t tie_count;
  std::array<Membership, 2> memberships;  // By wire::RegionKind.
  wire::RegionTies ties;
  std::array<Named, 32> named;
};

// How far a process has got in detaching; see linux/detach.h.
enum class DetachPhase : uint32_t {
  kNone,
  kGatheringToRunOn,
  kGatheringToStop,
  kGatheringToDump,
  kRunOn,
  kHoldStill
};

// The runtime's descriptors, which the program cannot see or close.
enum Hidden : uint8_t { kSessionFd, kRuntimeFd, kProgramFd };

// What the threads of a process share, apart from memory, which a vfork child shares too.
struct Process {
  uint64_t number = 0;  // As in Channel::process; 0 if it is not counted.
  std::array<int, 3> hidden_fds = {};
  int memory_fd = -1;     // The program's descriptor of /proc/self/mem, if it is open for writing.
  bool filtered = false;  // It has a seccomp filter.
  // It has a userfaultfd or a seccomp listener, so the kernel may wait for one of its threads.
  bool serves_kernel = false;
  bool all_have_dry_run_filter = false;  // As Thread::has_dry_run_filter, for every thread.
  bool bars_runtime = false;  // A seccomp filter or PR_SET_MDWE might stop a fresh runtime.
  bool shares_regions = false;
  bool shares_descriptors = false;  // With another process, or it once did.
  wire::PaddedLimits limits = {};   // See linux/limits.h.
  std::array<SignalAction, kSignalCount + 1> actions = {};
};

// A thread in the native pass.
struct NativeState {
  // It has gone on in the program's own code. The kernel reads this too: while it is set, a system
  // call raises SIGSYS.
  volatile bool outside;
  // When a signal has brought it back: the time, and where it was if that was a stub.
  uint64_t caught_at;
  std::optional<Patches::Place> caught_in;
  Stopwatch stopwatch;
};

// The runtime's state for one of the program's threads.
struct Thread {
  Context context;  // First, as GS points here.
  Meter meter;

  // The thread is in translated code, or uses a pointer into the code cache or its channel. It
  // takes no lock meanwhile.
  std::atomic<bool> running;
  std::atomic<bool> in_use;
  // This and the next three are used only in the `leader`, the thread that created the process.
  //
  // A futex: one of the process's threads is about to exit or exec, and the others must not go on.
  std::atomic<uint32_t> halt;
  std::atomic<DetachPhase> detach_phase;
  std::atomic<uint32_t> detaching;                   // The threads in join_detach().
  std::array<std::atomic<int32_t>, 2> open_regions;  // By wire::RegionKind.
  Thread* leader;
  Thread* next;
  int32_t tid;
  uint32_t return_table_generation;

  ChannelClaim channel;
  bool stepping_for_trap;  // The program's trap flag was set when it entered translated code.
  bool stepping_to_alarm;  // It is being single-stepped up to an alarm.
  std::atomic<bool> ready_to_detach;  // It waits in join_detach().
  bool pushing_flags;                 // The instruction being stepped is pushf.
  bool found_hot_code;             // Its latest check was a sample that asks for the second tier.
  bool freed_by_parent;            // It is a vfork child.
  bool reading_implies_executing;  // READ_IMPLIES_EXEC.
  bool has_dry_run_filter;         // It has the filter that ask_filter() needs.
  uint8_t memory_retries;          // Of the current system call, under a hard limit on memory.
  bool strict;                     // In seccomp's strict mode.
  const char* detach_reason;       // See schedule_detach().
  uint64_t next_hot_report;        // A value of Meter::progress().
  uint64_t random_state;
  // Tells its life from all others in the run, and follows from its ancestors' order of creating
  // threads. So it is the same in both of --passes.
  uint64_t lineage;
  uint64_t children;
  NativeState native;
  Range scratch;  // The arguments for an execve. A vfork child leaves them to its parent to unmap.
  OwnRange memory;
  uint64_t stack_top;  // The top of the stack that it started on.
  Scope scope;
  ThreadSignals signals;
  Process own_process;  // Only in a leader.
  ThreadRegions regions;

  Process& process() const { return leader->own_process; }
  uint64_t& gpr(Gpr which) { return context.gpr[which]; }
};

}  // namespace perfslice::runtime
