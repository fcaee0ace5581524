#include "runtime/translator/code_memory.h"

#include <algorithm>
#include <array>

#include "runtime/support/system.h"

namespace perfslice::runtime {
namespace {

constexpr uint8_t kLongestBackOff = 12;
constexpr uint8_t kNeverWatch = 0xff;

bool worth_keeping(const Region& region) {
  return region.range.size() != 0 && (region.executable() || region.shared || region.stack);
}

bool continues(const Region& first, const Region& second) {
  return first.range.end == second.range.begin && first.protection == second.protection &&
         first.shared == second.shared && first.stack == second.stack;
}

}  // namespace

bool CodeMemory::has_code_in(Range range) const {
  bool found = false;
  regions_.for_each_in(range, [&](const Region& region, Range) { found |= region.executable(); });
  return found;
}

PageKind CodeMemory::kind_of(uint64_t address) const {
  const Region* region = region_at(address);
  if (region == nullptr || !region->executable()) return PageKind::kNotCode;
  if (!region->watchable()) {
    return region->shared || region->writable() ? PageKind::kVolatile : PageKind::kStable;
  }
  const Watch* watch = watches_.find(page_of(address));
  if (watch == nullptr) return PageKind::kWatchable;
  if (watch->active) return PageKind::kStable;
  return watch->writes == kNeverWatch ? PageKind::kVolatile : PageKind::kWatchable;
}

void CodeMemory::add(const Region& region) {
  if (!worth_keeping(region)) return;
  regions_.insert(pool_.take(arena_) = region);
  if (region.executable() && !region.stack) code_bytes_ += region.range.size();
}

void CodeMemory::remove(Region& region) {
  if (region.executable() && !region.stack) code_bytes_ -= region.range.size();
  regions_.erase(region);
  pool_.give_back(region);
}

bool CodeMemory::set(const Region& region) {
  if (!pool_.has(2, arena_)) return false;
  const Range range = region.range;
  regions_.for_each_in(range, [&](Region& old, Range replaced) {
    Region before = old;
    Region after = old;
    before.range.end = replaced.begin;
    after.range.begin = replaced.end;
    remove(old);
    add(before);
    add(after);
  });

  Region merged = region;
  if (Region* before = regions_.at(range.begin - 1);
      before != nullptr && continues(*before, region)) {
    merged.range.begin = before->range.begin;
    remove(*before);
  }
  if (Region* after = regions_.at(range.end); after != nullptr && continues(region, *after)) {
    merged.range.end = after->range.end;
    remove(*after);
  }
  add(merged);

  if (region.watchable()) {
    if (watchable_end_ == 0 || range.begin < watchable_begin_) watchable_begin_ = range.begin;
    watchable_end_ = std::max(watchable_end_.load(), range.end);
  }
  return true;
}

bool CodeMemory::protect(Range range, int protection) {
  while (range.begin < range.end) {
    const Region* known = regions_.first_in(range);
    Region piece = {.range = range};
    if (known != nullptr && known->range.begin <= range.begin) {
      piece = *known;
      piece.range = range.overlap_with(known->range);
    } else if (known != nullptr) {
      piece.range.end = known->range.begin;
    }
    piece.protection = protection;
    if (!set(piece)) return false;
    range.begin = piece.range.end;
  }
  return true;
}

CodeMemory::Watch* CodeMemory::watch_of(uint64_t page) {
  const bool room = arena_.room() > watches_.room_needed();
  return room && page != 0 ? &watches_.insert(page, arena_) : nullptr;
}

bool CodeMemory::warm(uint64_t page) {
  Watch* watch =
      suspensions_ == 0 && kind_of(page) == PageKind::kWatchable ? watch_of(page) : nullptr;
  if (watch == nullptr || ++watch->heat < 1U << watch->writes) return false;
  watch->heat = 0;
  watch->active =
      !failed(sys(SYS_mprotect, page, kPageSize, region_at(page)->protection & ~PROT_WRITE));
  watched_count_ += watch->active ? 1 : 0;
  return watch->active;
}

bool CodeMemory::release(uint64_t page, Writer writer) {
  Watch* watch = writer == Writer::kKernel ? watch_of(page) : nullptr;
  if (watch == nullptr) watch = watches_.find(page);
  if (watch == nullptr) return false;

  const bool was_active = watch->active;
  if (was_active) {
    sys(SYS_mprotect, page, kPageSize, region_at(page)->protection);
    --watched_count_;
  }
  watch->active = false;
  if (writer == Writer::kKernel) watch->writes = kNeverWatch;
  if (writer == Writer::kProgram && was_active && watch->writes < kLongestBackOff) ++watch->writes;
  return was_active;
}

}  // namespace perfslice::runtime
