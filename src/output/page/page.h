#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/overview/overview.h"
#include "output/grid.h"

// --format html. Its markup, style and scripts are in web/, and draw everything from one JSON
// value.
namespace perfslice {

struct PageRun {
  std::string command;
  std::string file;  // The recording's path; empty if there is none.
  const Overview* overview = nullptr;
  std::vector<Metric> metrics;
  bool is_exact = false;  // Its functions and stacks are from --profile.
};

// A heading or a sentence, and a table below it if `grid` has rows.
struct PageSection {
  std::string text;
  Grid grid;
};

// A range of one thread, which the page can go to.
struct PagePlace {
  size_t run = 0;
  int32_t pid = 0;
  int32_t tid = 0;
  uint64_t from = 0;
  uint64_t to = 0;
  std::string text;
  bool is_marked = false;  // It is drawn on the charts.
};

struct PageVerdict {
  enum class Tone : uint8_t { kPlain, kPassed, kFailed };

  std::string text;
  Tone tone = Tone::kPlain;
};

struct PageContent {
  std::vector<PageRun> runs;  // One, or two that are drawn over each other.
  std::vector<PageSection> sections;
  std::vector<std::string> notices;
  std::vector<std::string> alarms;  // Why the page must not be taken for that of a whole run.
  std::vector<PageVerdict> verdicts;
  std::vector<PagePlace> places;
  std::optional<Column> ranked_by;  // For two runs with an IPC: the event that differs most.
};

// Moves what is wrong with a run from the notices to the alarms. `subject` is like "The run".
void raise_alarms(const Summary& summary, const Overview& overview, const std::string& subject,
                  PageContent& content);

// Limits that keep a page with this many runs under 10 MB.
Overview::Limits page_limits(const Layout& layout, size_t curves, size_t runs);

// The column's origin, in plain words.
std::string origin_words(const Layout& layout, const Column& column);

void put_page(const PageContent& content, TextBuffer& out);

// web/page.html with its style, its scripts and dygraphs inlined by the build. It contains one
// {{title}}, and then one {{data}}.
extern const std::string_view kPageTemplate;

}  // namespace perfslice
