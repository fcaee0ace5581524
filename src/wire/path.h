// What a thread tells the tool of the code that it runs, for block vectors, traces and profiles. It
// goes through the ring in packets, between the rows.
//
// A *passage* is straight code that ran from its first instruction to its last, which alone can be
// a taken branch. A thread describes each once, and from then on names it by its number, from 0.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "wire/events.h"

namespace perfslice::wire {

enum class PathUse : uint8_t { kNone, kVectors, kTrace, kLandmarks, kProfile };

// A trace is made of *items*: accesses, or instructions that have one of `events`, or else all.
struct PathRequest {
  PathUse use;
  uint8_t events;
  bool accesses;
  // The range of each thread's items that is wanted. A thread sends whole passages, so a few more.
  uint64_t first_item;
  uint64_t end_item;

  // The runtime sees system calls without any help from translated code.
  constexpr bool needs_passages() const {
    return use != PathUse::kNone && events != bit(kSyscalls);
  }
};

struct PathInstruction {
  uint8_t length;
  uint8_t events;  // A conditional branch counts as not taken.
  uint8_t accesses;
  bool indirect;
  int32_t displacement;  // Of a direct branch.

  constexpr uint32_t items(const PathRequest& request) const {
    if (request.accesses) return accesses;
    return request.events == 0 || (events & request.events) != 0 ? 1 : 0;
  }
};

// A memory operand, and the words that it puts after its passage's number.
struct PathAccess {
  enum class Form : uint8_t {
    kScalar,  // Its address.
    kString,  // The pointer before and after a `rep`.
    kLanes,   // The base address, the vector of indices, and the mask.
  };
  static constexpr size_t kIndexWords = 8;
  static constexpr size_t kMaskWords = 4;

  Form form;
  bool loads : 1;
  bool stores : 1;
  bool wide_indices : 1;
  uint8_t scale_bits : 2;
  uint8_t lanes;
  uint8_t mask_stride;  // In bits. The top one of each stride enables its lane.
  uint32_t bytes;       // Of one element.

  constexpr size_t words() const {
    return form == Form::kLanes ? 1 + kIndexWords + kMaskWords : form == Form::kString ? 2 : 1;
  }
};

enum class Packet : uint8_t {
  kFiller,
  kRestart,  // Passages are numbered from 0 again.
  // A PassageHeader, its PathInstructions and, for a trace or a profile, its PathAccesses and its
  // code.
  kPassage,
  kCounts,  // PassageCounts.
  kPart,    // A PassagePart.
  kPath,    // A PathHeader, then for each passage a uint32_t number and the words of its accesses.
  kRuntimeInstruction,
  // These two may follow a kRuntimeInstruction, which is one that the runtime itself executes.
  kReturned,  // The result of a system call.
  kTakenBack,

  // The lineage of a thread that starts or has execed: a number that is the same in every run.
  kLife,

  // These are for profiles.
  kSteps,         // A StepsHeader, its steps, and then its stack pointers.
  kModelledSums,  // A ModelledSums for each instruction of the kPassage that comes next.
  kHandler,       // A HandlerEdge.
  kFork,          // The lineage of a child that may be about to start on a copy of the stack.

  // The rest are for --passes, and their types are in landmarks.h.
  kSite,        // A Site.
  kCopiedSite,  // A Site outside any file, which may be a copy of one in a file.
  kHotSite,     // The number of a site that is hit too often to be patched.
  kFoundHit,
  kTimedHit,
  kHitCounts,
  kOutcome,  // A hash of what the latest system call gave the program; never 0.
};

struct PassageHeader {
  uint64_t pc;
  uint32_t instructions;
  bool taken;
  bool mapping_known;
};

struct PassageCount {
  uint32_t number;
  uint32_t times;
};

// The instructions from `begin` to `end` of that passage ran once.
struct PassagePart {
  uint32_t number;
  uint16_t begin;
  uint16_t end;
};

struct PathHeader {
  uint64_t instructions;  // The thread's instructions before these passages.
  uint64_t items;
  uint64_t next_pc;
  uint32_t passages;
  uint32_t not_executed;  // The instructions at the end of the last passage that did not run.
};

// A *step* is a 32-bit passage number, or one of these two words and what follows it. For each
// passage that ends in a call, a return or an indirect jump, there is the low half of rsp just
// before that.
enum StepTag : uint32_t {
  kPartStep = 1U << 30,  // Plus begin * 256 + end. The passage's number follows.
  // Plus an instruction's index in the latest passage. A model::CounterSet and an amount follow.
  kChargeStep = 1U << 31,
};

struct StepsHeader {
  uint32_t steps;  // In words.
  bool counted;    // If not, they only keep the stack up to date.
  // The thread's totals after these steps; 0 if they are not known.
  uint64_t cycles;
  uint64_t ticks;
};

// The models' counters that these sums go to.
enum ModelledSum : uint8_t {
  kFetchCounter = 9,
  kLoadCounter = 12,
  kStoreCounter = 14,
  kTlbLoadCounter = 16,
  kTlbStoreCounter = 18
};

struct ModelledSums {
  uint8_t fetches;
  uint8_t loads;
  uint8_t stores;
};

// A signal handler is entered or, if both are 0, has returned through rt_sigreturn.
struct HandlerEdge {
  uint64_t interrupted_stack;
  uint64_t handler_stack;
};

constexpr bool has_stack_pointer(const PathInstruction& last) {
  return last.indirect || (last.events & (bit(kCalls) | bit(kReturns))) != 0;
}

struct RuntimeInstruction {
  uint64_t pc;
  uint64_t instructions;
  uint64_t items;
  PathInstruction instruction;
  std::array<uint64_t, 7> call;  // The number and arguments, if it is a system call.
  std::array<uint8_t, 15> code;
  bool mapping_known;
};

}  // namespace perfslice::wire
