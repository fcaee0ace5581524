// The output options, and the printer for reports that consist of grids.
#pragma once

#include <ctime>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "os/output_file.h"
#include "output/grid.h"
#include "output/page/page.h"
#include "output/renderer.h"

namespace perfslice {

// How `stat`, `report` and `diff` are to print, and where.
struct Output {
  Style style;
  std::optional<std::string> path;  // "-" is stdout.
  std::optional<int> fd;            // Without `path` and `fd`, stderr.
  bool append = false;
  bool plain_metric_names = false;
  bool plot = false;
  bool live = false;              // The rows come as the program runs.
  std::optional<time_t> started;  // When the run began, if not now.
  // As typed. They become the style's metrics and charts once the columns are known.
  std::vector<std::string> metric_definitions;
  std::vector<std::string> chart_names;

  bool names_file() const { return path && *path != "-"; }
  // The file is not modified until it is committed. Throws Error.
  std::unique_ptr<OutputFile> open() const;
};

// "Sat Mar  1 12:00:00 2025".
std::string local_date(time_t when);

// Prints grids, with text around them if the format is for people.
class GridPrinter {
 public:
  // Throws Error if the output cannot be written. The file is not modified until there is text.
  explicit GridPrinter(const Output& options, bool takes_html = false);

  const OutputFile& file() const { return *file_; }
  Format format() const { return style_.format; }

  void say(const std::string& line);  // Machine formats leave it out.
  void put(const Grid& grid);
  void put(const PageContent& content) { put_page(content, text_); }  // A whole HTML page.
  void note(const std::string& notice);  // Machine formats send it to stderr.
  TextBuffer& text() { return text_; }
  void flush() { text_.flush(); }
  // Throws Error if any output was lost.
  void finish();

 private:
  Style style_;
  std::unique_ptr<OutputFile> file_;
  TextBuffer text_;
};

}  // namespace perfslice
