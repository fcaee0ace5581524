#include "model/memory_system.h"

#include <algorithm>
#include <array>
#include <bit>

namespace perfslice::model {
namespace {

CounterSet access_counters(Access access) {
  return (access.loads ? kLoadCounters : 0) | (access.stores ? kStoreCounters : 0);
}

template <typename T>
T element(const uint64_t* words, size_t index) {
  T value;
  __builtin_memcpy(&value, reinterpret_cast<const char*>(words) + index * sizeof value,
                   sizeof value);
  return value;
}

}  // namespace

MemorySystem::MemorySystem(const Parameters& cpu, Parts parts, Space& space)
    : cpu_(cpu),
      parts_(parts),
      l1i_(cpu.l1i, space),
      l1d_(cpu.l1d, space),
      l2_(cpu.l2.bytes / kLineBytes, cpu.l2.ways, space),
      llc_(cpu.llc.bytes / kLineBytes, cpu.llc.ways, space),
      itlb_(cpu.itlb, space),
      dtlb_(cpu.dtlb, space),
      prefetcher_(space) {}

void MemorySystem::run(Slice& slice) {
  if (parts_.fetch) fetch(slice);
  slice.fetch.close();
  next_fetch_miss_ = slice.fetch.begin();
  if (parts_.data) {
    place_ = slice.places;
    size_t word = 0;
    for (const Place* place : std::span(slice.irregular, slice.irregular_count)) {
      access_plain(slice, word, place->word);
      access_irregular(slice, *place);
      word = place[1].word;
    }
    access_plain(slice, word, slice.end().word);
  }
  finish_fetches_up_to(slice.end().instruction);
}

void MemorySystem::fetch(Slice& slice) {
  const InnerCache cache = l1i_;
  uint64_t now = fetch_time_;
  for (const Place& place : slice.segments()) {
    const Segment& segment = *place.segment;
    const uint64_t first = segment.pc >> kLineBits;
    const uint64_t last = (segment.end_pc() - 1) >> kLineBits;
    if (!cache.try_use(first, ++now)) miss_fetch(slice, place, first, now);
    for (uint64_t line = first + 1; line < last; ++line) {
      if (!cache.try_use(line, ++now)) miss_fetch(slice, place, line, now);
    }
    if (!cache.try_use(last, ++now)) miss_fetch(slice, place, last, now);
  }
  fetch_time_ = now;
}

[[gnu::noinline]] void MemorySystem::miss_fetch(Slice& slice, const Place& place, uint64_t line,
                                                uint64_t now) {
  if (l1i_.use(line, now)) return;
  uint32_t instruction = place.instruction;
  const Step* step = place.segment->run->steps;
  for (uint64_t end = place.segment->pc + step->length; end <= line << kLineBits; ++instruction) {
    end += (++step)->length;
  }
  translate(itlb_, kFetchTlbMisses,
            slice.fetch.add(
                {.instruction = instruction, .counters = set_of(kFetchMisses), .line = line}));
}

// The outer caches must see instructions and data in the program's order.
void MemorySystem::finish_fetches_up_to(uint32_t instruction) {
  if (!parts_.outer_caches) return;
  for (; next_fetch_miss_->instruction <= instruction; ++next_fetch_miss_) {
    next_fetch_miss_->latency += find_line(*next_fetch_miss_, 0, 0).latency;
  }
}

void MemorySystem::access_plain(Slice& slice, size_t word, size_t end) {
  const InnerCache cache = l1d_;
  const uint64_t* words = slice.words;
  uint64_t now = data_time_;
#pragma GCC unroll 4
  for (; word < end; ++word) {
    if (cache.try_use(words[word] >> kLineBits, ++now)) continue;
    data_time_ = now;
    miss_plain(slice, word);
  }
  data_time_ = now;
}

[[gnu::noinline]] void MemorySystem::miss_plain(Slice& slice, size_t word) {
  const uint64_t address = slice.words[word];
  if (l1d_.use(address >> kLineBits, data_time_)) return;
  while (place_[1].word <= word) ++place_;
  const AccessSite site = place_->segment->run->accesses[word - place_->word];
  slice.data.add(miss_data(address, site, place_->instruction + site.instruction));
}

void MemorySystem::access_irregular(Slice& slice, const Place& place) {
  for (size_t word = 1; word < place.segment->words;) {
    const AccessSite site = place.segment->run->accesses[word];
    const uint64_t* words = &slice.words[place.word + word];
    const uint32_t instruction = place.instruction + site.instruction;
    word += site.access.words();
    if (site.access.kind == Access::Kind::kRange) {
      access_range(slice, words, site, instruction);
    } else if (site.access.kind == Access::Kind::kGather) {
      access_lanes(slice, words, site, instruction);
    } else {
      access_one(slice, words[0], site, instruction);
      if (site.access.kind == Access::Kind::kScalar || (words[0] ^ words[1]) < kLineBytes) continue;
      access_one(slice, words[1], site, instruction);
      slice.data.add({instruction, access_counters(site.access)});
    }
  }
}

void MemorySystem::access_one(Slice& slice, uint64_t address, AccessSite site,
                              uint32_t instruction) {
  const uint64_t line = address >> kLineBits;
  if (l1d_.try_use(line, ++data_time_) || l1d_.use(line, data_time_)) return;
  slice.data.add(miss_data(address, site, instruction));
}

// A string may be gigabytes long, so its misses are summed.
void MemorySystem::access_range(Slice& slice, const uint64_t* words, AccessSite site,
                                uint32_t instruction) {
  if (words[0] == words[1]) return;
  const int64_t direction = words[1] > words[0] ? 1 : -1;
  const uint64_t first = words[0] >> kLineBits;
  // Going down, the pointer ends one element below the last.
  const uint64_t last =
      (direction > 0 ? words[1] - 1 : words[1] + site.access.element_bytes) >> kLineBits;
  const uint64_t lines = (last - first) * direction + 1;

  std::array<uint64_t, kCounterCount> sums = {};
  Incident whole = {instruction, access_counters(site.access), lines};
  for (uint64_t done = 0, line = first; done < lines; ++done, line += direction) {
    if (l1d_.use(line, ++data_time_)) {
      whole.busy += cpu_.l1d.line.interval;
      continue;
    }
    const Incident miss = miss_data(line << kLineBits, site, instruction);
    for (CounterSet rest = miss.counters; rest != 0; rest &= rest - 1)
      ++sums[std::countr_zero(rest)];
    whole.latency = std::max(whole.latency, miss.latency);
    whole.busy += miss.busy;
  }
  slice.data.add(whole);
  for (size_t counter = 0; counter < kCounterCount; ++counter) {
    if (sums[counter] != 0) slice.data.add({instruction, set_of(counter), sums[counter]});
  }
}

void MemorySystem::access_lanes(Slice& slice, const uint64_t* words, AccessSite site,
                                uint32_t instruction) {
  const Access access = site.access;
  const uint64_t* indices = words + 1;
  const uint64_t* mask = indices + Access::kIndexWords;
  std::array<uint64_t, 2 * Access::kIndexWords> lines = {};
  size_t count = 0;
  for (size_t lane = 0; lane < access.lanes; ++lane) {
    const size_t bit = (lane + 1) * access.mask_stride - 1;
    if ((mask[bit / 64] >> bit % 64 & 1) == 0) continue;
    const int64_t index =
        access.wide_indices ? element<int64_t>(indices, lane) : element<int32_t>(indices, lane);
    const uint64_t address = words[0] + (static_cast<uint64_t>(index) << access.scale_bits);
    if (std::count(lines.begin(), lines.begin() + count, address >> kLineBits) != 0) continue;
    lines[count++] = address >> kLineBits;
    access_one(slice, address, site, instruction);
  }
  slice.data.add({instruction, access_counters(access), count});
}

// An instruction that reads and writes a place misses as a load.
Incident MemorySystem::miss_data(uint64_t address, AccessSite site, uint32_t instruction) {
  finish_fetches_up_to(instruction);
  const bool loads = site.access.loads || !site.access.stores;
  const uint32_t lead = cpu_.prefetcher != 0 ? prefetcher_.lead(address, site.key) : 0;
  const bool demand = lead == 0 && (site.access.loads || site.access.stores);

  Incident miss = {.instruction = instruction,
                   .counters = set_of(!demand ? kPrefetches
                                      : loads ? kLoadMisses
                                              : kStoreMisses),
                   .line = address >> kLineBits};
  translate(dtlb_, loads ? kTlbLoadMisses : kTlbStoreMisses, miss);
  if (!parts_.outer_caches) return miss;
  const Cost cost = find_line(miss, demand * set_of(loads ? kLlcLoads : kLlcStores),
                              demand * set_of(loads ? kLlcLoadMisses : kLlcStoreMisses));
  // A prefetcher gets further ahead the longer it is right.
  miss.latency = (miss.latency + cost.latency) >> lead;
  miss.busy = cost.interval;
  return miss;
}

void MemorySystem::translate(const Tlb& tlb, Counter walks, Incident& miss) const {
  if (!parts_.tlbs) return;
  const Tlb::Result result = tlb.use(miss.line);
  if (result == Tlb::Result::kFirstLevel) return;
  miss.latency += cpu_.second_tlb;
  if (result == Tlb::Result::kSecondLevel) return;
  miss.latency += cpu_.page_walk;
  miss.counters |= set_of(walks);
}

// The latency is that beyond a hit in the first level.
Cost MemorySystem::find_line(Incident& miss, CounterSet llc_access, CounterSet llc_miss) const {
  Cost cost = cpu_.l2.line;
  miss.counters |= set_of(kL2References);
  if (!l2_.use(miss.line)) {
    const bool hit = llc_.use(miss.line);
    cost = hit ? cpu_.llc.line : cpu_.memory;
    miss.counters |= set_of(kL2Misses, kLlcReferences) | llc_access;
    miss.counters |= hit ? 0 : set_of(kLlcMisses) | llc_miss;
  }
  cost.latency -= std::min(cost.latency, cpu_.l1d.line.latency);
  return cost;
}

}  // namespace perfslice::model
