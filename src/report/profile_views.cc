#include "report/profile_views.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "analysis/metrics/ratio.h"
#include "analysis/rows/column_notes.h"
#include "core/error.h"
#include "core/text.h"
#include "output/export/profiles.h"
#include "output/fields.h"
#include "output/grids.h"
#include "output/trace/x86_names.h"
#include "report/tables.h"
#include "symbols/debug_package.h"
#include "symbols/function_names.h"

namespace perfslice {
namespace {

constexpr size_t kMostStacks = 50'000;

std::string source_text(const ProfiledCode& code, uint32_t source, uint32_t line, bool is_short) {
  if (source == 0) return "";
  return fmt::format("{}:{}", is_short ? base_name(code.texts[source]) : code.texts[source], line);
}

// The lines of a source file, with tabs as spaces; none if it cannot be read.
std::vector<std::string> lines_of_source(const std::string& path) {
  constexpr size_t kLargest = 64 << 20;
  struct stat info {};
  if (stat(path.c_str(), &info) != 0 || !S_ISREG(info.st_mode)) return {};
  std::vector<std::string> lines(1);
  for (const char letter : read_file(path, kLargest).value_or("")) {
    if (letter == '\n') {
      lines.emplace_back();
    } else if (letter != '\r') {
      lines.back().append(letter == '\t' ? 8 - lines.back().size() % 8 : 1,
                          letter == '\t' ? ' ' : letter);
    }
  }
  return lines;
}

class ProfileTables {
 public:
  ProfileTables(const Recording& recording, const ProfileSum& sum, const Query& query,
                const Output& output, Notes notes, GridPrinter& printer)
      : recording_(recording),
        layout_(layout_of_profile(recording.job())),
        sum_(sum),
        code_(sum.code()),
        top_(query.top),
        by_(query.by.value_or(Metric::of_column(code_.columns[0]))),
        ipc_(Ratio::instructions_per_cycle(layout_.columns)),
        for_people_(is_for_people(printer.format())),
        is_exact_(recording.job().profile),
        notes_(notes),
        printer_(printer) {
    const auto is_profiled = [&](size_t column) {
      return std::ranges::count(code_.columns, column) != 0;
    };
    if (!std::ranges::all_of(by_.parts(), is_profiled)) {
      throw Error("--by: a profile has no counts of call: events or of the kernel's",
                  "name another event");
    }
    key_ = std::ranges::find(code_.columns, by_.single_column().value_or(code_.columns[0])) -
           code_.columns.begin();
    std::ranges::copy_if(
        output.style.metrics, std::back_inserter(metrics_),
        [&](const Metric& metric) { return std::ranges::all_of(metric.parts(), is_profiled); });
  }

  const Layout& layout() const { return layout_; }
  size_t key() const { return key_; }

  void put_functions() {
    std::vector<FunctionCounts> functions = by_function(sum_);
    rank(functions, &FunctionCounts::own);
    std::vector<std::string> header = count_names();
    for (const size_t column : inclusive_columns())
      header.push_back(for_people_ ? "inclusive" : "inclusive:" + name_of(column));
    if (is_exact_) header.emplace_back("calls");
    Grid grid = grid_of(header, {"function", "file"});
    for (const FunctionCounts& each : functions) {
      std::vector<Cell> cells = count_cells(each.own);
      for (const size_t column : inclusive_columns()) cells.emplace_back(each.inclusive[column]);
      if (is_exact_) cells.emplace_back(each.calls);
      add_row(cells, {code_.name_of(each.function), binary_of(each.function)}, grid);
    }
    put("The functions of", grid);
  }

  void put_lines() {
    std::vector<LineCounts> lines = by_line(sum_);
    const bool has_lines = std::ranges::any_of(lines, &LineCounts::source);
    rank(lines, &LineCounts::counts);
    Grid grid = grid_of(count_names(), {"source", "function", "file"});
    for (const LineCounts& each : lines) {
      add_row(count_cells(each.counts),
              {source_text(code_, each.source, each.line, for_people_),
               code_.name_of(each.function), binary_of(each.function)},
              grid);
    }
    put("The source lines of", grid);
    if (!has_lines) printer_.note("no line is known; compile with -g");
  }

