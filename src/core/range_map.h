#pragma once

#include <cstdint>
#include <iterator>
#include <map>

namespace perfslice {

// A map from address ranges to values. A new range replaces whatever it overlaps.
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

  // Whether every address in [start, end) maps to `value`.
  bool holds(uint64_t start, uint64_t end, const Value& value) const {
    auto next = ranges_.upper_bound(start);
    if (next != ranges_.begin()) --next;
    for (; start < end; start = next++->second.end) {
      if (next == ranges_.end() || start < next->first || start >= next->second.end) return false;
      if (next->second.value != value) return false;
    }
    return true;
  }

  // Calls `visit` with the start, end and value of each range, in order.
  template <typename Visit>
  void for_each(Visit visit) const {
    for (const auto& [start, range] : ranges_) visit(start, range.end, range.value);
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
