#pragma once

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
};

// A heading or a sentence, and a table below it if `grid` has rows.
struct PageSection {
  std::string text;
  Grid grid;
};

struct PageContent {
  std::vector<PageRun> runs;  // One, or two that are drawn over each other.
  std::vector<PageSection> sections;
  std::vector<std::string> notices;
};

// Limits that keep a page with this many runs under 10 MB.
Overview::Limits page_limits(const Layout& layout, size_t curves, size_t runs);

// The column's origin, in plain words.
std::string origin_words(const Layout& layout, const Column& column);

void put_page(const PageContent& content, TextBuffer& out);

// web/page.html with its style, its scripts and dygraphs inlined by the build. It contains one
// {{title}}, and then one {{data}}.
extern const std::string_view kPageTemplate;

}  // namespace perfslice