  void put_callers(const std::string& typed) {
    struct Caller {
      uint64_t calls = 0;
      std::vector<uint64_t> counts;
    };
    // The caller, its source and line, and the callee.
    using Key = std::tuple<uint32_t, uint32_t, uint32_t, uint32_t>;
    if (!is_exact_ && !recording_.job().call_chains) {
      throw Error(recording_.name() + " holds no call stacks", "record it with --profile or -g");
    }
    const std::set<uint32_t> callees = functions_named(typed);
    std::map<Key, Caller> sums;
    for (size_t id = 0; id < sum_.calls().size(); ++id) {
      if (!callees.contains(code_.calls[id].callee) || is_zero(sum_.calls()[id])) continue;
      const ProfiledCode::Instruction& site = code_.instructions[code_.calls[id].instruction];
      Caller& caller = sums[{site.function, site.source, site.line, code_.calls[id].callee}];
      caller.calls += sum_.calls()[id][0];
      caller.counts.resize(code_.width());
      add_counts(sum_.calls()[id].subspan(1), caller.counts);
    }
    std::vector<std::pair<Key, Caller>> callers(sums.begin(), sums.end());
    rank(callers,
         [](const auto& each) -> const std::vector<uint64_t>& { return each.second.counts; });
    std::vector<std::string> header = count_names();
    if (is_exact_) header.emplace_back("calls");
    const bool names_callee = !for_people_ || callees.size() > 1;
    std::vector<std::string> names = {"source", "caller", "file"};
    if (names_callee) names.emplace_back("callee");
    Grid grid = grid_of(header, names);
    for (const auto& [key, caller] : callers) {
      const auto [function, source, line, callee] = key;
      std::vector<Cell> cells = count_cells(caller.counts);
      if (is_exact_) cells.emplace_back(caller.calls);
      std::vector<Cell> texts = {source_text(code_, source, line, for_people_),
                                 code_.name_of(function), binary_of(function)};
      if (names_callee) texts.emplace_back(code_.name_of(callee));
      add_row(cells, texts, grid);
    }
    put("The inclusive counts of " + in_quotes(typed) + " by caller, in", grid);
  }

  void put_annotated(const std::string& typed, bool disassembles) {
    const std::set<uint32_t> functions = functions_named(typed);
    std::vector<LineCounts> lines = by_line(sum_);
    std::erase_if(lines,
                  [&](const LineCounts& each) { return !functions.contains(each.function); });
    const bool has_text = std::ranges::any_of(
        lines, [&](const LineCounts& each) { return !text_of(each.source).empty(); });
    put(in_quotes(typed) + " in",
        has_text && !disassembles ? source_grid(lines) : code_grid(functions));
    for (const auto& [source, text] : sources_) {
      struct stat info {};
      if (has_text && !disassembles && stat(code_.texts[source].c_str(), &info) == 0 &&
          info.st_mtime > recording_.started().value_or(info.st_mtime)) {
        printer_.note(in_quotes(code_.texts[source]) +
                      " has changed since the run, so its text may not be that of the counts");
      }
    }
  }

 private:
  const std::string& name_of(size_t column) const {
    return layout_.columns[code_.columns[column]].name;
  }
  std::string binary_of(uint32_t function) const {
    return for_people_ ? base_name(code_.binary_of(function)) : code_.binary_of(function);
  }

  std::vector<size_t> inclusive_columns() const {
    std::vector<size_t> columns;
    for (size_t column = 0; column < code_.width(); ++column) {
      if (!for_people_ || column == key_) columns.push_back(column);
    }
    return columns;
  }

  // Valid until the next call.
  Row row_of(std::span<const uint64_t> counts) {
    wide_.assign(layout_.columns.size(), 0);
    for (size_t column = 0; column < counts.size(); ++column)
      wide_[code_.columns[column]] = counts[column];
    return {.counts = wide_};
  }

  template <typename Entry, typename Counts>
  void rank(std::vector<Entry>& entries, Counts counts) {
    std::ranges::stable_sort(entries, std::greater(), [&](const Entry& each) {
      return by_.of(row_of(std::invoke(counts, each))).value_or(-HUGE_VAL);
    });
    if (top_ != 0 && top_ < entries.size()) entries.resize(top_);
  }

  std::vector<std::string> count_names() const {
    std::vector<std::string> names = {"share"};
    TimeCells(layout_.columns, code_.columns[key_]).add_names(for_people_, names);
    for (size_t column = 0; column < code_.width(); ++column) names.push_back(name_of(column));
    if (ipc_) names.push_back(name_of_ipc());
    for (const Metric& metric : metrics_) names.push_back(metric.label(layout_.columns));
    return names;
  }
  std::string name_of_ipc() const {
    return layout_.columns[*ipc_->denominator()].name.starts_with("sampled/")
               ? "IPC (sampled)"
               : ipc_->short_name(layout_.columns);
  }

