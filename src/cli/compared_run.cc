#include "cli/compared_run.h"
#include "output/page.h"

namespace perfslice {

void ComparedRun::keep_overview(const std::vector<Metric>& metrics) {
  const std::vector<Curve> curves = curves_of(layout(), metrics);
  overview_.emplace(layout(), curves, page_limits(layout(), curves.size(), 2));
}

void ComparedRun::read(uint64_t bin_width, bool with_functions) {
  if (bin_width != 0) timeline_.emplace(layout(), bin_width);
  Query query;
  query.sums_rows = true;
  query.totals = !timeline_ && !with_functions && !overview_;
  Tally tally(reading_.setup(), query, *this,
              with_functions ? &reading_.locate_code(false) : nullptr);
  reading_.replay(tally, query);
  summary_ = tally.summary();
  flaw_ = tally.flaw();
  notices_ = tally.notices();
  omissions_ = tally.omissions();
}

void ComparedRun::rows(const Table& table) {
  if (timeline_) timeline_->rows(table);
  if (overview_) overview_->rows(table);
  // Of repeated runs, only the first is looked into.
  if (summary_.runs == 0) functions_.rows(table);
}

void ComparedRun::marked(const Thread& thread, const Mark& mark) {
  if (overview_) overview_->marked(thread, mark);
}

void ComparedRun::thread_ended(const Thread& thread) {
  if (timeline_) timeline_->thread_ended(thread);
  if (overview_) overview_->thread_ended(thread);
}

void ComparedRun::run_ended(const Totals& totals) {
  if (timeline_) timeline_->run_ended(totals);
  if (overview_) overview_->run_ended(totals);
  ++summary_.runs;
}

}  // namespace perfslice
