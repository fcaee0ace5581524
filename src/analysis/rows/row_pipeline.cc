#include "analysis/rows/row_pipeline.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/regions/open_regions.h"
#include "analysis/rows/ending.h"
#include "core/error.h"
#include "core/text.h"

namespace perfslice {
namespace {

Layout sliced_layout(Layout layout, const Query& query) {
  layout.per_thread |= query.per_thread;
  if (!query.needs_rows()) layout.clock = {};
  return layout;
}

// What --by names; or else cycles, CPU time or instructions, whichever is recorded.
size_t region_key(const Layout& recorded, const Query& query) {
  if (query.by && query.top == 0 && query.by->single_column())
    return column_order(recorded, query)[*query.by->single_column()];
  for (const char* event : {"cycles", "task-clock", "instructions"}) {
    const auto found = std::ranges::find(recorded.columns, event, &Column::event);
    if (found != recorded.columns.end()) return found - recorded.columns.begin();
  }
  return 0;
}

// A remark for when the source marked a thread `lost` and gave no reason; otherwise empty.
std::string unexplained_loss(Engine engine, const Outcome& outcome) {
  if (outcome.cut_short || !outcome.omissions.empty()) return "";
  if (engine == Engine::kTranslate) {
    return "the last counts of a thread are lost, since it was killed, as by SIGKILL";
  }
  return outcome.notices.empty() ? "the kernel lost samples or counts, in the rows marked lost"
                                 : "";
}

}  // namespace

RowPipeline::RowPipeline(const Job& job, const Query& query, RowSink& out, Locator* locator)
    : job_(job),
      query_(query),
      out_(out),
      locator_(locator),
      sliced_(sliced_layout(job.layout, query)) {}

void RowPipeline::run_began(int32_t command_pid) {
  out_.run_began(command_pid);
  RowSink* rows = &out_;
  if (query_.top != 0) rows = &top_.emplace(query_.top, *query_.by, query_.lowest);
  if (query_.profiles && job_.call_chains && locator_ != nullptr && !query_.every)
    rows = &chains_.emplace(sliced_, *locator_, *rows);
  if (query_.every || query_.has_range()) rows = &rebinner_.emplace(sliced_, query_, *rows);
  next_ = &slicer_.emplace(sliced_, query_.pids.size() == 1 ? query_.pids[0] : command_pid, *rows,
                           query_.lists_recorded_rows() ? job_.row_limit : kNoRowLimit, locator_);
  regions_.emplace(query_, region_key(job_.layout, query_));
  last_tick_ns_ = 0;
}

bool RowPipeline::selects(const Thread& thread) {
  constexpr size_t kMostRemembered = 8;
  const bool selected = query_.keeps(thread.pid, thread.tid);
  selected_any_ |= selected;
  if (!selected && passed_over_.size() < kMostRemembered) {
    passed_over_.emplace(thread.pid, thread.tid);
  }
  return selected;
}

void RowPipeline::snapshots(const Batch& batch) {
  if (selects(batch.thread())) slicer_->snapshots(batch);
}

void RowPipeline::thread_ended(const Thread& thread, const Snapshot& last) {
  if (!selects(thread)) return;
  slicer_->thread_ended(thread, last);
  const bool by_event = job_.layout.clock.kind == Clock::Kind::kEvent;
  regions_->thread_ended(thread, by_event ? last.counts[0] : last_tick_ns_, last.counts);
}

void RowPipeline::profiled(const Thread& thread, RowProfile profile) {
  if (selects(thread)) slicer_->profiled(thread, std::move(profile));
}

void RowPipeline::stack_sampled(const Thread& thread, std::span<const uint64_t> chain) {
  if (selects(thread)) slicer_->stack_sampled(thread, chain);
}

void RowPipeline::tick(uint64_t time_ns) {
  last_tick_ns_ = time_ns;
  slicer_->tick(time_ns);
}

void RowPipeline::marked(const Thread& thread, const Mark& mark) {
  if (!selects(thread)) return;
  slicer_->marked(thread, mark);
  regions_->marked(thread, mark);
}

Totals RowPipeline::finish_run(const Outcome& outcome) {
  Totals totals = slicer_->finish(outcome, job_.delay_ns);
  if (!query_.selects_threads()) totals.overall.column_times = outcome.column_times;
  if (rebinner_) totals = rebinner_->finish(std::move(totals), outcome.cut_short);
  totals.mark_ending(ending_notes(job_, outcome));
  totals.regions = regions_->finish(column_order(job_.layout, query_));
  const std::vector<size_t> order = column_order(job_.layout, query_);
  totals.region_key = std::ranges::find(order, region_key(job_.layout, query_)) - order.begin();
  if (top_) top_->finish(out_);
  return totals;
}

void RowPipeline::run_ended(const Outcome& outcome) {
  check_selection();
  Totals totals = finish_run(outcome);
  dropped_rows_ |= slicer_->dropped_rows();
  if (flaw_.empty()) flaw_ = flaw_of(outcome);
  if ((outcome.interrupted || outcome.cut_short) && repeats_.runs() != 0) {
    return add_notice("the interrupted run is left out of the means");
  }
  out_.run_ended(totals);
  out_.idle();
  take_notices(outcome, totals);
  for (const std::string& line : ending_remarks(job_, outcome)) {
    add_once(ending_remarks_, line);
  }
  repeats_.add(std::move(totals), outcome.exit);
}

void RowPipeline::check_selection() const {
  if (selected_any_ || passed_over_.empty() || repeats_.runs() != 0) return;
  std::string known;
  for (const auto& [pid, tid] : passed_over_) {
    known += fmt::format("{}{}/{}", known.empty() ? "" : ", ", pid, tid);
  }
  throw Error("no thread matches --pid and --tid",
              "the first are, as pid/tid, " + known + "; --totals --per-thread lists them all");
}

void RowPipeline::take_notices(const Outcome& outcome, const Totals& totals) {
  for (const std::string& notice : outcome.notices) add_notice(notice);
  for (const std::string& omission : outcome.omissions) add_once(omissions_, omission);
  // A native pass that did not run loses only its own columns, and says why.
  const std::vector<Column>& columns = job_.layout.columns;
  const size_t own = std::ranges::find(columns, false, &Column::is_native) - columns.begin();
  if (own < columns.size() && (notes_on(totals.overall.notes, columns, own) & kNoteLost) != 0) {
    const std::string cause = unexplained_loss(job_.engine, outcome);
    if (!cause.empty()) add_once(omissions_, cause);
  }
  if (!totals.overall.reported && query_.has_range()) {
    add_notice("no row lies between --from and --to; positions are each thread's own");
  } else if (!totals.overall.reported && job_.delay_ns != 0 && !outcome.cut_short) {
    add_notice("the command ended before the delay did, so nothing was counted; shorten -D");
  }
  if (never_ran(totals.overall.time) && outcome.column_times.empty()) {
    add_notice(
        "the events never got the CPU's counters; ask for fewer, or turn off "
        "kernel.nmi_watchdog");
  }
  if (const uint64_t regions = regions_->too_deep()) {
    add_notice(fmt::format("regions that lie within {} others are left out: {}",
                           OpenRegions<int>::kDeepest, regions));
  }
  last_ = outcome;
  if (outcome.exit.wait_status != 0) ++failed_runs_;
}

void RowPipeline::add_notice(const std::string& notice) { add_once(notices_, notice); }

Summary RowPipeline::summary() const {
  Summary result = repeats_.summary();
  result.command = joined(job_.subject);
  result.timed = last_.timed;
  result.flaw = flaw_;
  result.omissions = omissions_;
  for (const auto* lines : {&notices_, &omissions_, &ending_remarks_}) {
    result.notices.insert(result.notices.end(), lines->begin(), lines->end());
  }
  if (result.runs > 1 && failed_runs_ != 0) {
    result.notices.push_back(fmt::format("{} of the {} runs failed", failed_runs_, result.runs));
  }
  return result;
}

std::vector<std::string> RowPipeline::caveats() const {
  std::vector<std::string> lines = job_.caveats;
  if (last_.core_rate) {
    lines.push_back(fmt::format(
        "the core ran {:.3f} cycles for each tick of the time-stamp counter, on average",
        *last_.core_rate));
  }
  const bool is_part = query_.has_range() || query_.selects_threads();
  if (!query_.every && !query_.totals && !is_part) {
    lines.insert(lines.end(), last_.row_remarks.begin(), last_.row_remarks.end());
  }
  if (query_.every && !is_multiple(job_.layout, *query_.every)) {
    lines.emplace_back("each row ends at the recorded boundary nearest to the one asked for");
  }
  if (is_part) lines.emplace_back("the counts are those of the selected part of the run");
  if (last_.cut_short) {
    lines.emplace_back("the rest of the run is not in the file, so the totals are marked lost");
  }
  if (dropped_rows_) {
    lines.emplace_back("--interval-count stopped the rows; the totals cover the whole run");
  }
  return lines;
}

}  // namespace perfslice
