#include "runtime/translator/reserved_memory.h"

#include <sys/mman.h>

#include <algorithm>

#include "runtime/translator/code_cache.h"
#include "runtime/translator/passage_table.h"

namespace perfslice::runtime {
namespace {

constexpr int kReadWrite = PROT_READ | PROT_WRITE;
constexpr uint64_t kStubBytes = 512 << 10;
constexpr uint64_t kLeastCodeBytes = 2 << 20;
// Bounds on the sizes of kAreas and kForms.
constexpr uint64_t kLeastTableBytes = 256 << 10;
constexpr uint64_t kMostTableBytes = 16 << 20;

// The tables need a 32-bit address. Just below a program that lies there, they are out of the way
// of its heap. Otherwise they keep clear of the round addresses at which programs map things.
uint64_t reserve_tables(uint64_t program_begin, uint64_t size) {
  constexpr uint64_t kLowest = 0x20000;
  constexpr uint64_t kUnpopular = 0x6d3e'0000;
  const uint64_t below = program_begin - size - kLowest;
  const uint64_t preferred = below >= kLowest && below < kUnpopular ? below : kUnpopular;
  return reserve_memory(size, kReadWrite, preferred, MAP_32BIT | MAP_POPULATE);
}

// The program's mappings go below ours, and the models see their addresses. So that those do not
// depend on the sizes of our libraries or of the vDSO, ours start at a round address, and the holes
// above are filled.
Range reserve_at_round_address(uint64_t size) {
  constexpr uint64_t kRound = 64 << 20;
  const uint64_t room = reserve_memory(size + kRound, kReadWrite);
  if (room == 0) return {};
  const uint64_t begin = align_up(room, kRound);
  sys(SYS_munmap, room, begin - room);
  for (uint64_t filler = kHugePage; filler >= kPageSize; filler /= 2) {
    uint64_t place = 0;
    while ((place = reserve_memory(filler, PROT_NONE)) > begin) {
    }
    if (place != 0) sys(SYS_munmap, place, filler);
  }
  return {begin, room + size + kRound};
}

// The smallest programs stay on small pages, which are cheaper to clear and to fork.
Range reserve_short_of_huge_page(uint64_t size) {
  constexpr uint64_t kOnSmallPages = CodeCache::kOnSmallPages + 2 * kPageSize;
  const uint64_t room = reserve_memory(size + kHugePage, kReadWrite);
  if (room == 0) return {};
  const uint64_t begin = align_up(room + kOnSmallPages, kHugePage) - kOnSmallPages;
  sys(SYS_munmap, room, begin - room);
  return {begin, room + size + kHugePage};
}

uint64_t record_bytes(const CountingPlan& plan, uint64_t code_bytes) {
  return page_end(plan.traces ? code_bytes : code_bytes / 4 * 3);
}

}  // namespace

bool ReservedMemory::reserve(const wire::Config& config, const CountingPlan& plan,
                             uint64_t program_begin, uint64_t memory_limit) {
  const uint64_t code_bytes = page_end(
      std::min<uint64_t>(config.cache_bytes, std::max(memory_limit / 32, kLeastCodeBytes)));
  const uint64_t table_bytes =
      page_end(std::clamp(memory_limit / 256, kLeastTableBytes, kMostTableBytes));
  const uint64_t window_bytes = config.is_sampled() ? code_bytes : 0;
  const uint64_t stub_bytes = config.has_passes() ? kStubBytes : 0;
  const std::array<uint64_t, kSlack> sizes = {stub_bytes,
                                              code_bytes,
                                              record_bytes(plan, code_bytes),
                                              plan.traces ? PassageTable::bytes_needed(config) : 0,
                                              table_bytes,
                                              table_bytes,
                                              plan.may_be_saved ? page_of(code_bytes / 2) : 0,
                                              window_bytes,
                                              window_bytes,
                                              config.has_passes() ? wire::kMostPlanBytes : 0};
  uint64_t size = 0;
  for (const uint64_t part : sizes) size += part;

  Range all = plan.models || config.is_sampled() ? reserve_at_round_address(size) : Range{};
  if (all.size() == 0) all = reserve_short_of_huge_page(size);
  if (all.size() == 0) return false;
  sys(SYS_madvise, all.begin, all.size(), MADV_DONTDUMP);
  for (size_t purpose = 0; purpose < sizes.size(); all.begin += sizes[purpose++]) {
    own_memory.add(ranges_[purpose], {all.begin, all.begin + sizes[purpose]});
  }
  own_memory.add(ranges_[kSlack], all);

  const uint64_t lookup_bytes = CodeSpace::kTableBytes * (config.is_sampled() ? 2 : 1);
  const uint64_t tables = reserve_tables(program_begin, lookup_bytes + stub_bytes);
  if (tables == 0) return false;
  const uint64_t tables_end = tables + lookup_bytes;
  own_memory.add(ranges_[kLookupTables], {tables, tables_end});
  own_memory.add(ranges_[kLowStubs], {tables_end, tables_end + stub_bytes});
  return std::ranges::all_of(
      std::array{kHighStubs, kCode, kWindowCode, kLowStubs}, [&](Purpose purpose) {
        const Range code = ranges_[purpose].range;
        return code.size() == 0 ||
               !failed(sys(SYS_mprotect, code.begin, code.size(), kReadWrite | PROT_EXEC));
      });
}

void ReservedMemory::shrink_arenas(Arena& areas, Arena& forms) {
  own_memory.cut(ranges_[kSlack], 0);
  own_memory.cut(ranges_[kUnsaved], 0);
  own_memory.cut(ranges_[kAreas], areas.keep_room(2 * kLeastTableBytes));
  own_memory.cut(ranges_[kForms], forms.keep_room(kLeastTableBytes));
}

void ReservedMemory::shrink_cache(const CountingPlan& plan) {
  own_memory.cut(ranges_[kCode], ranges_[kCode].range.begin + kLeastCodeBytes);
  own_memory.cut(ranges_[kRecords],
                 ranges_[kRecords].range.begin + record_bytes(plan, kLeastCodeBytes));
  for (const Purpose purpose : {kWindowCode, kWindowRecords}) {
    own_memory.cut(ranges_[purpose], ranges_[purpose].range.begin + kLeastCodeBytes);
  }
  discard_memory(ranges_[kRecords].range);
  discard_memory(ranges_[kWindowRecords].range);
}

void ReservedMemory::unmap() {
  for (OwnRange& range : ranges_) own_memory.cut(range, 0);
}

}  // namespace perfslice::runtime
