#pragma once

#include <memory>
#include <string>

#include "cli/output_options.h"
#include "os/output_file.h"
#include "output/grid.h"
#include "output/page.h"
#include "output/text_buffer.h"

namespace perfslice {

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

}  // namespace perfslice
