#include "compare/compared_run.h"

#include "output/page/page.h"

namespace perfslice {

void ComparedRun::keep_overview(const std::vector<Metric>& metrics) {
  const std::vector<Curve> curves = curves_of(layout(), metrics);
  overview_.emplace(layout(), curves, page_limits(layout(), curves.size(), 2));
}

void ComparedRun::read(uint64_t bin_width, bool with_functions, bool exactly) {
  if (bin_width != 0) timeline_.emplace(layout(), bin_width);
  Query query;
  query.sums_rows = true;
  query.totals = !timeline_ && !with_functions && !overview_;
  const bool has_addresses = with_functions && layout().clock.kind == Clock::Kind::kEvent;
  Locator* locator = has_addresses && (overview_ || !exactly)
                         ? &recording_.locate_code(overview_.has_value())
                         : nullptr;
  query.profiles = exactly || (overview_ && has_addresses && recording_.job().call_chains);
  if (query.profiles) recording_.read_profiles();
  if (exactly) profile_.emplace(layout(), nullptr);
  RowPipeline pipeline(recording_.job(), query, *this, locator);
  recording_.replay(pipeline, query);
  summary_ = pipeline.summary();
  flaw_ = pipeline.flaw();
  notices_ = pipeline.notices();
  omissions_ = pipeline.omissions();
}

void ComparedRun::rows(const RowBatch& batch) {
  if (timeline_) timeline_->rows(batch);
  if (timeline_) itineraries_.rows(batch);
  if (overview_) overview_->rows(batch);
  // With repeated runs, only the first is broken down by function.
  if (summary_.runs == 0) profile_ ? profile_->rows(batch) : functions_.rows(batch);
}

void ComparedRun::marked(const Thread& thread, const Mark& mark) {
  if (timeline_) itineraries_.marked(thread, mark);
  if (overview_) overview_->marked(thread, mark);
}

void ComparedRun::thread_ended(const Thread& thread) {
  if (timeline_) timeline_->thread_ended(thread);
  itineraries_.thread_ended(thread);
  if (overview_) overview_->thread_ended(thread);
}

void ComparedRun::run_ended(const Totals& totals) {
  if (timeline_) timeline_->run_ended(totals);
  if (overview_) overview_->run_ended(totals);
  if (profile_) profile_->run_ended(totals);
  itineraries_.run_ended(totals);
  ++summary_.runs;
}

}  // namespace perfslice
