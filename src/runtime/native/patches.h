#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "runtime/translator/site_map.h"
#include "runtime/translator/trace_layout.h"
#include "wire/landmarks.h"

namespace perfslice::runtime {

// From the Context: the thread's countdown for each site of the plan.
inline constexpr uint32_t kCountdownsOffset = kPathTableOffset;
// Context::exit after a stub is this plus the index of its Patch.
inline constexpr uint32_t kExitByStub = 16;

// Sends the plan's sites to *stubs*, by changing only their displacements. A stub counts the site's
// countdown down, and jumps on to the branch's target, or at 0 exits to the runtime. Hold the
// runtime lock to change anything.
class Patches {
 public:
  struct Patch {
    uint64_t field;  // The address of the displacement.
    uint64_t target;
    uint32_t site;
    bool applied;
  };
  // Where a signal has found a thread in a stub.
  struct Place {
    uint32_t patch;
    bool rcx_saved;
    bool counted;
  };

  constexpr Patches() = default;
  // Maps the plan over `memory`. Returns false if the kernel refuses.
  bool start(Range memory, int session_fd);
  const wire::NativePlan& plan() const { return *plan_; }

  // A file has just been mapped privately. Call it in both passes, as it keeps the SiteMap.
  void add_file(Range memory, int protection, int fd, uint64_t offset);
  // The program is about to change or replace this memory, and gets its own code back.
  void take_back(Range memory);
  // The same for all memory, though the finding pass went on counting there.
  void withdraw_all();

  const Patch& operator[](size_t index) const { return patches_[index]; }
  std::optional<Place> place_of(uint64_t pc) const;

 private:
  static constexpr size_t kStubBytes = 64;
  static constexpr size_t kPerArea = 8191;

  void apply(const SiteMap::File& file);
  uint64_t stub_of(size_t index) const;
  std::optional<size_t> make_patch(const Patch& wanted);
  void emit_stub(size_t index);

  const wire::NativePlan* plan_ = nullptr;
  std::array<Patch, 2 * kPerArea> patches_ = {};
  std::array<size_t, 2> used_ = {};
};

extern constinit Patches patches;

}  // namespace perfslice::runtime
