#include "runtime/meter/code_rates.h"

#include <span>

#include "model/bit_tricks.h"
#include "runtime/support/address.h"

namespace perfslice::runtime {
namespace {

uint64_t number_of(uint64_t pc) { return pc / 512; }

}  // namespace

CodeRates::Place& CodeRates::place_of(uint64_t pc) const {
  const size_t index = number_of(pc) * model::kFactor >> model::index_shift(kPlaces);
  return *pointer_to<Place>(memory_ + index * (sizeof(Place) + events_ * sizeof(uint64_t)));
}

void CodeRates::add_instructions(uint64_t pc, uint64_t instructions) {
  Place& place = place_of(pc);
  const bool same = place.number == number_of(pc);
  if (!same || place.window != window_) {
    const auto age = [&](uint64_t& count) { count = same ? count / 2 : 0; };
    age(place.instructions);
    for (uint64_t& count : std::span(counts_of(place), events_)) age(count);
    place.number = number_of(pc);
    place.window = window_;
  }
  place.instructions += instructions;
}

void CodeRates::add_count(uint64_t pc, size_t event, uint64_t count) {
  counts_of(place_of(pc))[event] += count;
}

uint64_t CodeRates::rate(uint64_t pc, size_t event, uint64_t otherwise) const {
  // `otherwise` weighs as much as so many instructions of the place's own.
  constexpr uint64_t kPrior = 32768;
  Place& place = place_of(pc);
  if (place.number != number_of(pc)) return otherwise;
  return ((counts_of(place)[event] << kFractionBits) + kPrior * otherwise) /
         (place.instructions + kPrior);
}

}  // namespace perfslice::runtime
