#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "analysis/summary.h"
#include "cli/output_options.h"
#include "core/layout.h"
#include "os/output_file.h"
#include "output/grid.h"
#include "output/page.h"
#include "output/renderer.h"
#include "output/text_buffer.h"

namespace perfslice {

// Throws Error. It is left as it is until it is committed.
std::unique_ptr<OutputFile> open_output(const OutputOptions& options);

// "Sat Mar  1 12:00:00 2025".
std::string local_date(time_t when);

// One line on stderr.
void tell(const std::string& message);

// Where grids go, with words around them if the format is for people.
class Page {
 public:
  // Throws Error if the output cannot be written, and leaves it as it is until there is text.
  explicit Page(const OutputOptions& options, bool takes_html = false);

  const OutputFile& file() const { return *file_; }
  Format format() const { return style_.format; }

  void say(const std::string& line);  // Machine formats leave it out.
  void put(const Grid& grid);
  void put(const PageContent& content) { put_page(content, text_); }  // The whole of kHtml.
  void note(const std::string& notice);  // Machine formats send it to stderr.
  void flush() { text_.flush(); }
  // Throws Error if any output was lost.
  void finish();

 private:
  Style style_;
  std::unique_ptr<OutputFile> file_;
  TextBuffer text_;
};

// A renderer joined to its file, with stderr for what a machine format has no place for.
class Destination {
 public:
  // Throws Error if the output cannot be written, and leaves it as it is until begin().
  Destination(const OutputOptions& options, const Layout& layout);

  const OutputFile& file() const { return *file_; }
  Renderer& renderer() { return *renderer_; }

  // Called while a write waits for its reader.
  void on_stall(std::function<void()> action) { stalled_ = std::move(action); }

  void begin();
  // One line on stderr, as a comment if a machine format goes there too.
  void tell(const std::string& message) const;
  // Prints the totals, and throws Error if any output was lost. Only a summary for people repeats
  // the `caveats`, since the names of the columns carry them.
  void end(Summary summary, const std::vector<std::string>& caveats);

 private:
  bool shares_stderr() const;
  void print_table_on_stderr(const Summary& summary);

  const OutputOptions& options_;
  const Layout& layout_;
  std::unique_ptr<OutputFile> file_;
  std::function<void()> stalled_;
  TextBuffer text_;
  TextBuffer on_stderr_;
  std::unique_ptr<Renderer> renderer_;
};

}  // namespace perfslice
