#include "model/target_predictors.h"

#include <algorithm>
#include <span>

#include "model/bit_tricks.h"

namespace perfslice::model {
namespace {

constexpr uint16_t kMostConfidence = 2;

}  // namespace

ReturnStack::ReturnStack(uint32_t entries) {
  for (size_t top = 0; top < entries; ++top) {
    moves_[top] = {static_cast<uint8_t>((top + 1) % entries),
                   static_cast<uint8_t>((top + entries - 1) % entries)};
  }
}

[[gnu::noinline]] void ReturnStack::run(ReplayChunk& chunk) {
  size_t top = top_;
  for (const ExecutedPassage* executed :
       std::span(chunk.calls_and_returns, chunk.call_and_return_count)) {
    const ModelledPassage& passage = *executed->passage;
    const size_t returns = passage.taken == Transfer::kReturn;
    const uint64_t error = (addresses_[top] ^ executed[1].passage->pc) * returns;
    top = moves_[top][returns];
    addresses_[top + returns * kMostQueued] = passage.end_pc();
    if (error == 0) [[likely]]
      continue;
    chunk.incidents[ReplayChunk::kReturn].add(
        {executed[1].instruction - 1U, set_of(kBranchMisses, kReturnMisses), passage.taken_site});
  }
  top_ = top;
}

IndirectPredictor::IndirectPredictor(uint32_t entries, Space& space)
    : latest_(space.table<Entry>(kSites)),
      tagged_(space.table<TaggedEntries>(entries)),
      index_shift_(index_shift(entries)) {}

[[gnu::noinline]] void IndirectPredictor::run(ReplayChunk& chunk) {
  Entry* const all_latest = latest_;
  TaggedEntries* const tagged = tagged_;
  const int shift = index_shift_;
  uint64_t targets = targets_;
  for (const ExecutedPassage* executed : std::span(chunk.indirect, chunk.indirect_count)) {
    const uint16_t site = executed->passage->taken_site;
    const auto target = static_cast<uint32_t>(executed[1].passage->pc);
    const uint64_t whole_path = (executed->path * kFactor + site) * kFactor;
    const std::array<uint64_t, kTables> hashes = {
        (PathHistory::recent(executed->path) + site) * kFactor, whole_path, whole_path + targets};
    targets = (targets + target * kFactor) << 3;

    Entry& latest = all_latest[site % kSites];
    std::array<Entry*, kTables> entries;
    Entry* chosen = &latest;
#pragma GCC unroll 4
    for (size_t table = 0; table < kTables; ++table) {
      entries[table] = &tagged[hashes[table] >> shift][table];
      chosen = select(entries[table]->tag == tag_of(hashes[table]), entries[table], chosen);
    }
    Entry& provider = *chosen;
    if (provider.target == target && !executed->unknown) [[likely]] {
      provider.confidence = kMostConfidence;
    } else {
      chunk.incidents[ReplayChunk::kIndirect].add(
          {executed[1].instruction - 1U, set_of(kBranchMisses, kIndirectMisses), site});
      if (provider.target != target && latest.target != 0)
        correct(provider, entries, hashes, target);
    }
    latest.target = target;
  }
  targets_ = targets;
}

void IndirectPredictor::correct(Entry& provider, const std::array<Entry*, kTables>& entries,
                                const std::array<uint64_t, kTables>& hashes, uint32_t target) {
  if (provider.confidence == 0) provider.target = target;
  provider.confidence /= 2;
  const size_t table = std::ranges::find(entries, &provider) - entries.begin();
  for (size_t longer = picker_.first_table(table == kTables ? 0 : table + 1, kTables);
       longer < kTables; ++longer) {
    Entry& entry = *entries[longer];
    if (entry.confidence == 0) {
      entry = {target, tag_of(hashes[longer]), 0};
      return;
    }
    --entry.confidence;
  }
}

}  // namespace perfslice::model
