#pragma once

#include <set>
#include <string>

#include "measure/recording_file.h"
#include "store/recording_writer.h"
#include "symbols/binary.h"

namespace perfslice {

// Writes a measurement to a recording, and says on stderr what `stat` would have said.
class Recorder final : public Sink {
 public:
  struct Options {
    std::string path;           // "-" is stdout.
    bool keep_symbols = false;  // Store the names of functions.
    bool quiet = false;
  };

  // Borrows the job. Throws Error if the file cannot be written.
  Recorder(const Job& job, const Options& options);

  void run_began(int32_t command_pid) override;
  void run_ended(const Outcome& outcome) override;
  void end() override;
  bool catch_up() override { return file_.output().catch_up(); }

 private:
  const Job& job_;
  const bool quiet_;
  RecordingFile file_;
  Identities identities_;
  RecordingWriter writer_;
  std::set<std::string> told_;
};

}  // namespace perfslice
