#pragma once

#include <ctime>
#include <memory>
#include <optional>
#include <string>

#include "analysis/tally.h"
#include "cli/progress.h"
#include "os/input_file.h"
#include "os/output_file.h"
#include "store/input.h"
#include "symbols/symbolizer.h"

namespace perfslice {

inline constexpr const char* kDefaultRecording = "run.slices";

// "10000:instructions:u", and "instructions:u (counted)".
std::string clock_text(const Header& header);
std::string origin_text(const Header& header, const Column& column);

// One pass over one file, for `report` and `diff`.
class Reading {
 public:
  // Reads the header, or throws Error.
  explicit Reading(const std::string& path);

  const std::string& name() const { return file_.name(); }  // In quotes.
  const Header& header() const { return input_->header(); }
  const Setup& setup() const { return header().setup; }
  const Layout& layout() const { return setup().layout; }
  std::optional<time_t> started() const;

  bool cut_by_time(uint64_t period_ns) { return input_->cut_by_time(period_ns); }
  // Makes replay() read addresses. The result lasts as long as this does.
  Locator& locate_code(bool with_sources);
  // The same without source lines; null if the rows have no addresses.
  Locator* locate_functions() {
    return layout().clock.kind == Clock::Kind::kEvent ? &locate_code(false) : nullptr;
  }
  // Throws Error if `output` is this very file.
  void protect_from(const OutputFile& output) const;

  // Plays the file into `out`, which is `tally` or leads to it, and adds what is wrong with it to
  // the notices of that. Throws Error if there is not even the start of a run.
  void replay(RunSink& out, Tally& tally, const Query& query, bool show_progress = true);
  void replay(Tally& tally, const Query& query) { replay(tally, tally, query); }

  // The same for vectors or a trace. The caller tells of an incomplete file.
  void play(RunSink& out) { extent_ = input_->replay(out, Detail::kPaths, {}); }

  const Extent& extent() const { return extent_; }
  // Call it once all that could be read is printed. Throws Error if the rest is damaged.
  void check_readable() const;

 private:
  InputFile file_;
  Progress progress_;
  std::unique_ptr<Input> input_;
  std::optional<Symbolizer> symbolizer_;
  Extent extent_;
};

}  // namespace perfslice
