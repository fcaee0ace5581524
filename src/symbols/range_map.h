#pragma once

#include <cstdint>
#include <iterator>
#include <map>

namespace perfslice {

// Values for ranges of addresses. A new range replaces whatever it overlaps.
template <typename Value>
class RangeMap {
 public:
  void assign(uint64_t start, uint64_t end, const Value& value) {
    if (start >= end) return;
    split_at(start);
    split_at(end);
    ranges_.erase(ranges_.lower_bound(start), ranges_.lower_bound(end));
    ranges_.emplace(start, Range{end, value});
  }

  const Value* find(uint64_t address) const {
    const auto after = ranges_.upper_bound(address);
    if (after == ranges_.begin()) return nullptr;
    const Range& range = std::prev(after)->second;
    return address < range.end ? &range.value : nullptr;
  }

 private:
  struct Range {
    uint64_t end;
    Value value;
  };

  void split_at(uint64_t address) {
    const auto after = ranges_.lower_bound(address);
    if (after == ranges_.begin()) return;
    Range& range = std::prev(after)->second;
    if (range.end <= address) return;
    ranges_.emplace(address, range);
    range.end = address;
  }

  std::map<uint64_t, Range> ranges_;
};

}  // namespace perfslice
