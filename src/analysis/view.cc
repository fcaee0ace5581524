#include "analysis/view.h"

#include <algorithm>

#include "analysis/ending.h"

namespace perfslice {
namespace {

Layout sliced_layout(Layout layout, const Query& query) {
  layout.per_thread |= query.per_thread;
  if (!query.needs_rows()) layout.clock = {};
  return layout;
}

}  // namespace

View::View(const Setup& setup, const Query& query, int32_t command_pid, TableSink& out,
           Locator* locator)
    : setup_(setup),
      query_(query),
      out_(out),
      sliced_(sliced_layout(setup.layout, query)),
      slicer_(sliced_, query.pids.size() == 1 ? query.pids[0] : command_pid, make_stages(),
              query.lists_recorded_rows() ? setup.row_limit : kNoRowLimit, locator) {}

TableSink& View::make_stages() {
  TableSink* next = &out_;
  if (query_.top != 0) next = &top_.emplace(query_.top, *query_.by);
  if (query_.every || query_.has_range()) next = &rebinner_.emplace(sliced_, query_, *next);
  return *next;
}

bool View::selects(const Thread& thread) {
  constexpr size_t kMostRemembered = 8;
  const bool selected = query_.keeps(thread.pid, thread.tid);
  selected_any_ |= selected;
  if (!selected && passed_over_.size() < kMostRemembered) {
    passed_over_.emplace(thread.pid, thread.tid);
  }
  return selected;
}

void View::snapshots(const Batch& batch) {
  if (selects(batch.thread())) slicer_.snapshots(batch);
}

void View::thread_ended(const Thread& thread, const Snapshot& last) {
  if (!selects(thread)) return;
  slicer_.thread_ended(thread, last);
  const bool by_event = setup_.layout.clock.kind == Clock::Kind::kEvent;
  regions_.thread_ended(thread, by_event ? last.counts[0] : last_tick_ns_, last.counts);
}

void View::tick(uint64_t time_ns) {
  last_tick_ns_ = time_ns;
  slicer_.tick(time_ns);
}

void View::marked(const Thread& thread, const Mark& mark) {
  if (!selects(thread)) return;
  slicer_.marked(thread, mark);
  regions_.marked(thread, mark);
}

Totals View::finish(const Outcome& outcome, bool interrupted) {
  const uint64_t elapsed_ns = outcome.exit.elapsed_ns;
  Totals totals = outcome.cut_short
                      ? slicer_.break_off()
                      : slicer_.finish(elapsed_ns - std::min(elapsed_ns, setup_.delay_ns));
  if (!query_.selects_threads()) totals.overall.column_times = outcome.column_times;
  if (rebinner_) totals = rebinner_->finish(std::move(totals), outcome.cut_short);
  totals.mark_ending(ending_notes(setup_, outcome, interrupted));
  totals.regions = regions_.finish(column_order(setup_.layout, query_));
  if (top_) top_->finish(out_);
  return totals;
}

}  // namespace perfslice