  std::vector<Cell> count_cells(std::span<const uint64_t> counts) {
    const auto all = static_cast<double>(sum_.total()[key_]);
    std::vector<Cell> cells = {
        all != 0 ? Cell(Percent{100 * static_cast<double>(counts[key_]) / all}) : Cell()};
    row_of(sum_.total());
    const std::vector<uint64_t> whole = wide_;
    TimeCells(layout_.columns, code_.columns[key_]).add(row_of(counts).counts, whole, cells);
    cells.insert(cells.end(), counts.begin(), counts.end());
    if (ipc_) cells.push_back(cell_of(ipc_->value(row_of(counts))));
    for (const Metric& metric : metrics_) cells.push_back(cell_of(metric.of(row_of(counts))));
    return cells;
  }

  // Names can be very long, so people get them last.
  Grid grid_of(std::vector<std::string> numbers, const std::vector<std::string>& names) const {
    if (!for_people_ || notes_ != 0) numbers.emplace_back("note");
    numbers.insert(for_people_ ? numbers.end() : numbers.begin(), names.begin(), names.end());
    return {numbers};
  }
  void add_row(std::vector<Cell> numbers, const std::vector<Cell>& names, Grid& grid) const {
    if (!for_people_ || notes_ != 0) numbers.emplace_back(note_text(notes_));
    numbers.insert(for_people_ ? numbers.end() : numbers.begin(), names.begin(), names.end());
    grid.rows.push_back(std::move(numbers));
  }

  void put(const std::string& subject, const Grid& grid) {
    printer_.say(fmt::format("{} {}, {}:", subject, in_quotes(joined(recording_.job().subject)),
                             is_exact_ ? "counted exactly" : "sampled where each row ended"));
    printer_.put(grid);
  }

  std::set<uint32_t> functions_named(const std::string& typed) const {
    std::set<uint32_t> found;
    std::vector<std::string> names;
    bool is_inlined = false;
    for (uint32_t function = ProfiledCode::kFirstReal; function < code_.functions.size();
         ++function) {
      const std::string& name = code_.name_of(function);
      const bool matches = names_function(typed, name);
      is_inlined |= matches && code_.functions[function].inlined;
      if (matches && !code_.functions[function].inlined) found.insert(function);
      names.push_back(name.substr(0, name.find('(')));
    }
    if (!found.empty()) return found;
    if (is_inlined)
      throw Error(in_quotes(typed) + " ran only inlined in other functions",
                  "see --by-line or --format folded");
    throw Error("no function " + in_quotes(typed) + " is in the profile",
                suggestion(typed, names, "--by-function lists them"));
  }

  const std::vector<std::string>& text_of(uint32_t source) {
    const auto [text, is_new] = sources_.try_emplace(source);
    if (is_new && source != 0) text->second = lines_of_source(code_.texts[source]);
    return text->second;
  }

  // Short gaps between the lines that ran are filled in.
  Grid source_grid(const std::vector<LineCounts>& lines) {
    constexpr uint32_t kLongestGap = 8;
    Grid grid = grid_of(count_names(), {"source", "text"});
    const size_t numbers = count_names().size();
    for (size_t at = 0; at < lines.size(); ++at) {
      const LineCounts& each = lines[at];
      const std::vector<std::string>& text = text_of(each.source);
      const bool follows = for_people_ && at != 0 && lines[at - 1].source == each.source &&
                           each.line - lines[at - 1].line - 1 <= kLongestGap;
      for (uint64_t line = follows ? lines[at - 1].line + 1 : each.line; line <= each.line;
           ++line) {
        add_row(line == each.line ? count_cells(each.counts) : std::vector<Cell>(numbers),
                {source_text(code_, each.source, line, for_people_),
                 line - 1 < text.size() ? text[line - 1] : ""},
                grid);
      }
    }
    return grid;
  }

  Grid code_grid(const std::set<uint32_t>& functions) {
    std::vector<uint32_t> ids;
    for (uint32_t id = 0; id < sum_.instructions().size(); ++id) {
      if (functions.contains(code_.instructions[id].function) && !is_zero(sum_.instructions()[id]))
        ids.push_back(id);
    }
    std::ranges::sort(ids, {}, [&](uint32_t id) {
      return std::pair(code_.instructions[id].function, code_.instructions[id].offset);
    });
    Grid grid = grid_of(count_names(), {"offset", "source", "instruction"});
    for (const uint32_t id : ids) {
      const ProfiledCode::Instruction& each = code_.instructions[id];
      add_row(count_cells(sum_.instructions()[id]),
              {fmt::format("{:#x}", each.offset),
               source_text(code_, each.source, each.line, for_people_),
               each.length != 0 ? disassemble(each.offset, {each.code.data(), each.length}) : ""},
              grid);
    }
    return grid;
  }

