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
  std::string file;  // Empty if there is none to ask again.
  const Overview* overview = nullptr;
  std::vector<Metric> metrics;
};

// A heading or a sentence, and the table below it, if that has rows.
struct PageSection {
  std::string text;
  Grid grid;
};

struct PageContent {
  std::vector<PageRun> runs;  // One, or two that are drawn over each other.
  std::vector<PageSection> sections;
  std::vector<std::string> notices;
};

// Within these, a page of so many runs stays under 10 MB.
Overview::Limits page_limits(const Layout& layout, size_t curves, size_t runs);

// Each event's origin, in plain words.
std::string origin_words(const Layout& layout, const Column& column);

void put_page(const PageContent& content, TextBuffer& out);

// web/page.html with its style, its scripts and dygraphs, as the build put them together. It has
// one
// {{title}}, and then one {{data}}.
extern const std::string_view kPageTemplate;

}  // namespace perfslice
