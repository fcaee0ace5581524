#include "model/timing_memo.h"

#include <algorithm>
#include <bit>

namespace perfslice::model {
namespace {

// What a miss would cost if nothing hid it, or one cycle for a branch.
uint64_t size_of(const Incident& miss) { return miss.latency + miss.busy + kCycle; }

size_t magnitude_of(uint64_t size, size_t magnitudes) {
  return std::min<size_t>(std::bit_width(size / 128), magnitudes - 1);
}

// One more sample for a mean of about the last 32.
class Sample {
 public:
  Sample(uint64_t size, uint32_t& weight) : size_(size) {
    constexpr uint64_t kRemembered = 32;
    const uint64_t own = std::min<uint64_t>(size, 1 << 20);
    weight = std::min(weight + own, kRemembered * own);
    share_ = static_cast<int64_t>((own << kShareBits) / weight);
  }

  void add_to(uint32_t& rate, uint64_t fine_time) const {
    const auto own = static_cast<int64_t>(std::min<uint64_t>(fine_time / size_, UINT32_MAX));
    rate += ((own - rate) * share_ + (1 << kShareBits) / 2) >> kShareBits;
  }

 private:
  static constexpr int kShareBits = 16;

  uint64_t size_;
  int64_t share_;
};

}  // namespace

TimingMemo::TimingMemo(Space& space)
    : passages_(space.table<PassageTimings>(2)),
      misses_(space.table<std::array<MissTimings, kMagnitudes>>(kMissLists)) {}

void TimingMemo::learn_passages(const ReplayChunk& chunk) {
  const Incident* bubble = chunk.incidents[ReplayChunk::kBubble].begin();
  for (const ExecutedPassage& executed : chunk.passages()) {
    const ExecutedPassage& next = (&executed)[1];
    const uint64_t bubbles = bubble->instruction < next.instruction ? bubble++->stall : 0;
    PassageTimings& timings = passages_[executed.decodes];
    const auto teach = [&](size_t site) {
      const Sample sample(executed.passage->instructions, timings.weights[site]);
      sample.add_to(timings.rates[site].base, next.base_time - executed.base_time);
      sample.add_to(timings.rates[site].bubbles, bubbles * kFineCycle);
    };
    if (timings.weights[executed.timing_site] == 0) teach(kBranchSites);
    teach(executed.timing_site);
    if (executed.decodes) rates_if_decoded(executed.timing_site);
  }
}

void TimingMemo::MissTimings::learn(const Incident& miss) {
  constexpr uint64_t kRemembered = 1024;
  const uint64_t size = size_of(miss);
  const uint64_t stall = miss.stall * kCycle;
  const uint64_t forecast =
      sites.back().weight != 0 ? size * rate_at(miss.site) >> kFineBits : stall;
  recent_stalls += stall - recent_stalls / kRemembered;
  recent_forecasts += forecast - recent_forecasts / kRemembered;
  // This keeps the scale near 1 while there is little to go by.
  const uint64_t prior = 4 * size;
  scale = ((recent_stalls + prior) << kFineBits) / (recent_forecasts + prior);
  scale = std::max<Rate>(scale, 1);

  const auto teach = [&](MissTiming& timing) {
    Sample(size, timing.weight).add_to(timing.stall, stall << kFineBits);
  };
  if (sites[miss.site % kMissSites].weight == 0) teach(sites.back());
  teach(sites[miss.site % kMissSites]);
}

void TimingMemo::learn(const ReplayChunk& chunk) {
  learn_passages(chunk);
  for (size_t list = 0; list < kMissLists; ++list) {
    for (const Incident& miss : chunk.incidents[list])
      misses_[list][magnitude_of(size_of(miss), kMagnitudes)].learn(miss);
  }
}

// Every passage is decoded before it comes from the op cache. So this is where it gets its
// stand-in, and the usual case needs no test.
[[gnu::noinline]] const TimingMemo::PassageRates* TimingMemo::rates_if_decoded(uint16_t site) {
  PassageTimings& cached = passages_[0];
  const PassageTimings& decoded = passages_[1];
  if (cached.weights[site] == 0) cached.rates[site] = cached.rates.back();
  return &decoded.rates[decoded.weights[site] != 0 ? site : kBranchSites];
}

void TimingMemo::recall(ReplayChunk& chunk, FrontEnd& front_end) {
  recall_passages(chunk, front_end);
  recall_stalls(chunk);
}

[[gnu::noinline]] void TimingMemo::recall_passages(ReplayChunk& chunk, FrontEnd& front_end) {
  // Bubbles are charged in lumps, since each takes an incident.
  constexpr uint64_t kLump = 32 * kFineCycle;
  const PassageRates* const cached = passages_[0].rates.data();
  FrontEnd in_registers = front_end;
  uint64_t time = chunk.executed_passages->base_time;
  uint64_t bubbles = owed_[ReplayChunk::kBubble];
  for (ExecutedPassage& executed : std::span(chunk.executed_passages, chunk.passage_count)) {
    const uint64_t instructions = (&executed)[1].instruction - executed.instruction;
    const PassageRates* rates = &cached[executed.timing_site];
    if (in_registers.fetch(executed.timing_site, instructions).decodes) [[unlikely]]
      rates = rates_if_decoded(executed.timing_site);
    (&executed)[1].base_time = time += rates->base * instructions;
    bubbles += rates->bubbles * instructions;
    if (bubbles < kLump) [[likely]]
      continue;
    chunk.incidents[ReplayChunk::kBubble].add(
        {.instruction = (&executed)[1].instruction - 1U, .stall = bubbles / kFineCycle});
    bubbles %= kFineCycle;
  }
  owed_[ReplayChunk::kBubble] = bubbles;
  front_end = in_registers;
}

void TimingMemo::recall_stalls(ReplayChunk& chunk) {
  for (size_t list = 0; list < kMissLists; ++list) {
    uint64_t time = owed_[list];
    uint64_t charged = 0;
    for (Incident& miss : chunk.incidents[list]) {
      const uint64_t size = size_of(miss);
      const auto& timings = misses_[list][magnitude_of(size, kMagnitudes)];
      // A miss that is longer than any so far, as a string may be, takes all of its time.
      time += timings.scale != 0
                  ? size * (uint64_t{timings.rate_at(miss.site)} * timings.scale >> kFineBits)
                  : (size - kCycle) << kFineBits;
      miss.stall = time / kFineCycle - charged;
      charged += miss.stall;
    }
    owed_[list] = time % kFineCycle;
  }
}

}  // namespace perfslice::model
