#include "measure/recorder.h"

#include <fmt/core.h>

#include "analysis/rows/ending.h"
#include "measure/host_facts.h"

namespace perfslice {

Recorder::Recorder(const Job& job, const Options& options)
    : job_(job),
      quiet_(options.quiet),
      keeps_symbols_(options.keep_symbols && job.addresses && !job.trace),
      file_(options.path, job.program.path),
      writer_({job, host_facts()},
              {.write = [this](std::string_view bytes) { file_.write(bytes); },
               .take_symbols = [this] { return namer_.symbolizer().take_used_symbols(); }}),
      namer_(&writer_, false) {
  next_ = &namer_;
}

void Recorder::snapshots(const Batch& batch) {
  for (size_t row = 0; keeps_symbols_ && row < batch.size(); ++row)
    namer_.symbolizer().locate(batch.thread().pid, batch.addresses()[row]);
  writer_.snapshots(batch);
}

void Recorder::thread_ended(const Thread& thread, const Snapshot& last) {
  if (keeps_symbols_) namer_.symbolizer().locate(thread.pid, last.address);
  writer_.thread_ended(thread, last);
}

void Recorder::stack_sampled(const Thread& thread, std::span<const uint64_t> chain) {
  for (size_t at = 1; keeps_symbols_ && at < chain.size(); ++at)
    namer_.symbolizer().locate(thread.pid, chain[at] - 1);
  writer_.stack_sampled(thread, chain);
}

void Recorder::run_began(int32_t command_pid) {
  if (writer_.bytes() == 0 && !job_.announcement.empty() && !quiet_) tell(job_.announcement);
  writer_.run_began(command_pid);
}

void Recorder::run_ended(const Outcome& outcome) {
  file_.output().drain();
  writer_.run_ended(outcome);
  for (const std::string& notice : all_remarks(job_, outcome)) {
    if (told_.insert(notice).second) tell(notice);
  }
}

void Recorder::end() {
  if (writer_.bytes() == 0) return;
  writer_.end();
  file_.finish();
  if (!quiet_) tell(fmt::format("wrote {} bytes to {}", writer_.bytes(), file_.name()));
}

}  // namespace perfslice
