#pragma once

#include <string>
#include <vector>

#include "cli/command_line.h"
#include "cli/output_options.h"

namespace perfslice {

// The options of `stat` and `report` that draw the rows.
class ChartFlags {
 public:
  explicit ChartFlags(CommandLine& line);

  bool plot() const { return plot_; }

  // Once `output` has its metrics. Throws Error if the rows of this layout cannot be drawn so.
  void apply(const Layout& layout, OutputOptions& output) const;

 private:
  std::vector<std::string> names_;
  bool plot_ = false;
};

}  // namespace perfslice
