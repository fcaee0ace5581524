// What a thread tells the tool of the code that it runs, for block vectors and traces. It goes
// through the ring in packets, between the rows.
//
// A *passage* is straight code that ran from its first instruction to its last, which alone can be
// a taken branch. A thread describes each once, and from then on names it by its number, from 0.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "wire/events.h"

namespace perfslice::wire {

enum class PathUse : uint8_t { kNone, kVectors, kTrace, kLandmarks };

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
  // A PassageHeader, its PathInstructions and, for a trace, its PathAccesses and its code.
  kPassage,
  kCounts,  // PassageCounts.
  kPart,    // A PassagePart.
  kPath,    // A PathHeader, then for each passage a uint32_t number and the words of its accesses.
  kRuntimeInstruction,
  // These two may follow a kRuntimeInstruction, which is one that the runtime itself executes.
  kReturned,  // The result of a system call.
  kTakenBack,

  // The rest are for --passes, and their types are in landmarks.h.
  kLife,        // The lineage of a life that begins: a number that is the same in both passes.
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
