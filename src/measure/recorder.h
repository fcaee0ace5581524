#pragma once

#include <set>
#include <string>

#include "measure/code_namer.h"
#include "measure/recording_file.h"
#include "store/recording_writer.h"

namespace perfslice {

// Writes a measurement to a recording, and says on stderr what `stat` would have said.
class Recorder final : public Sink {
 public:
  struct Options {
    std::string path;          // "-" is stdout.
    bool keep_symbols = true;  // Store the names of the functions that rows refer to.
    bool quiet = false;
  };

  // Borrows the job. Throws Error if the file cannot be written.
  Recorder(const Job& job, const Options& options);

  void run_began(int32_t command_pid) override;
  void snapshots(const Batch& batch) override;
  void thread_ended(const Thread& thread, const Snapshot& last) override;
  void stack_sampled(const Thread& thread, std::span<const uint64_t> chain) override;
  void run_ended(const Outcome& outcome) override;
  void end() override;
  bool catch_up() override { return file_.output().catch_up(); }

 private:
  const Job& job_;
  const bool quiet_;
  const bool keeps_symbols_;
  RecordingFile file_;
  RecordingWriter writer_;
  CodeNamer namer_;
  std::set<std::string> told_;
};

}  // namespace perfslice
