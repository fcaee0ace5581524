#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "runtime/support/address.h"
#include "runtime/translator/scan.h"

namespace perfslice::runtime {

// An rseq critical section of the program: the kernel must send it to `abort_pc` if it is
// preempted or signalled there.
struct CriticalSection {
  uint64_t descriptor;
  Range code;
  uint64_t abort_pc;
};

// The sections found so far. Programs need not declare them, so they are recognised by their
// descriptors: in the code that points the kernel at one, or at run time.
class CriticalSections {
 public:
  constexpr CriticalSections() = default;

  // The kernel wants this word before every abort address. Nothing is recognised until it is set.
  void set_signature(uint32_t signature) { signature_ = signature; }
  uint32_t signature() const { return *signature_; }

  // Each returns the code of a section that was not known before.
  std::optional<Range> learn(uint64_t descriptor);
  std::optional<Range> learn_from(std::span<const DecodedInstruction> code);

  // Whether no process could learn a section from this code, nor has this one learned any.
  bool unconcerned_with(std::span<const DecodedInstruction> code) const;

  void forget(Range code);

  // These may be asked without the runtime lock by a thread that is running translated code.
  bool empty() const { return count_.load(std::memory_order_relaxed) == 0; }
  bool knows(uint64_t descriptor) const;

  const CriticalSection* containing(uint64_t pc) const;

 private:
  std::span<const CriticalSection> known() const { return {sections_.data(), count_.load()}; }

  std::optional<uint32_t> signature_;
  std::array<CriticalSection, 16384> sections_ = {};
  std::atomic<size_t> count_ = 0;
};

}  // namespace perfslice::runtime
