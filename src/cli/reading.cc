#include "cli/reading.h"

#include <fmt/core.h>

#include "cli/host_facts.h"
#include "core/error.h"

namespace perfslice {

std::string clock_text(const Header& header) {
  const Layout& layout = header.setup.layout;
  if (layout.clock.kind == Clock::Kind::kNone || header.sampled) return "none";
  if (layout.clock.kind == Clock::Kind::kWallTime) return fmt::format("{}ns", layout.clock.period);
  if (layout.clock.period == 0 || layout.clock.rate_hz != 0) {
    return layout.columns[0].name + ", at a varying period";
  }
  return fmt::format("{}:{}", layout.clock.period, layout.columns[0].name);
}

std::string origin_text(const Header& header, const Column& column) {
  return fmt::format("{} ({})", column.name,
                     header.sampled ? "sampled" : origin_name(column.origin));
}

Reading::Reading(const std::string& path)
    : file_(path), progress_(file_), input_(open_input(progress_, file_.name())) {}

Locator& Reading::locate_code(bool with_sources) {
  // Each binary stays open for its source lines.
  raise_descriptor_limit();
  const std::string host = header().fact(fact::kHost);
  return symbolizer_.emplace(
      Symbolizer::Options{with_sources, host.empty() || host == host_name()});
}

void Reading::protect_from(const OutputFile& output) const {
  if (output.is_regular_file() && output.is_same_file(file_.descriptor())) {
    throw Error("the output would overwrite " + name(), "give -o another file");
  }
}

void Reading::replay(RunSink& out, Tally& tally, const Query& query, bool show_progress) {
  Detail detail = query.needs_rows() ? Detail::kRows : Detail::kTotals;
  std::function<void(SymbolTable)> take_symbols;
  if (symbolizer_) {
    detail = Detail::kAddresses;
    take_symbols = [this](SymbolTable table) { symbolizer_->add_symbols(std::move(table)); };
  }
  if (show_progress) progress_.start();
  extent_ = input_->replay(out, detail, take_symbols);
  progress_.stop();

  if (tally.runs() == 0) {
    throw Error(extent_.problem.empty() ? name() + " holds no run" : extent_.problem,
                "nothing can be read from it, so copy or record it again");
  }
  if (extent_.kind != Extent::Kind::kWhole) tally.mark_incomplete();
  if (extent_.kind == Extent::Kind::kIncomplete) tally.add_notice(extent_.problem);
  if (!symbolizer_) return;
  for (const std::string& notice : symbolizer_->notices()) tally.add_notice(notice);
}

void Reading::check_readable() const {
  if (extent_.kind == Extent::Kind::kUnreadable) {
    throw Error(extent_.problem, "what comes before it was printed, and is incomplete");
  }
}

}  // namespace perfslice
