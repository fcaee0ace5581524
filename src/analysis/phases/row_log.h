#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "analysis/rows/row.h"

namespace perfslice {

// A compact copy of one thread's rows, for finding phases. An entry is one row until halve() merges
// pairs of them.
class RowLog {
 public:
  // `begin` is the clock's count at the start of the first row.
  void add(std::span<const Row> rows, uint64_t begin);
  size_t size() const { return entries_.size(); }
  void halve();

  uint64_t rows() const { return rows_; }
  uint64_t rows_per_entry() const { return rows_per_entry_; }

  uint64_t begin(size_t entry) const { return entry == 0 ? begin_ : entries_[entry - 1].end; }
  uint64_t end(size_t entry) const { return entries_[entry].end; }
  uint64_t count(size_t entry, size_t column) const { return counts_[entry * columns_ + column]; }
  Notes notes(size_t entry) const { return entries_[entry].flags; }
  const Function* function(size_t entry) const { return entries_[entry].function; }  // Or null.
  // The entry's address / 16: just enough to tell two loops apart.
  uint32_t site(size_t entry) const { return entries_[entry].site; }

 private:
  struct Entry {
    uint64_t end = 0;
    const Function* function = nullptr;
    uint32_t site = 0;
    uint8_t flags = 0;

    void add(const Entry& later) {
      *this = {later.end, later.function, later.site, uint8_t(flags | later.flags)};
    }
  };

  std::vector<Entry> entries_;
  std::vector<uint64_t> counts_;
  size_t columns_ = 0;
  uint64_t begin_ = 0;
  uint64_t rows_ = 0;
  uint64_t rows_per_entry_ = 1;
};

}  // namespace perfslice
