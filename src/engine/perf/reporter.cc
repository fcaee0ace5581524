#include "engine/perf/reporter.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.h"

namespace perfslice {

Sink& Reporter::ready_sink() {
  while (!sink_->catch_up()) rescue_();
  return *sink_;
}

void Reporter::add(const Thread& thread, const Snapshot& snapshot) {
  if (snapshot.address != 0 && maps_.lacks(thread.pid, snapshot.address)) read_mappings(thread);
  if (batch_.full() || batch_.thread().tid != thread.tid || batch_.thread().cpu != thread.cpu)
    flush();
  if (batch_.empty()) batch_.thread() = thread;
  if (job_.call_chains) ready_sink().stack_sampled(thread, snapshot.chain);
  batch_.append(snapshot);
  notes_ |= snapshot.notes;
}

void Reporter::end(const Thread& thread, const Snapshot& last) {
  flush();
  notes_ |= last.notes;
  ready_sink().thread_ended(thread, last);
  if (thread.tid == thread.pid) maps_.forget(thread.pid);
}

void Reporter::mark(const Thread& thread, const Mark& mark) {
  flush();
  ready_sink().marked(thread, mark);
}

void Reporter::flush() {
  if (!batch_.empty()) ready_sink().snapshots(batch_);
  batch_.clear();
}

void Reporter::mapped(const CodeMapping& mapping) {
  flush();
  maps_.add(mapping, ready_sink());
}

void Reporter::read_mappings(const Thread& thread) {
  flush();
  maps_.refresh(thread, ready_sink());
}

void Reporter::copy_mappings(int32_t parent, int32_t child) {
  flush();
  maps_.copy(parent, child, ready_sink());
}

void Reporter::note_refusal(const std::string& reason) {
  if (refused_threads_++ == 0) first_refusal_ = reason;
}

void Reporter::note_dropped(const std::string& name) {
  omission(in_quotes(name) +
           " and its children were not counted: the kernel drops the counters at the exec of a "
           "setuid, privileged or unreadable program; as root, --per-thread counts it");
}

void Reporter::note_throttling(bool totals_are_right) {
  const std::string line = fmt::format(
      "the kernel throttled sampling, so rows are missing, {}; use a longer interval, or raise "
      "kernel.perf_event_max_sample_rate",
      totals_are_right ? "though the totals are right"
                       : "and with no counters to spare the totals are short");
  totals_are_right ? notice(line) : omission(line);
}

void Reporter::notice(const std::string& line) { add_once(notices_, line); }

void Reporter::omission(const std::string& line) { add_once(omissions_, line); }

void Reporter::remark(const std::string& line) { add_once(remarks_, line); }

void Reporter::explain_sharing() {
  std::string shares;
  for (size_t column = 0; column < column_times_.size(); ++column) {
    const auto [enabled_ns, running_ns] = column_times_[column];
    if (running_ns >= enabled_ns) continue;
    shares +=
        fmt::format("{}{} {:.1f}%", shares.empty() ? "" : ", ", job_.layout.columns[column].name,
                    100 * static_cast<double>(running_ns) / static_cast<double>(enabled_ns));
  }
  if (shares.empty()) return;
  notice("estimated from the share of the time that each had a counter (--passes measures all): " +
         shares);
  if ((notes_ & kLacking.on_any()) != 0) {
    notice("an event is marked lost where it had not had a turn, which takes some milliseconds");
  }
}

void Reporter::explain(Outcome& outcome) {
  if (refused_threads_ != 0) {
    omission(fmt::format("{} threads were not counted: {}", refused_threads_, first_refusal_));
  }
  if (ringless_threads_ != 0) {
    notice(
        fmt::format("{} threads have one row each, marked lost, for want of locked memory; raise "
                    "`ulimit -l` or kernel.perf_event_mlock_kb",
                    ringless_threads_));
  }
  const bool took_turns = (notes_ & (kNoteEstimated | kLacking.on_any())) != 0;
  if (took_turns) explain_sharing();
  if ((notes_ & kNoteLost) != 0 && refused_threads_ + ringless_threads_ == 0) {
    notice(
        "rows marked lost span samples that a full ring dropped, or time in which others had the "
        "counters; use a longer interval, or fewer events");
  }
  outcome.notices.insert(outcome.notices.end(), notices_.begin(), notices_.end());
  outcome.omissions.insert(outcome.omissions.end(), omissions_.begin(), omissions_.end());
  outcome.row_remarks.insert(outcome.row_remarks.end(), remarks_.begin(), remarks_.end());
  if (took_turns) outcome.column_times = column_times_;
}

}  // namespace perfslice
