#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "analysis/totals.h"
#include "core/source.h"

namespace perfslice {

// What is printed at the end. After several runs, every figure is a mean.
struct Summary {
  std::string command;
  uint64_t runs = 0;
  Totals totals;
  Exit exit;
  bool timed = true;  // Whether the times of `exit` are known.
  // The standard error of each mean, as a percentage of it, which is what perf prints.
  std::vector<double> spreads;
  double elapsed_spread = 0;
  std::vector<std::string> notices;
};

// Accumulates runs, in constant memory.
class Repeats {
 public:
  void add(Totals totals, const Exit& exit);
  uint64_t runs() const { return runs_; }
  // Needs a run. The command and the notices are left empty.
  Summary summary() const;

 private:
  // Welford's method, in a type that holds any count exactly.
  class Mean {
   public:
    void add(uint64_t value);
    uint64_t rounded() const;
    double spread_percent() const;

   private:
    long double size_ = 0;
    long double mean_ = 0;
    long double squares_ = 0;
  };

  uint64_t runs_ = 0;
  Totals last_;
  Notes notes_ = 0;
  Notes ending_notes_ = 0;
  bool always_counted_ = true;
  std::vector<Mean> counts_;
  Mean enabled_, running_, wall_, elapsed_, user_, system_;
};

}  // namespace perfslice
