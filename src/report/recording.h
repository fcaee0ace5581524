#pragma once

#include <cstdint>
#include <ctime>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/rows/row_pipeline.h"
#include "os/input_file.h"
#include "os/output_file.h"
#include "report/progress_bar.h"
#include "store/input.h"
#include "symbols/symbolizer.h"

namespace perfslice {

// "10000:instructions:u", and "instructions:u (counted)".
std::string clock_text(const Header& header);
std::string origin_text(const Header& header, const Column& column);

// A recording or perf.data, opened for one pass by `report` or `diff`.
class Recording {
 public:
  // Reads the header, or throws Error.
  explicit Recording(const std::string& path);

  const std::string& name() const { return file_.name(); }  // In quotes.
  const Header& header() const { return input_->header(); }
  const Job& job() const { return job_with_rows_ ? *job_with_rows_ : header().job; }
  const Layout& layout() const { return job().layout; }
  std::optional<time_t> started() const;

  bool cut_by_time(uint64_t period_ns) { return input_->cut_by_time(period_ns); }
  // Makes replay() read addresses. The Locator lives as long as this object.
  Locator& locate_code(bool with_sources);
  // The same without source lines; null if the rows have no addresses.
  Locator* locate_functions() {
    return layout().clock.kind == Clock::Kind::kEvent ? &locate_code(false) : nullptr;
  }
  // Makes replay() give the rows their profiles or call chains; a profile without a clock has one
  // row for each thread. Returns what a RowProfiler needs.
  Locator* read_profiles();
  // Throws Error if `output` is the file that is being read.
  void protect_from(const OutputFile& output) const;

  // Replays the file into `out`, which is `pipeline` or forwards to it. Problems with the file
  // become the pipeline's notices. Throws Error if the file lacks even the start of a run.
  void replay(Sink& out, RowPipeline& pipeline, const Query& query, bool show_progress = true);
  void replay(RowPipeline& pipeline, const Query& query) { replay(pipeline, pipeline, query); }

  // Replays vectors or a trace. The caller must report an incomplete file; see extent().
  void play(Sink& out) { extent_ = input_->replay(out, Detail::kPaths, {}); }

  const Extent& extent() const { return extent_; }
  // Call after printing all that could be read. Throws Error if the rest of the file is damaged.
  void check_readable() const;

 private:
  std::vector<ByteSource*> open_parts(const std::string& path);

  InputFile file_;
  std::deque<InputFile> parts_;
  ProgressBar progress_;
  std::unique_ptr<Input> input_;
  std::optional<Symbolizer> symbolizer_;
  bool reads_profiles_ = false;
  std::optional<Job> job_with_rows_;
  Extent extent_;
};

}  // namespace perfslice