  const Recording& recording_;
  const Layout layout_;
  const ProfileSum& sum_;
  const ProfiledCode& code_;
  const size_t top_;
  const Metric by_;
  const std::optional<Ratio> ipc_;
  const bool for_people_;
  const bool is_exact_;
  const Notes notes_;
  GridPrinter& printer_;
  size_t key_ = 0;  // Among the profile's columns.
  std::vector<Metric> metrics_;
  std::vector<uint64_t> wide_;
  std::map<uint32_t, std::vector<std::string>> sources_;
};

void put_export(const ProfileExport& profile, ProfileRequest::Export format, size_t top,
                GridPrinter& printer) {
  if (format == ProfileRequest::Export::kCallgrind) return put_callgrind(profile, printer.text());
  const size_t most = top != 0 ? top : kMostStacks;
  const bool is_folded = format == ProfileRequest::Export::kFolded;
  const Stacks stacks(profile.sum, most, is_folded ? std::optional(profile.key) : std::nullopt);
  (is_folded ? put_folded : put_pprof)(profile, stacks, printer.text());
  if (!stacks.tree.is_whole()) {
    printer.note(fmt::format("all but the {} largest stacks are merged into {}; --top changes that",
                             most, kOtherCallees));
  }
}

}  // namespace

Layout layout_of_profile(const Job& job) {
  Layout layout = job.layout;
  for (Column& column : layout.columns) {
    if (column.counts_samples || (job.profile && column.origin != Origin::kPerturbed)) continue;
    const bool has_prefix = column.name.ends_with('/') && column.name.starts_with("tsc/");
    column.name = "sampled/" + (has_prefix ? column.name.substr(4)
                                           : column.name + (column.name.ends_with('/') ? "" : "/"));
  }
  return layout;
}

std::vector<std::string> stripped_file_notices(const ProfileSum& sum) {
  constexpr uint64_t kLeastPart = 20;
  std::map<std::string, uint64_t> unnamed;
  for (const FunctionCounts& each : by_function(sum)) {
    if (!sum.code().functions[each.function].named)
      unnamed[sum.code().binary_of(each.function)] += each.own[0];
  }
  std::vector<std::string> notices;
  for (const auto& [path, count] : unnamed) {
    if (count >= sum.total()[0] / kLeastPart) notices.push_back(stripped_file_notice(path));
  }
  return notices;
}

void report_profile(Recording& recording, Query query, const ProfileRequest& request,
                    const Output& output) {
  const bool exports = request.format != ProfileRequest::Export::kNone;
  Output plain = output;
  if (exports) plain.style.format = Format::kCsv;  // So that notes go to stderr.
  GridPrinter printer(plain);
  recording.protect_from(printer.file());
  if (request.format == ProfileRequest::Export::kPprof &&
      isatty(printer.file().descriptor()) != 0) {
    throw Error("--format pprof is not for a terminal", "add -o FILE");
  }
  const Query ranking = query;
  query.top = 0;
  query.profiles = true;
  Locator* locator = recording.read_profiles();
  ProfileSum sum(recording.layout(), locator);
  RowPipeline pipeline(recording.job(), query, sum, locator);
  recording.replay(pipeline, query);
  if (sum.empty()) {
    recording.check_readable();
    throw Error(
        "nothing was counted in that part of " + recording.name(),
        "positions are each thread's own; `report --totals --per-thread` shows how far each got");
  }

  const Notes notes = flags_of(pipeline.summary().totals.overall.notes) &
                      (recording.job().profile ? ~kNoteEstimated : ~Notes{0});
  ProfileTables tables(recording, sum, ranking, output, notes, printer);
  if (exports) {
    put_export({sum, tables.layout(), tables.key(), joined(recording.job().subject)},
               request.format, ranking.top, printer);
  } else if (request.by_line) {
    tables.put_lines();
  } else if (request.callers) {
    tables.put_callers(*request.callers);
  } else if (request.annotate) {
    tables.put_annotated(*request.annotate, request.disassemble);
  } else {
    tables.put_functions();
  }
  if (is_for_people(printer.format())) {
    for (const std::string& notice : stripped_file_notices(sum)) printer.note(notice);
  }
  finish_report(printer, pipeline, recording);
}

}  // namespace perfslice
