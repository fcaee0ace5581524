#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "analysis/summary.h"
#include "cli/output_options.h"
#include "core/layout.h"
#include "os/output_file.h"
#include "output/renderer.h"
#include "output/text_buffer.h"

namespace perfslice {

// "Sat Mar  1 12:00:00 2025".
std::string local_date(time_t when);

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
