#pragma once

#include <ctime>
#include <optional>
#include <string>
#include <vector>

#include "cli/command_line.h"
#include "cli/metric_options.h"
#include "output/renderer.h"

namespace perfslice {

struct OutputOptions {
  Format format = Format::kTable;
  std::string separator;
  std::optional<std::string> path;  // "-" is stdout.
  std::optional<int> fd;            // With neither, stderr.
  bool append = false;
  bool summary = false;
  bool big_numbers = true;
  std::vector<Metric> metrics;
  bool places = false;
  std::optional<time_t> started;  // If not now.

  bool plot = false;
  bool live = false;  // The rows come as the program runs.
  // These are as in Style.
  std::vector<Curve> charts;
  bool phases = false;
  std::string input;
  Facts facts;
};

// The options that say how rows are printed, and where: those of `stat`, `report` and `diff`.
class OutputFlags {
 public:
  OutputFlags(CommandLine& line, const char* formats);

  // After the line is parsed. Throws Error. The metrics are left to be parsed with their columns.
  OutputOptions options() const;
  // Whether --format names this one, which the caller then writes by itself.
  bool take_format(const std::string& name);
  std::vector<std::string> metrics() const { return metrics_.definitions(); }

 private:
  std::optional<std::string> format_, separator_, output_, log_fd_;
  MetricFlags metrics_;
  bool json_ = false;
  bool append_ = false;
  bool big_numbers_ = true;
};

}  // namespace perfslice
