#include "cli/output_setup.h"

#include <fmt/core.h>
#include <langinfo.h>
#include <unistd.h>

#include <clocale>

#include "core/error.h"
#include "core/text.h"
#include "output/grid.h"

namespace perfslice {

bool names_file(const OutputOptions& options) { return options.path && *options.path != "-"; }

// The process's own locale stays "C", so that nothing else can depend on the user's.
Style table_style(const OutputOptions& options) {
  Style style;
  style.metrics = options.metrics;
  if (const locale_t numeric = newlocale(LC_NUMERIC_MASK, "", nullptr)) {
    if (options.big_numbers) style.thousands_mark = nl_langinfo_l(THOUSEP, numeric);
    style.decimal_mark = nl_langinfo_l(RADIXCHAR, numeric);
    freelocale(numeric);
  }
  return style;
}

Style style_of(const OutputOptions& options) {
  Style style = is_for_people(options.format) ? table_style(options) : Style();
  style.format = options.format;
  style.separator = options.separator;
  style.summary_lines = options.summary;
  style.metrics = options.metrics;
  style.places = options.places;
  style.charts = options.charts;
  style.phases = options.phases;
  style.input = options.input;
  style.facts = options.facts;
  return style;
}

std::unique_ptr<OutputFile> open_output(const OutputOptions& options) {
  if (names_file(options)) return std::make_unique<OutputFile>(*options.path, options.append);
  if (options.path) return std::make_unique<OutputFile>(STDOUT_FILENO, "stdout");
  if (!options.fd) return std::make_unique<OutputFile>(STDERR_FILENO, "stderr");
  return std::make_unique<OutputFile>(*options.fd, fmt::format("descriptor {}", *options.fd));
}

void check_not_shown(Format format, const OutputFile& file) {
  if (format == Format::kHtml && isatty(file.descriptor()) != 0) {
    throw Error("--format html: a page is not for a terminal", "add -o run.html, or use --plot");
  }
}

void check_spares_program(const OutputFile& file, const std::string& program) {
  if (!file.is_regular_file() || !file.is_same_file(program)) return;
  throw Error("the output would overwrite the program " + in_quotes(program),
              "give -o another file");
}

void close_output(OutputFile& file) {
  if (const std::optional<Error> failure = file.finish()) throw Error(*failure);
}

}  // namespace perfslice
