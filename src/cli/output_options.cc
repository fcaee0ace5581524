#include "cli/output_options.h"

#include <algorithm>
#include <climits>

#include "core/error.h"
#include "core/text.h"
#include "events/quantity.h"

namespace perfslice {
namespace {

std::string separator_of(const std::string& text) {
  if (text == "\\t") return "\t";
  if (text.empty() || text.find_first_of("0123456789.\"\r\n") != std::string::npos) {
    throw Error("-x: " + in_quotes(text) + " cannot separate fields",
                "choose one without digits, dots, quotes or newlines, as in -x,");
  }
  // `-x -- ls` and `-x -e cycles` have left the separator out.
  if (text.size() > 1 && text[0] == '-') {
    throw Error("-x takes a separator, but " + in_quotes(text) + " follows it", "write -x,");
  }
  return text;
}

}  // namespace

OutputFlags::OutputFlags(CommandLine& line, const char* formats)
    : metrics_(line, "Print this too, as in mpki=1000*branch-misses/instructions; repeat it") {
  line.value("--format", format_, "NAME", formats);
  line.value("-x,--field-separator", separator_, "SEP", "perf's separated fields");
  line.flag("-j,--json-output", json_, "perf's JSON");
  line.value("-o,--output", output_, "FILE", "Write to FILE, or - for stdout");
  line.flag("--append", append_, "Add to FILE rather than replace it");
  line.value("--log-fd", log_fd_, "N", "Write to this open descriptor");
  line.flag("-B,--big-num", big_numbers_,
            "Group digits in the table as the locale does (the default)");
  line.flag("--no-big-num", big_numbers_, "Do not group digits", false);
}

bool OutputFlags::take_format(const std::string& name) {
  if (!format_ || lowercase(trimmed(*format_)) != name) return false;
  format_ = "table";
  return true;
}

OutputOptions OutputFlags::options() const {
  if (int{format_.has_value()} + int{separator_.has_value()} + int{json_} > 1) {
    throw Error("-x, -j and --format each choose a format", "give only one of them");
  }
  if (output_ && log_fd_) {
    throw Error("-o and --log-fd each say where output goes", "give only one of them");
  }
  if (output_ == "--" || output_ == "") {
    throw Error("-o has no file name", "give one, or - for stdout");
  }
  OutputOptions output{.path = output_,
                       .append = append_,

                       .big_numbers = big_numbers_};
  if (format_) {
    output.format = choose<Format>("--format", *format_,
                                   {{"table", Format::kTable},
                                    {"csv", Format::kCsv},
                                    {"jsonl", Format::kJsonLines},
                                    {"wide", Format::kWide},
                                    {"markdown", Format::kMarkdown},
                                    {"html", Format::kHtml},
                                    {"svg", Format::kSvg},
                                    {"perfetto", Format::kPerfetto}});
  }
  if (append_ && is_drawn(output.format)) {
    throw Error("--append: this format is one whole document", "give -o another file");
  }
  if (json_) output.format = Format::kJson;
  if (separator_) {
    output.format = Format::kSeparated;
    output.separator = separator_of(*separator_);
  }
  if (log_fd_) {
    output.fd = static_cast<int>(std::min<uint64_t>(parse_count(*log_fd_, "--log-fd"), INT_MAX));
  }
  return output;
}

}  // namespace perfslice
