#include "runtime/translator/code_memory.h"

#include <algorithm>
#include <array>

#include "runtime/support/system.h"

namespace perfslice::runtime {
namespace {

constexpr size_t kMaxRegions = 131072;  // Twice the kernel's default limit on mappings.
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

void CodeMemory::keep_in(Range memory) {
  arena_ = Arena(memory);
  storage_ = arena_.take<Region>(kMaxRegions);
}

std::span<const Region> CodeMemory::regions_in(Range range) const {
  const auto first = std::ranges::partition_point(
      regions(), [&](const Region& region) { return region.range.end <= range.begin; });
  const auto last = std::partition_point(
      first, regions().end(), [&](const Region& region) { return region.range.begin < range.end; });
  return {first, last};
}

const Region* CodeMemory::region_at(uint64_t address) const {
  const std::span<const Region> found = regions_in({address, address + 1});
  return found.empty() ? nullptr : found.data();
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

void CodeMemory::replace(size_t first, size_t last, std::span<const Region> with) {
  __builtin_memmove(&storage_[first + with.size()], &storage_[last],
                    (count_ - last) * sizeof(Region));
  std::ranges::copy(with, &storage_[first]);
  count_ = count_ - (last - first) + with.size();
}

bool CodeMemory::set(const Region& region) {
  if (count_ + 3 > storage_.size()) return false;
  const Range range = region.range;
  // The neighbours are rewritten too, so that equal ones merge.
  const std::span<const Region> old = regions_in({range.begin - (range.begin != 0), range.end + 1});

  std::array<Region, 3> pieces;
  size_t count = 0;
  const auto add = [&](Region piece, Range part) {
    piece.range = part;
    if (part.begin >= part.end || !worth_keeping(piece)) return;
    if (count != 0 && continues(pieces[count - 1], piece)) {
      pieces[count - 1].range.end = part.end;
    } else {
      pieces[count++] = piece;
    }
  };
  if (!old.empty()) add(old.front(), {old.front().range.begin, range.begin});
  add(region, range);
  if (!old.empty()) add(old.back(), {range.end, old.back().range.end});
  const size_t first = old.data() - storage_.data();
  replace(first, first + old.size(), {pieces.data(), count});

  if (region.watchable()) {
    if (watchable_end_ == 0 || range.begin < watchable_begin_) watchable_begin_ = range.begin;
    watchable_end_ = std::max(watchable_end_.load(), range.end);
  }
  return true;
}

bool CodeMemory::protect(Range range, int protection) {
  while (range.begin < range.end) {
    const std::span<const Region> known = regions_in(range);
    Region piece = {.range = range};
    if (!known.empty() && known.front().range.begin <= range.begin) {
      piece = known.front();
      piece.range = {range.begin, std::min(range.end, piece.range.end)};
    } else if (!known.empty()) {
      piece.range.end = known.front().range.begin;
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
  Watch* watch = kind_of(page) == PageKind::kWatchable ? watch_of(page) : nullptr;
  if (watch == nullptr || ++watch->heat < 1U << watch->writes) return false;
  watch->heat = 0;
  watch->active =
      !failed(sys(SYS_mprotect, page, kPageSize, region_at(page)->protection & ~PROT_WRITE));
  return watch->active;
}

bool CodeMemory::release(uint64_t page, Writer writer) {
  Watch* watch = writer == Writer::kKernel ? watch_of(page) : nullptr;
  if (watch == nullptr) watch = watches_.find(page);
  if (watch == nullptr) return false;

  const bool was_active = watch->active;
  if (was_active) sys(SYS_mprotect, page, kPageSize, region_at(page)->protection);
  watch->active = false;
  if (writer == Writer::kKernel) watch->writes = kNeverWatch;
  if (writer == Writer::kProgram && was_active && watch->writes < kLongestBackOff) ++watch->writes;
  return was_active;
}

}  // namespace perfslice::runtime
