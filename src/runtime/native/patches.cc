#include "runtime/native/patches.h"

#include <sys/mman.h>

#include <algorithm>

#include "runtime/meter/tool_link.h"
#include "runtime/support/guest_memory.h"
#include "runtime/support/system.h"
#include "runtime/translator/emitter.h"

namespace perfslice::runtime {

extern "C" void perfslice_leave_rcx_saved();  // In context_switch.S.

namespace {

// Offsets in a stub of the instructions after the one that saves rcx, and that stores the count.
constexpr uint64_t kRcxSaved = 9;
constexpr uint64_t kCounted = 31;

bool set_writable(Range code, bool writable) {
  return !failed(sys(SYS_mprotect, code.begin, code.size(),
                     PROT_READ | PROT_EXEC | (writable ? PROT_WRITE : 0)));
}

void aim(const Patches::Patch& patch, uint64_t target) {
  Displacement(pointer_to(patch.field)).aim_at(pointer_to(target));
}

// The file may have been rebuilt since the finding pass, or cut short.
bool is_at(uint64_t field, const wire::Site& site) {
  uint8_t opcode = 0;
  int32_t displacement = 0;
  return read_guest(field - 1, opcode) && read_guest(field, displacement) &&
         opcode == site.opcode && displacement == site.displacement;
}

}  // namespace

constinit Patches patches;

bool Patches::start(Range memory, int session_fd) {
  plan_ = pointer_to<wire::NativePlan>(map_pages(memory.begin, session->config.passes.plan_bytes,
                                                 PROT_READ, MAP_SHARED | MAP_FIXED, session_fd,
                                                 wire::kPlanOffset));
  // Each area starts with the part that its stubs share.
  for (size_t area = 0; area < used_.size(); ++area) {
    Emitter out(pointer_to(site_map.stubs(area).begin));
    out.store(home_of(kR10), kR10);
    out.bytes(0xff, 0x25, 0, 0, 0, 0);  // jmp [rip]
    out.data(&perfslice_leave_rcx_saved);
  }
  return plan_ != nullptr;
}

uint64_t Patches::stub_of(size_t index) const {
  return site_map.stubs(index / kPerArea).begin + (index % kPerArea + 1) * kStubBytes;
}

void Patches::emit_stub(size_t index) {
  const Patch& patch = patches_[index];
  const Slot countdown = {kCountdownsOffset + patch.site * uint32_t{sizeof(int64_t)}};
  Emitter out(pointer_to(stub_of(index)));
  out.store(home_of(kRcx), kRcx);
  out.load(kRcx, countdown);
  out.load_address(kRcx, Memory{kRcx, -1});
  out.store(countdown, kRcx);
  uint8_t* const due = out.short_branch_forward(kJumpIfRcxZero);
  out.load(kRcx, home_of(kRcx));
  out.jump_to(pointer_to(patch.target));
  out.land(due);
  out.store32(kExitSlot, kExitByStub + index);
  out.jump_to(pointer_to(site_map.stubs(index / kPerArea).begin));
}

// A library that is loaded again and again gets the same stubs.
std::optional<size_t> Patches::make_patch(const Patch& wanted) {
  const std::optional area = site_map.stubs_for(wanted.field + sizeof(int32_t), wanted.target);
  if (!area) return std::nullopt;
  size_t index = *area * kPerArea;
  for (; index < *area * kPerArea + used_[*area]; ++index) {
    const Patch& old = patches_[index];
    if (old.field == wanted.field && old.site == wanted.site) return index;
  }
  if (used_[*area] == kPerArea) return std::nullopt;
  patches_[index] = wanted;
  emit_stub(index);
  ++used_[*area];
  return index;
}

void Patches::add_file(Range memory, int protection, int fd, uint64_t offset) {
  if (protection != (PROT_READ | PROT_EXEC)) return;
  const std::optional file = site_map.add(memory, fd, offset);
  if (file && plan_ != nullptr) apply(*file);
}

// The whole mapping is made writable, or the kernel would keep the patched pages as mappings of
// their own. V8 looks for its code in /proc/self/maps, and copies it if it is in pieces.
void Patches::apply(const SiteMap::File& file) {
  const std::span sites = plan_->sites();
  const auto from = [&](uint64_t key) {
    return std::ranges::lower_bound(sites, key, {}, &wire::Site::key);
  };
  const auto first = from(file.key + 1);
  const auto end = from(file.key + file.range.size() - sizeof(int32_t) + 1);
  if (first >= end) return;
  const bool writable = set_writable(file.range, true);
  for (auto site = first; site != end; ++site) {
    const uint64_t field = file.range.begin + (site->key - file.key);
    const auto number = static_cast<uint32_t>(site - sites.begin());
    const uint64_t target = field + sizeof(int32_t) + site->displacement;
    const std::optional index =
        writable && is_at(field, *site) ? make_patch({field, target, number}) : std::nullopt;
    if (index) {
      aim(patches_[*index], stub_of(*index));
      patches_[*index].applied = true;
    } else {
      session->passes.withdrawn[number] = true;
    }
  }
  set_writable(file.range, false);
}

void Patches::take_back(Range memory) {
  for (size_t area = 0; area < used_.size(); ++area) {
    for (Patch& patch : std::span(patches_).subspan(area * kPerArea, used_[area])) {
      const Range page = pages_of(patch.field, 1);
      if (!patch.applied || !memory.contains(patch.field) || !set_writable(page, true)) continue;
      aim(patch, patch.target);
      patch.applied = false;
      set_writable(page, false);
    }
  }
}

void Patches::withdraw_all() {
  for (const Patch& patch : patches_) {
    if (patch.applied) session->passes.withdrawn[patch.site] = true;
  }
  take_back({0, kUserSpaceEnd});
}

std::optional<Patches::Place> Patches::place_of(uint64_t pc) const {
  for (size_t area = 0; area < used_.size(); ++area) {
    const uint64_t offset = pc - stub_of(area * kPerArea);
    if (offset >= kPerArea * kStubBytes) continue;
    return Place{static_cast<uint32_t>(area * kPerArea + offset / kStubBytes),
                 offset % kStubBytes >= kRcxSaved, offset % kStubBytes >= kCounted};
  }
  return std::nullopt;
}

}  // namespace perfslice::runtime
