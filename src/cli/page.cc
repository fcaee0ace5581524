#include "cli/page.h"

#include "cli/output_setup.h"
#include "cli/tell.h"
#include "core/error.h"
#include "core/text.h"

namespace perfslice {

Page::Page(const OutputOptions& options, bool takes_html)
    : style_(style_of(options)), file_(open_output(options)), text_([this](std::string_view text) {
        file_->commit();
        file_->write(text);
      }) {
  if (is_drawn(options.format) && !(takes_html && options.format == Format::kHtml)) {
    throw Error("this report cannot be drawn in that --format",
                takes_html ? "choose html, table, markdown, csv or jsonl"
                           : "choose table, markdown, csv or jsonl");
  }
  check_not_shown(options.format, *file_);
}

void Page::say(const std::string& line) {
  if (!is_for_people(style_.format)) return;
  text_.put(style_.format == Format::kMarkdown ? markdown_text(line) + "\n\n"
                                               : " " + printable(line) + "\n\n");
}

void Page::put(const Grid& grid) {
  put_grid(grid, style_, text_);
  if (is_for_people(style_.format)) text_.put('\n');
}

void Page::note(const std::string& notice) {
  if (!is_for_people(style_.format)) return tell(notice);
  text_.put(style_.format == Format::kMarkdown ? "- " + markdown_text(notice) + ".\n"
                                               : " Note: " + printable(notice) + ".\n");
}

void Page::finish() {
  text_.flush();
  close_output(*file_);
}

}  // namespace perfslice
