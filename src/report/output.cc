#include "report/output.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>

#include "core/error.h"
#include "core/text.h"

namespace perfslice {

std::unique_ptr<OutputFile> Output::open() const {
  const int descriptor = path ? STDOUT_FILENO : fd.value_or(STDERR_FILENO);
  const std::string name = path ? "stdout" : fd ? fmt::format("descriptor {}", *fd) : "stderr";
  auto file = names_file() ? std::make_unique<OutputFile>(*path, append)
                           : std::make_unique<OutputFile>(descriptor, name);
  if (style.format == Format::kHtml && isatty(file->descriptor()) != 0) {
    throw Error("--format html: a page is not for a terminal", "add -o run.html, or use --plot");
  }
  return file;
}

std::string local_date(time_t when) {
  std::array<char, 32> date{};
  return ctime_r(&when, date.data()) != nullptr ? std::string(trimmed(date.data())) : "?";
}

GridPrinter::GridPrinter(const Output& options, bool takes_html)
    : style_(options.style), file_(options.open()), text_([this](std::string_view text) {
        file_->commit();
        file_->write(text);
      }) {
  winsize window{};
  if (ioctl(file_->descriptor(), TIOCGWINSZ, &window) == 0) style_.width = window.ws_col;
  if (is_drawn(style_.format) && !(takes_html && style_.format == Format::kHtml)) {
    throw Error("this report cannot be drawn in that --format",
                takes_html ? "choose html, table, markdown, csv or jsonl"
                           : "choose table, markdown, csv or jsonl");
  }
}

void GridPrinter::say(const std::string& line) {
  if (!is_for_people(style_.format)) return;
  text_.put(style_.format == Format::kMarkdown ? markdown_text(line) + "\n\n"
                                               : " " + printable(line) + "\n\n");
}

void GridPrinter::put(const Grid& grid) {
  put_grid(grid, style_, text_);
  if (is_for_people(style_.format)) text_.put('\n');
}

void GridPrinter::note(const std::string& notice) {
  if (!is_for_people(style_.format)) return tell(notice);
  text_.put(style_.format == Format::kMarkdown ? "- " + markdown_text(notice) + ".\n"
                                               : " Note: " + printable(notice) + ".\n");
}

void GridPrinter::finish() {
  text_.flush();
  file_->close();
}

}  // namespace perfslice
