// What the code cache keeps of a *cluster*: hot blocks that the second tier has compiled together.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/translator/assembly.h"
#include "runtime/translator/fragment.h"

namespace perfslice::runtime {

struct Cluster {
  static constexpr uint16_t kNoBlock = 0xffff;

  struct Block {
    uint64_t pc;
    int32_t deferred_before;  // Before its CounterUpdate, and after it.
    int32_t deferred_after;
    // Its instructions in `recovery`. One more entry follows if it ends in a guard.
    uint16_t first;
    uint16_t size;
    uint16_t unchecked_predecessor;  // See CountingPlan::knows_paths.
  };

  // An exit that was expected to be rare. If it is not, the cluster is compiled again.
  struct SideExit {
    enum class Cause : uint8_t { kNotTaken, kTaken, kOtherTarget, kOtherReturn, kNeverReached };

    uint64_t pc;             // Of the branch; for kOtherReturn, of the inlined function.
    uint32_t share_of_work;  // How often the branch runs in kCertain of the cluster's instructions.
    Cause cause;
  };

  // Emits a way in, as far as the jump to `root`, and describes it in `fragment`.
  void emit_entry(Assembly& assembly, Fragment& fragment, EntryKind entry, DeferredCounts deferred,
                  const CountingPlan& plan);

  FaultSite locate_fault(const uint8_t* host_pc) const;
  // The address of the instruction that lies `distance` before the last of a block, on the path
  // since the latest check; or of the first on that path.
  uint64_t address_before(uint16_t block, uint32_t distance) const;

  uint64_t pc;  // Of the root, the block at which it is entered.
  uint8_t* root;
  RegisterState root_registers;
  int32_t root_deferred;
  Fragment* entries;        // Linked by Fragment::next_on_page.
  const uint8_t* code;      // What RecoveryInfo::host_offset is measured from.
  std::span<Block> blocks;  // In the order of their code, as is `recovery`.
  std::span<RecoveryInfo> recovery;
  std::span<SideExit> side_exits;
  std::span<uint32_t> exit_counts;

  // For deciding when to compile it again.
  uint64_t earlier_work;  // The instructions that its code had run before it was compiled.
  uint64_t work;          // Those that it has run since, going by the samples.
  uint64_t next_review;   // A value of `work`.
  uint64_t work_to_inline_more;
  uint8_t rebuilds;
  bool dropped;
};

}  // namespace perfslice::runtime
