#pragma once

#include <optional>
#include <string>

#include "cli/command_line.h"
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
};

// The options that say how rows are printed, and where: those of `stat` and `report`.
class OutputFlags {
 public:
  explicit OutputFlags(CommandLine& line);

  // After the line is parsed. Throws Error.
  OutputOptions options() const;

 private:
  std::optional<std::string> format_, separator_, output_, log_fd_;
  bool json_ = false;
  bool append_ = false;
  bool big_numbers_ = true;
};

}  // namespace perfslice
