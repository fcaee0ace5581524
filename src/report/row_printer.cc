#include "report/row_printer.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "core/error.h"
#include "core/text.h"
#include "output/charts/plotter.h"
#include "output/formats.h"

namespace perfslice {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// Goes by the locale's name, since the terminal can show UTF-8 even if the locale is not installed.
bool wants_utf8() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const std::string locale = lowercase(variable(name));
    if (!locale.empty()) return locale.find(".utf") != std::string::npos;
  }
  return false;
}

Screen::Size size_of(int fd) {
  constexpr size_t kWidest = 1000;
  winsize window{};
  ioctl(fd, TIOCGWINSZ, &window);
  size_t columns = window.ws_col;
  if (columns == 0) columns = std::strtoul(variable("COLUMNS").c_str(), nullptr, 10);
  Screen::Size size;
  if (columns != 0) size.columns = std::min(columns, kWidest);
  if (window.ws_row != 0) size.lines = window.ws_row;
  return size;
}

// What a plot may use on this descriptor. Anything but a terminal gets no escape codes.
Screen screen_of(int fd) {
  const bool takes_codes = isatty(fd) != 0 && variable("TERM") != "dumb";
  return {.size = [fd] { return size_of(fd); },
          .unicode = wants_utf8(),
          .colour = takes_codes && variable("NO_COLOR").empty(),
          .live = takes_codes};
}

// Whether the file to append to already has this header. Throws Error if it has another.
bool has_csv_header(const std::string& path, const std::string& header) {
  const std::string start = read_file(path, header.size()).value_or("");
  if (start.empty() || start == header) return !start.empty();
  throw Error("cannot append to " + in_quotes(path) + ": its columns are not " +
                  header.substr(0, header.size() - 1),
              "count the same events, or give -o another file");
}

}  // namespace

RowPrinter::RowPrinter(const Job& job, const Query& query, const Output& output, Locator* locator)
    : job_(job),
      output_(output),
      layout_(result_layout(job.layout, query)),
      file_(output.open()),
      text_([this](std::string_view text) {
        file_->commit();
        file_->write(text);
      }),
      on_stderr_([](std::string_view text) { write_all(STDERR_FILENO, text); }),
      renderer_(choose_renderer()),
      pipeline_(job, query, *renderer_, locator) {
  next_ = &pipeline_;
}

std::unique_ptr<Renderer> RowPrinter::choose_renderer() {
  Style style = output_.style;
  if (style.format == Format::kCsv && output_.append && output_.names_file() &&
      file_->is_regular_file()) {
    style.csv_header = !has_csv_header(*output_.path, csv_header(layout_, style));
  }
  std::unique_ptr<Renderer> renderer = make_renderer(layout_, style, text_);
  if (!output_.plot) return renderer;
  if (shares_stderr()) {
    throw Error("--plot and the rows would both go to stderr", "send the rows elsewhere with -o");
  }
  const bool is_beside_rows = style.format != Format::kTable;
  Screen screen = screen_of(is_beside_rows ? STDERR_FILENO : file_->descriptor());
  screen.live &= output_.live;
  return std::make_unique<Plotter>(layout_, style, screen, is_beside_rows ? on_stderr_ : text_,
                                   std::move(renderer));
}

// If so, our messages must be comments, which a parser of the rows skips.
bool RowPrinter::shares_stderr() const {
  return output_.style.format != Format::kTable && file_->is_same_file(STDERR_FILENO);
}

void RowPrinter::run_began(int32_t command_pid) {
  if (pipeline_.runs() == 0) {
    const Format format = output_.style.format;
    if (!job_.announcement.empty()) tell(job_.announcement, shares_stderr());
    // A drawn format keeps the earlier file until the new document is written.
    if (!is_drawn(format)) file_->commit();
    // perf begins a file with these two lines, and scripts skip them.
    if ((format == Format::kTable || format == Format::kSeparated) && output_.names_file()) {
      text_.put("# started on " + local_date(output_.started.value_or(time(nullptr))) + "\n\n");
    }
    renderer_->begin();
  }
  pipeline_.run_began(command_pid);
}

void RowPrinter::run_ended(const Outcome& outcome) {
  file_->drain();
  pipeline_.run_ended(outcome);
}

void RowPrinter::end() {
  file_->drain();
  renderer_->idle();
  if (pipeline_.runs() == 0) return;
  print_summary();
  file_->close();
}

void RowPrinter::print_summary() {
  const Style& style = output_.style;
  Summary summary = pipeline_.summary();
  const bool table_on_stderr = !traits_of(style.format).has_totals &&
                               (style.summary_lines || (summary.runs > 1 && !shares_stderr()));
  const bool has_table = style.format == Format::kTable || table_on_stderr;

  for (const std::string& notice : renderer_->notices()) summary.notices.push_back(notice);
  const std::vector<std::string> notices = summary.notices;
  // Only people need the caveats, since the names of the columns carry them.
  if (has_table || style.format == Format::kHtml) {
    const std::vector<std::string> caveats = pipeline_.caveats();
    summary.notices.insert(summary.notices.begin(), caveats.begin(), caveats.end());
  }
  renderer_->end(summary);
  text_.flush();

  if (table_on_stderr) {
    const Style table{.thousands_mark = style.thousands_mark,
                      .decimal_mark = style.decimal_mark,
                      .metrics = style.metrics};
    make_renderer(layout_, table, on_stderr_)->end(summary);
    on_stderr_.flush();
  }
  if (has_table) return;
  for (const std::string& notice : notices) tell(notice, shares_stderr());
}

}  // namespace perfslice
