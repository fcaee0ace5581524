#include "analysis/overview/bins.h"

#include <algorithm>

#include "analysis/rows/totals.h"

namespace perfslice {
namespace {

Envelope envelope_of(const Curve& curve, std::span<const Row> rows) {
  Envelope envelope;
  const Curve::Weight weighing = curve.weight();
  for (const Row& row : rows) {
    const std::optional<double> value = curve.of(row);
    if (!value) continue;
    const CodePlace* place = (row.notes & kNotePartial) == 0 ? row.place : nullptr;
    const double weight = weighing.of(row);
    const auto [low, high] = curve.range_of(row, *value);
    envelope.add({low, high, *value * weight, weight, place, place, row.interval, row.address});
  }
  return envelope;
}

}  // namespace

void Envelope::add(const Envelope& other) {
  if (other.low < low) {
    low = other.low;
    at_low = other.at_low;
    low_row = other.low_row;
    low_address = other.low_address;
  }
  if (other.high > high) {
    high = other.high;
    at_high = other.at_high;
  }
  sum += other.sum;
  weight += other.weight;
}

void Bin::add(const Bin& later) {
  if (rows == 0) {
    *this = later;
    return;
  }
  end = later.end;
  rows += later.rows;
  notes |= later.notes;
  doubtful_rows += later.doubtful_rows;
  for (size_t column = 0; column < counts.size(); ++column) counts[column] += later.counts[column];
  for (size_t curve = 0; curve < curves.size(); ++curve) curves[curve].add(later.curves[curve]);
}

void Bins::add(std::span<const Row> rows, uint64_t begin, const std::vector<Curve>& curves) {
  while (!rows.empty()) {
    if (bins_.empty() || bins_.back().rows == rows_per_bin_) {
      bins_.push_back({.begin = begin,
                       .counts = std::vector<uint64_t>(rows[0].counts.size()),
                       .curves = std::vector<Envelope>(curves.size())});
    }
    Bin& bin = bins_.back();
    const auto taken = rows.first(std::min<uint64_t>(rows.size(), rows_per_bin_ - bin.rows));
    for (const Row& row : taken) {
      bin.notes |= row.notes;
      if ((row.notes & kNotesOfTotals) != 0) ++bin.doubtful_rows;
      for (size_t column = 0; column < bin.counts.size(); ++column) {
        if (row.has_count(column)) bin.counts[column] += row.counts[column];
      }
    }
    for (size_t curve = 0; curve < curves.size(); ++curve) {
      bin.curves[curve].add(envelope_of(curves[curve], taken));
    }
    bin.rows += taken.size();
    begin = bin.end = taken.back().position;
    rows = rows.subspan(taken.size());
  }
}

void Bins::halve() {
  merge_pairs(bins_);
  rows_per_bin_ *= 2;
}

std::vector<Bin> Bins::resampled(size_t count) const {
  const uint64_t begin = bins_.front().begin;
  const __uint128_t length = std::max<uint64_t>(bins_.back().end - begin, 1);
  const auto part_at = [&](uint64_t position) {
    return static_cast<size_t>(
        std::min<__uint128_t>((position - begin) * __uint128_t{count} / length, count - 1));
  };
  std::vector<Bin> parts(count, {.curves = std::vector<Envelope>(bins_[0].curves.size())});
  for (const Bin& bin : bins_) {
    // The part in which a bin ends is the next bin's, so that a narrow spike is drawn once.
    const size_t first = part_at(bin.begin);
    const size_t end = &bin == &bins_.back() ? count : std::max(part_at(bin.end), first + 1);
    for (size_t part = first; part < end; ++part) parts[part].add(bin);
  }
  return parts;
}

}  // namespace perfslice
