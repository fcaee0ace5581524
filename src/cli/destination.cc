#include "cli/destination.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <ctime>

#include "cli/output_setup.h"
#include "cli/tell.h"
#include "cli/terminal.h"
#include "core/error.h"
#include "core/text.h"
#include "output/plotter.h"

namespace perfslice {
namespace {

// Appended rows go under the file's header, which therefore has to be theirs too.
bool has_csv_header(const std::string& path, const std::string& header) {
  const std::string start = read_file(path, header.size()).value_or("");
  if (start.empty() || start == header) return !start.empty();
  throw Error("cannot append to " + in_quotes(path) + ": its columns are not " +
                  header.substr(0, header.size() - 1),
              "count the same events, or give -o another file");
}

Style row_style(const OutputOptions& options, const Layout& layout, const OutputFile& file) {
  if (options.format == Format::kMarkdown) {
    throw Error("--format markdown is not for rows",
                "use it with diff, or with report's --summary or --by-function");
  }
  Style style = style_of(options);
  if (options.format == Format::kCsv && options.append && names_file(options) &&
      file.is_regular_file()) {
    style.csv_header = !has_csv_header(*options.path, csv_header(layout, style));
  }
  return style;
}

// perf begins a file with these two lines, and scripts skip them.
std::string started_on(time_t when) { return fmt::format("# started on {}\n\n", local_date(when)); }

}  // namespace

std::string local_date(time_t when) {
  std::array<char, 32> date{};
  return ctime_r(&when, date.data()) != nullptr ? std::string(trimmed(date.data())) : "?";
}

Destination::Destination(const OutputOptions& options, const Layout& layout)
    : options_(options),
      layout_(layout),
      file_(open_output(options)),
      text_([this](std::string_view text) {
        file_->commit();
        file_->write(text, stalled_);
      }),
      on_stderr_([](std::string_view text) { write_all(STDERR_FILENO, text); }) {
  check_not_shown(options.format, *file_);
  const Style style = row_style(options, layout, *file_);
  renderer_ = make_renderer(layout, style, text_);
  if (!options.plot) return;
  if (shares_stderr()) {
    throw Error("--plot and the rows would both go to stderr", "send the rows elsewhere with -o");
  }
  const bool is_beside_rows = options.format != Format::kTable;
  Screen screen = screen_of(is_beside_rows ? STDERR_FILENO : file_->descriptor());
  screen.live &= options.live;
  renderer_ = std::make_unique<Plotter>(layout, style, screen, is_beside_rows ? on_stderr_ : text_,
                                        std::move(renderer_));
}

void Destination::begin() {
  // An earlier document stays until there is a new one.
  if (!is_drawn(options_.format)) file_->commit();
  const bool perf_text = options_.format == Format::kTable || options_.format == Format::kSeparated;
  if (perf_text && names_file(options_))
    text_.put(started_on(options_.started.value_or(time(nullptr))));
  renderer_->begin();
}

bool Destination::shares_stderr() const {
  return options_.format != Format::kTable && file_->is_same_file(STDERR_FILENO);
}

void Destination::tell(const std::string& message) const {
  perfslice::tell(message, shares_stderr());
}

void Destination::end(Summary summary, const std::vector<std::string>& caveats) {
  const Format format = options_.format;
  const bool has_no_totals = format == Format::kCsv || format == Format::kJsonLines ||
                             format == Format::kWide || format == Format::kSvg ||
                             format == Format::kPerfetto;
  const bool table_on_stderr =
      has_no_totals && (options_.summary || (summary.runs > 1 && !shares_stderr()));
  const bool for_people = format == Format::kTable || table_on_stderr;
  for (const std::string& notice : renderer_->notices()) summary.notices.push_back(notice);
  const std::vector<std::string> notices = summary.notices;
  if (for_people || format == Format::kHtml) {
    summary.notices.insert(summary.notices.begin(), caveats.begin(), caveats.end());
  }

  renderer_->end(summary);
  text_.flush();
  if (table_on_stderr) print_table_on_stderr(summary);
  if (!for_people) {
    for (const std::string& notice : notices) tell(notice);
  }
  close_output(*file_);
}

void Destination::print_table_on_stderr(const Summary& summary) {
  make_renderer(layout_, table_style(options_), on_stderr_)->end(summary);
  on_stderr_.flush();
}

}  // namespace perfslice
