#pragma once

#include <memory>

#include "analysis/rows/row_pipeline.h"
#include "core/job.h"
#include "report/output.h"

namespace perfslice {

// Prints runs as rows and a summary. `stat` and `report` share it, so their output cannot differ.
// Messages that a format for programs cannot hold go to stderr.
class RowPrinter final : public Sink {
 public:
  // Borrows all its arguments. Throws Error if the output cannot be written. The file is not
  // modified until a run begins.
  RowPrinter(const Job& job, const Query& query, const Output& output, Locator* locator = nullptr);

  const OutputFile& file() const { return *file_; }
  RowPipeline& pipeline() { return pipeline_; }

  void run_began(int32_t command_pid) override;
  void run_ended(const Outcome& outcome) override;
  void end() override;
  bool catch_up() override { return file_->catch_up(); }

 private:
  std::unique_ptr<Renderer> choose_renderer();
  bool shares_stderr() const;
  void print_summary();

  const Job& job_;
  const Output& output_;
  const Layout layout_;
  const std::unique_ptr<OutputFile> file_;
  TextBuffer text_;
  TextBuffer on_stderr_;
  const std::unique_ptr<Renderer> renderer_;
  RowPipeline pipeline_;
};

}  // namespace perfslice
