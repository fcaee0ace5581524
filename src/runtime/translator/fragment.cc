#include "runtime/translator/fragment.h"

namespace perfslice::runtime {

FaultSite locate_fault(const Fragment& fragment, const uint8_t* host_pc) {
  const std::span<const Step> steps(fragment.steps, fragment.step_count);
  const auto offset = static_cast<size_t>(host_pc - fragment.body);
  FaultSite site = {.pc = fragment.pc};
  if (steps.empty() || offset < steps.front().host_offset) {
    // Only the verification of changeable code can fault before the first instruction.
    site.step.owed = fragment.owed;
    site.step.rcx_saved = site.step.r10_saved = true;
    return site;
  }

  size_t at = 0;
  size_t first = 0;
  while (at + 1 < steps.size() && steps[at + 1].host_offset <= offset) {
    site.pc += steps[at++].length;
    if (steps[at].starts_stretch) first = at;
  }
  site.step = steps[at];
  site.executed = at - first;
  do {
    site.events[site.size] = steps[first + site.size].events;
    ++site.size;
  } while (first + site.size < steps.size() && !steps[first + site.size].starts_stretch);
  return site;
}

}  // namespace perfslice::runtime
