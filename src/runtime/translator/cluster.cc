#include "runtime/translator/cluster.h"

#include <algorithm>

#include "runtime/translator/transfers.h"

namespace perfslice::runtime {

void Cluster::emit_entry(Assembly& assembly, Fragment& fragment, EntryKind entry,
                         DeferredCounts deferred, const CountingPlan& plan) {
  const uint8_t* start = emit_prologue(assembly, pc, entry);
  fragment = {.pc = pc,
              .body = assembly.hot.here(),
              .cluster = this,
              .deferred = deferred,
              .entry = entry,
              .checks_first = true};
  fragment.prologue_size = fragment.body - start;
  if (const int32_t step = plan.counter_step(deferred) - root_deferred) {
    assembly.load_counter();
    assembly.hot.load_address(kR11, Memory{kR11, step});
  }
  assembly.prepare(root_registers);
}

FaultSite Cluster::locate_fault(const uint8_t* host_pc) const {
  const auto at = static_cast<size_t>(
      std::ranges::upper_bound(recovery, host_pc - code, {}, &RecoveryInfo::host_offset) -
      recovery.begin() - 1);
  const Block& block = std::ranges::upper_bound(blocks, at, {}, &Block::first)[-1];
  FaultSite site = {.pc = block.pc, .recovery = recovery[at]};
  site.deferred = site.recovery.counted ? block.deferred_after : block.deferred_before;
  for (size_t before = block.first; before < at; ++before) site.pc += recovery[before].length;

  // Gathers the events of the path backwards.
  for (const Block* each = &block;; each = &blocks[each->unchecked_predecessor]) {
    for (size_t index = each->size; index-- != 0;)
      site.events[site.size++] = recovery[each->first + index].events;
    if (each->unchecked_predecessor == kNoBlock) break;
  }
  std::reverse(site.events.begin(), site.events.begin() + site.size);
  site.earlier = site.size - block.size;
  site.executed = site.earlier + at - block.first;
  return site;
}

uint64_t Cluster::address_before(uint16_t index, uint32_t distance) const {
  const Block* block = &blocks[index];
  for (; distance >= block->size && block->unchecked_predecessor != kNoBlock;
       block = &blocks[block->unchecked_predecessor]) {
    distance -= block->size;
  }
  uint64_t address = block->pc;
  for (uint32_t at = 0; at + 1 + distance < block->size; ++at)
    address += recovery[block->first + at].length;
  return address;
}

}  // namespace perfslice::runtime
