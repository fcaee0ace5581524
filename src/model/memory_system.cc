#include "model/memory_system.h"

#include <algorithm>
#include <array>
#include <bit>

namespace perfslice::model {
namespace {

constexpr size_t kMostLookups = 16;
constexpr size_t kMostPlainMisses = 32;

CounterSet access_counters(MemoryAccess access) {
  return (access.loads ? kLoadCounters : 0) | (access.stores ? kStoreCounters : 0);
}

Waiter waiter_of(MemoryAccess access) {
  if (!access.loads) return access.stores ? Waiter::kStore : Waiter::kNobody;
  return access.kind == MemoryAccess::Kind::kGather ? Waiter::kGather : Waiter::kLoad;
}

size_t ways_in_share(const Parameters& cpu) {
  if (cpu.llc_share == 0) return cpu.llc.ways;
  const uint32_t way_bytes = cpu.llc.bytes / cpu.llc.ways;
  return std::min((cpu.llc_share + way_bytes - 1) / way_bytes, cpu.llc.ways);
}

template <typename T>
T element(const uint64_t* words, size_t index) {
  T value;
  __builtin_memcpy(&value, reinterpret_cast<const char*>(words) + index * sizeof value,
                   sizeof value);
  return value;
}

}  // namespace

MemorySystem::MemorySystem(const Parameters& cpu, SimulatedParts parts, Space& space)
    : cpu_(cpu),
      parts_(parts),
      l1d_(cpu.l1d, space),
      l2_(cpu.l2.bytes / kLineBytes, cpu.l2.ways, space),
      llc_(cpu.llc.bytes / kLineBytes, cpu.llc.ways, space),
      own_ways_(ways_in_share(cpu)),
      itlb_(cpu.itlb, space),
      dtlb_(cpu.dtlb, space),
      prefetcher_(space),
      plain_misses_(space.table<PlainMiss>(kMostPlainMisses)),
      lookups_(space.table<LlcLookup>(kMostLookups)) {}

void MemorySystem::run(ReplayChunk& chunk) {
  for (Incident& miss : chunk.incidents[ReplayChunk::kFetch])
    translate(itlb_, kFetchTlbMisses, miss);
  chunk.incidents[ReplayChunk::kFetch].close();
  next_fetch_miss_ = chunk.incidents[ReplayChunk::kFetch].begin();
  if (parts_.data) {
    size_t word = 0;
    for (const ExecutedPassage* executed : chunk.irregular) {
      access_plain(chunk, word, executed->word);
      access_irregular(chunk, *executed);
      word = executed[1].word;
    }
    access_plain(chunk, word, chunk.end().word);
  }
  finish_fetches_up_to(chunk.end().instruction);
  finish_lookups();
}

// The outer caches must see instructions and data in the program's order.
void MemorySystem::finish_fetches_up_to(uint32_t instruction) {
  if (!parts_.outer_caches) return;
  for (; next_fetch_miss_->instruction <= instruction; ++next_fetch_miss_) {
    find_line({next_fetch_miss_}, 0);
  }
}

[[gnu::noinline]] void MemorySystem::access_plain(ReplayChunk& chunk, size_t word, size_t end) {
  constexpr uint64_t kTick = InnerCache::kTick;
  const InnerCache cache = l1d_;
  const uint64_t* at = chunk.words + word;
  const uint64_t* const stop = chunk.words + end;
  uint64_t now = data_time_;
  const auto access = [&](size_t offset) {
    if (cache.try_use(short_line(at[offset]), now += kTick)) return;
    miss_plain(chunk, at + offset - chunk.words, now);
  };
  for (; at + 4 <= stop; at += 4) {
    access(0);
    access(1);
    access(2);
    access(3);
  }
  for (; at < stop; ++at) access(0);
  data_time_ = now;
  finish_plain_misses(chunk);
}

[[gnu::noinline]] void MemorySystem::miss_plain(ReplayChunk& chunk, size_t word, uint64_t now) {
  const uint64_t address = chunk.words[word];
  if (short_line(address) == short_line(ReplayChunk::kNoAddress))
    return l1d_.ignore(short_line(address));
  if (l1d_.use(short_line(address), now)) return;
  if (plain_miss_count_ == kMostPlainMisses) finish_plain_misses(chunk);
  l2_.prefetch(address >> kLineBits);
  const ExecutedPassage& executed = chunk.passage_at(word);
  // The sites follow it.
  __builtin_prefetch(executed.passage->straight_code);
  __builtin_prefetch(reinterpret_cast<const AccessSite*>(executed.passage->straight_code + 1) +
                     word - executed.word);
  plain_misses_[plain_miss_count_++] = {&executed, word};
}

[[gnu::noinline, gnu::flatten]] void MemorySystem::finish_plain_misses(ReplayChunk& chunk) {
  for (const auto [executed, word] :
       std::span(plain_misses_, std::exchange(plain_miss_count_, 0))) {
    const AccessSite site = executed->passage->straight_code->accesses[word - executed->word];
    miss_data(chunk.incidents[ReplayChunk::kData].add(
                  {uint32_t{executed->instruction} + site.instruction}),
              chunk.words[word], site);
  }
}

bool MemorySystem::hits(uint64_t address) {
  const uint32_t line = short_line(address);
  data_time_ += InnerCache::kTick;
  return l1d_.try_use(line, data_time_) || line == short_line(ReplayChunk::kNoAddress) ||
         l1d_.use(line, data_time_);
}

void MemorySystem::access_irregular(ReplayChunk& chunk, const ExecutedPassage& executed) {
  for (size_t word = 1; word < executed.passage->words;) {
    const AccessSite site = executed.passage->straight_code->accesses[word];
    const uint64_t* words = &chunk.words[executed.word + word];
    const uint32_t instruction = executed.instruction + site.instruction;
    word += site.access.words();
    if (site.access.kind == MemoryAccess::Kind::kRange) {
      access_range(chunk, words, site, instruction);
    } else if (site.access.kind == MemoryAccess::Kind::kGather) {
      access_lanes(chunk, words, site, instruction);
    } else {
      access_one(chunk, words[0], site, instruction);
      if (site.access.kind == MemoryAccess::Kind::kScalar || (words[0] ^ words[1]) < kLineBytes)
        continue;
      access_one(chunk, words[1], site, instruction);
      chunk.incidents[ReplayChunk::kData].add({instruction, access_counters(site.access)});
    }
  }
}

void MemorySystem::access_one(ReplayChunk& chunk, uint64_t address, AccessSite site,
                              uint32_t instruction) {
  if (!hits(address))
    miss_data(chunk.incidents[ReplayChunk::kData].add({instruction}), address, site);
}

// A string may be gigabytes long, so its misses are summed.
void MemorySystem::access_range(ReplayChunk& chunk, const uint64_t* words, AccessSite site,
                                uint32_t instruction) {
  if (words[0] == words[1]) return;
  const int64_t direction = words[1] > words[0] ? 1 : -1;
  const uint64_t first = words[0] >> kLineBits;
  // Going down, the pointer ends one element below the last.
  const uint64_t last =
      (direction > 0 ? words[1] - 1 : words[1] + site.access.element_bytes) >> kLineBits;
  const uint64_t lines = (last - first) * direction + 1;

  std::array<uint64_t, kCounterCount> sums = {};
  Incident whole = {instruction, access_counters(site.access), site.key, Waiter::kString, 0, lines};
  for (uint64_t done = 0, line = first; done < lines; ++done, line += direction) {
    if (hits(line << kLineBits)) {
      whole.busy += cpu_.l1d.line.interval;
      continue;
    }
    Incident miss = {instruction};
    miss_data(miss, line << kLineBits, site);
    finish_lookups();
    for (CounterSet rest = miss.counters; rest != 0; rest &= rest - 1)
      ++sums[std::countr_zero(rest)];
    whole.latency = std::max(whole.latency, miss.latency);
    whole.busy += miss.busy;
  }
  chunk.incidents[ReplayChunk::kData].add(whole);
  for (size_t counter = 0; counter < kCounterCount; ++counter) {
    if (sums[counter] != 0)
      chunk.incidents[ReplayChunk::kData].add(
          {.instruction = instruction, .counters = set_of(counter), .amount = sums[counter]});
  }
}

void MemorySystem::access_lanes(ReplayChunk& chunk, const uint64_t* words, AccessSite site,
                                uint32_t instruction) {
  const MemoryAccess access = site.access;
  const uint64_t* indices = words + 1;
  const uint64_t* mask = indices + MemoryAccess::kIndexWords;
  std::array<uint64_t, 2 * MemoryAccess::kIndexWords> lines = {};
  size_t count = 0;
  for (size_t lane = 0; lane < access.lanes; ++lane) {
    const size_t bit = (lane + 1) * access.mask_stride - 1;
    if ((mask[bit / 64] >> bit % 64 & 1) == 0) continue;
    const int64_t index =
        access.wide_indices ? element<int64_t>(indices, lane) : element<int32_t>(indices, lane);
    const uint64_t address = words[0] + (static_cast<uint64_t>(index) << access.scale_bits);
    if (std::count(lines.begin(), lines.begin() + count, address >> kLineBits) != 0) continue;
    lines[count++] = address >> kLineBits;
    access_one(chunk, address, site, instruction);
  }
  chunk.incidents[ReplayChunk::kData].add(
      {.instruction = instruction, .counters = access_counters(access), .amount = count});
}

// A read-modify-write instruction misses as a load.
void MemorySystem::miss_data(Incident& miss, uint64_t address, AccessSite site) {
  finish_fetches_up_to(miss.instruction);
  const bool stores = site.access.stores && !site.access.loads;
  const uint32_t lead =
      cpu_.prefetcher != 0 ? prefetcher_.lead(address, static_cast<uint8_t>(site.key)) : 0;
  const CounterSet demand = (lead == 0) & (site.access.loads | site.access.stores);

  // In Counter, each counter of stores comes two after that of loads.
  const int kind = 2 * stores;
  miss.counters = (demand * set_of(kLoadMisses) << kind) | (1 - demand) * set_of(kPrefetches);
  miss.site = site.key;
  miss.line = address >> kLineBits;
  miss.waiter = waiter_of(site.access);
  translate(dtlb_, static_cast<Counter>(kTlbLoadMisses + kind), miss);
  if (!parts_.outer_caches) return;
  find_line({&miss, demand * set_of(kLlcLoadMisses) << kind, lead}, demand * set_of(kLlcLoads)
                                                                        << kind);
}

void MemorySystem::translate(const Tlb& tlb, Counter walks, Incident& miss) const {
  if (!parts_.tlbs) return;
  const Tlb::Result result = tlb.use(miss.line);
  if (result == Tlb::Result::kFirstLevel) return;
  miss.latency += cpu_.second_tlb;
  if (result == Tlb::Result::kSecondLevel) return;
  miss.latency += cpu_.page_walk.latency;
  miss.busy = cpu_.page_walk.interval;
  miss.counters |= set_of(walks);
}

void MemorySystem::find_line(LlcLookup lookup, CounterSet if_beyond_l2) {
  Incident& miss = *lookup.miss;
  miss.counters |= set_of(kL2References);
  if (l2_.use(miss.line)) return add_cost(lookup, cpu_.l2.line);
  miss.counters |= set_of(kL2Misses, kLlcReferences) | if_beyond_l2;
  if (lookup_count_ == kMostLookups) finish_lookups();
  llc_.prefetch(miss.line);
  lookups_[lookup_count_++] = lookup;
}

[[gnu::noinline]] void MemorySystem::finish_lookups() {
  for (const LlcLookup& lookup : std::span(lookups_, std::exchange(lookup_count_, 0))) {
    const size_t age = llc_.promote(lookup.miss->line);
    if (age == cpu_.llc.ways) lookup.miss->counters |= set_of(kLlcMisses) | lookup.if_missing;
    add_cost(lookup, age < own_ways_ ? cpu_.llc.line : cpu_.memory);
  }
}

// A prefetcher gets further ahead the longer it is right.
void MemorySystem::add_cost(const LlcLookup& lookup, Cost cost) const {
  Incident& miss = *lookup.miss;
  miss.latency += cost.latency - std::min(cost.latency, cpu_.l1d.line.latency);
  miss.latency >>= lookup.lead;
  miss.busy += cost.interval;
}

}  // namespace perfslice::model
