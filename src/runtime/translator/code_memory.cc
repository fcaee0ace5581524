#include "runtime/translator/code_memory.h"

#include <algorithm>
#include <array>

#include "runtime/support/system.h"

namespace perfslice::runtime {
namespace {

constexpr uint8_t kLongestBackOff = 12;
constexpr uint8_t kNeverWatch = 0xff;
// Changing a constant area takes time for each of its pages.
constexpr uint64_t kLargestConstant = 64 << 20;

bool worth_keeping(const MemoryArea& area) {
  return area.range.size() != 0 &&
         (area.executable() || area.shared || area.stack || area.constant);
}

bool continues(const MemoryArea& first, const MemoryArea& second) {
  return first.range.end == second.range.begin && first.protection == second.protection &&
         first.shared == second.shared && first.stack == second.stack &&
         first.constant == second.constant;
}

}  // namespace

bool CodeMemory::has_code_in(Range range) const {
  bool found = false;
  areas_.for_each_in(range, [&](const MemoryArea& area, Range) { found |= area.executable(); });
  return found;
}

PageKind CodeMemory::kind_of(uint64_t address) const {
  const MemoryArea* area = area_at(address);
  if (area == nullptr || !area->executable()) return PageKind::kNotCode;
  if (!area->watchable()) {
    return area->shared || area->writable() ? PageKind::kVolatile : PageKind::kStable;
  }
  const Watch* watch = watches_.find(page_of(address));
  if (watch == nullptr) return PageKind::kWatchable;
  if (watch->active) return PageKind::kStable;
  return watch->writes == kNeverWatch ? PageKind::kVolatile : PageKind::kWatchable;
}

void CodeMemory::add(const MemoryArea& area) {
  if (!worth_keeping(area)) return;
  areas_.insert(pool_.take(arena_) = area);
  if (area.executable() && !area.stack) code_bytes_ += area.range.size();
}

void CodeMemory::remove(MemoryArea& area) {
  if (area.executable() && !area.stack) code_bytes_ -= area.range.size();
  areas_.erase(area);
  pool_.give_back(area);
}

bool CodeMemory::set(const MemoryArea& area) {
  if (!pool_.has(2, arena_)) return false;
  const Range range = area.range;
  areas_.for_each_in(range, [&](MemoryArea& old, Range replaced) {
    MemoryArea before = old;
    MemoryArea after = old;
    before.range.end = replaced.begin;
    after.range.begin = replaced.end;
    remove(old);
    add(before);
    add(after);
  });

  MemoryArea merged = area;
  if (MemoryArea* before = areas_.at(range.begin - 1);
      before != nullptr && continues(*before, area)) {
    merged.range.begin = before->range.begin;
    remove(*before);
  }
  if (MemoryArea* after = areas_.at(range.end); after != nullptr && continues(area, *after)) {
    merged.range.end = after->range.end;
    remove(*after);
  }
  add(merged);

  if (area.watchable()) {
    if (watchable_end_ == 0 || range.begin < watchable_begin_) watchable_begin_ = range.begin;
    watchable_end_ = std::max(watchable_end_.load(), range.end);
  }
  return true;
}

MemoryArea CodeMemory::first_piece_of(Range range) const {
  const MemoryArea* known = areas_.first_in(range);
  if (known == nullptr) return {.range = range};
  if (known->range.begin > range.begin) return {.range = {range.begin, known->range.begin}};
  MemoryArea piece = *known;
  piece.range = range.overlap_with(known->range);
  return piece;
}

bool CodeMemory::protect(Range range, int protection) {
  while (range.begin < range.end) {
    MemoryArea piece = first_piece_of(range);
    piece.protection = protection;
    piece.constant = protection == PROT_READ && !piece.shared && !piece.stack &&
                     piece.range.size() <= kLargestConstant;
    if (!set(piece)) return false;
    range.begin = piece.range.end;
  }
  return true;
}

CodeMemory::Watch* CodeMemory::watch_of(uint64_t page) {
  const bool room = arena_.room() > watches_.room_needed();
  return room && page != 0 ? &watches_.insert(page, arena_) : nullptr;
}

bool CodeMemory::note_hot(uint64_t page) {
  Watch* watch =
      suspensions_ == 0 && kind_of(page) == PageKind::kWatchable ? watch_of(page) : nullptr;
  if (watch == nullptr || ++watch->heat < 1U << watch->writes) return false;
  watch->heat = 0;
  watch->active =
      !failed(sys(SYS_mprotect, page, kPageSize, area_at(page)->protection & ~PROT_WRITE));
  watched_count_ += watch->active ? 1 : 0;
  return watch->active;
}

void CodeMemory::release(uint64_t page, WrittenBy written_by) {
  Watch* watch = written_by == WrittenBy::kKernel ? watch_of(page) : nullptr;
  if (watch == nullptr) watch = watches_.find(page);
  if (watch == nullptr) return;

  const bool was_active = watch->active;
  if (was_active) {
    sys(SYS_mprotect, page, kPageSize, area_at(page)->protection);
    --watched_count_;
  }
  watch->active = false;
  if (written_by == WrittenBy::kKernel) watch->writes = kNeverWatch;
  if (written_by == WrittenBy::kProgram && was_active && watch->writes < kLongestBackOff)
    ++watch->writes;
}

}  // namespace perfslice::runtime
