#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "runtime/support/address.h"
#include "wire/control.h"

namespace perfslice::runtime {

// The functions whose calls the runtime must see. No fragment runs on into one, and no branch to
// one is linked. Change them under the runtime lock; they can be read without it.
class Probes {
 public:
  struct Probe {
    std::atomic<uint64_t> pc;  // 0 if the slot is free.
    uint32_t size;
    wire::Roles roles;
    bool resolver;
    // Its mapping has been replaced or moved. It is still that function if the code is the same, as
    // when a program copies its text to huge pages.
    bool in_doubt;
    bool was_unmapped;
    uint64_t fingerprint;
  };

  constexpr Probes() = default;
  void configure(const wire::ControlConfig& config) { config_ = &config; }

  // Finds the sites in a file that has been mapped. False if there is no room for them.
  bool map(Range memory, int fd, uint64_t offset);
  bool add(uint64_t pc, uint32_t size, wire::Roles roles, bool resolver);

  bool any_in(Range memory) const;
  // Before the memory is replaced or unmapped, while the code can still be read.
  void doubt(Range memory, bool unmapping);
  // After mremap. They stay in doubt at the old place too, to which a copy may come.
  void follow_move(Range old, uint64_t begin);
  // Settles the doubt about a probe to which a thread has come. Returns whether it stays.
  bool confirm(uint64_t pc);

  const Probe* at(uint64_t pc) const;
  // The lowest one above `pc`, or the largest address.
  uint64_t next_after(uint64_t pc) const;
  // A jump back to its start from within a function is a loop.
  bool arrives(uint64_t from, uint64_t target, bool by_call) const;

 private:
  std::span<Probe> used() { return std::span(probes_).first(count_); }
  Probe* slot_for(uint64_t pc);

  const wire::ControlConfig* config_ = nullptr;
  std::array<Probe, 4 * wire::ControlConfig::kMostSites> probes_ = {};
  std::atomic<size_t> count_ = 0;
};

}  // namespace perfslice::runtime
