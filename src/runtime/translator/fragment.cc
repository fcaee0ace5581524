#include "runtime/translator/fragment.h"

#include "runtime/translator/cluster.h"

namespace perfslice::runtime {

FaultSite locate_fault(const Fragment& fragment, const uint8_t* host_pc, const CountingPlan& plan) {
  if (fragment.cluster != nullptr) return fragment.cluster->locate_fault(host_pc);
  const std::span<const RecoveryInfo> recovery_table(fragment.recovery_table,
                                                     fragment.instruction_count);
  const auto offset = static_cast<size_t>(host_pc - fragment.body);
  FaultSite site = {.pc = fragment.pc};
  if (recovery_table.empty() || offset < recovery_table.front().host_offset) {
    // Only the verification of changeable code can fault before the first instruction.
    site.deferred = plan.counter_step(fragment.deferred);
    site.recovery.rcx_saved = site.recovery.r10_saved = true;
    return site;
  }

  size_t at = 0;
  size_t first = 0;
  while (at + 1 < recovery_table.size() && recovery_table[at + 1].host_offset <= offset) {
    site.pc += recovery_table[at++].length;
    if (recovery_table[at].starts_block) first = at;
  }
  site.recovery = recovery_table[at];
  site.deferred = plan.counter_step(site.recovery.deferred);
  site.executed = at - first;
  do {
    site.events[site.size] = recovery_table[first + site.size].events;
    ++site.size;
  } while (first + site.size < recovery_table.size() &&
           !recovery_table[first + site.size].starts_block);
  return site;
}

}  // namespace perfslice::runtime
