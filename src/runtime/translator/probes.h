#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/support/address.h"
#include "wire/control.h"

namespace perfslice::runtime {

// The functions of `call:` and --region. No fragment runs on into one, and no branch to one is
// linked, so each call exits to the runtime. Change them under the runtime lock; they can be read
// without it.
class Probes {
 public:
  struct Probe {
    std::atomic<uint64_t> pc;  // 0 if the slot is free.
    uint32_t size;
    wire::Roles roles;
    bool resolver;  // An IFUNC resolver: the function to probe is the one that it returns.
    // Its mapping has been replaced or moved. It is still the same function if the fingerprint
    // matches, as when a program copies its text to huge pages.
    bool in_doubt;
    bool was_unmapped;
    uint64_t fingerprint;
  };

  constexpr Probes() = default;
  void configure(const wire::ControlConfig& config) { config_ = &config; }

  // Adds a probe for each wire::CalleeSite in a file that has been mapped. False if there is no
  // room.
  bool map(Range memory, int fd, uint64_t offset, bool fixed);
  bool add(uint64_t pc, uint32_t size, wire::Roles roles, bool resolver);

  bool any_in(Range memory) const;
  // Puts probes in doubt. Call it before their memory is replaced or unmapped.
  void doubt(Range memory, bool unmapping);
  // After mremap. The probes stay in doubt at the old address too, where a copy may be mapped.
  void follow_move(Range old, uint64_t begin);
  // Compares the fingerprint of a probe that a thread has reached. Returns whether the probe stays.
  bool confirm(uint64_t pc);

  const Probe* at(uint64_t pc) const;
  // The lowest probe above `pc`, or the largest address.
  uint64_t next_after(uint64_t pc) const;
  // Whether this branch calls a probed function. A jump to its start from within it is only a loop.
  bool arrives(uint64_t from, uint64_t target, bool by_call) const;

 private:
  std::span<Probe> used() { return std::span(probes_).first(count_); }
  Probe* slot_for(uint64_t pc);

  const wire::ControlConfig* config_ = nullptr;
  std::array<Probe, 4 * wire::ControlConfig::kMostSites> probes_ = {};
  std::atomic<size_t> count_ = 0;
};

}  // namespace perfslice::runtime
