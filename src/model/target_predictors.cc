#include "model/target_predictors.h"

#include <algorithm>
#include <span>

#include "model/bit_tricks.h"

namespace perfslice::model {
namespace {

constexpr uint16_t kMostConfidence = 2;

}  // namespace

ReturnStack::ReturnStack(uint32_t entries, Space& space) : stack_(space.table<Stack>(1)) {
  for (size_t top = 0; top < entries; ++top) {
    moves_[top] = {static_cast<uint8_t>((top + 1) % entries),
                   static_cast<uint8_t>((top + entries - 1) % entries)};
  }
}

[[gnu::noinline]] void ReturnStack::run(const SortedBranches& branches, FetchWork& work) {
  Stack& stack = *stack_;
  size_t top = stack.top;
  for (const size_t passage :
       std::span(branches.calls_and_returns).first(branches.call_and_return_count)) {
    const Outline* outline = &work.outlines[passage];
    const uint32_t returns = outline->taken() == Transfer::kReturn;
    const uint32_t error = (stack.addresses[top] ^ outline[1].pc) * returns;
    top = moves_[top][returns];
    stack.addresses[top + returns * kMostQueued] = outline->pc + outline->bytes;
    if (error != 0) [[unlikely]]
      work.add(FetchMiss::kReturn, passage);
  }
  stack.top = top;
}

IndirectPredictor::IndirectPredictor(uint32_t entries, Space& space)
    : lasting_(space.table<Lasting>(1)),
      tagged_(space.table<TaggedEntries>(entries)),
      index_shift_(index_shift(entries)) {}

[[gnu::noinline]] void IndirectPredictor::run(const SortedBranches& branches, FetchWork& work) {
  Entry* const all_latest = lasting_->latest.data();
  TaggedEntries* const tagged = tagged_;
  const int shift = index_shift_;
  uint64_t targets = lasting_->targets;
  for (const size_t branch : std::span(branches.indirect).first(branches.indirect_count)) {
    const size_t passage = branch % SortedBranches::kUnknown;
    const uint16_t site = work.outlines[passage].last_site();
    const uint32_t target = work.outlines[passage + 1].pc;
    const uint64_t path = branches.paths[passage];
    const uint64_t whole_path = (path * kFactor + site) * kFactor;
    const std::array<uint64_t, kTables> hashes = {(PathHistory::recent(path) + site) * kFactor,
                                                  whole_path, whole_path + targets};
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
    if (provider.target == target && branch < SortedBranches::kUnknown) [[likely]] {
      provider.confidence = kMostConfidence;
    } else {
      work.add(FetchMiss::kIndirect, passage);
      if (provider.target != target && latest.target != 0)
        correct(provider, entries, hashes, target);
    }
    latest.target = target;
  }
  lasting_->targets = targets;
}

void IndirectPredictor::correct(Entry& provider, const std::array<Entry*, kTables>& entries,
                                const std::array<uint64_t, kTables>& hashes, uint32_t target) {
  if (provider.confidence == 0) provider.target = target;
  provider.confidence /= 2;
  const size_t table = std::ranges::find(entries, &provider) - entries.begin();
  for (size_t longer = lasting_->picker.first_table(table == kTables ? 0 : table + 1, kTables);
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
