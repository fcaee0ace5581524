#pragma once

#include <functional>
#include <set>
#include <string>

#include "cli/recording_file.h"
#include "store/recording_writer.h"
#include "symbols/identities.h"

namespace perfslice {

// A recording on its way to its file, with what `stat` would have said on stderr.
class Recorder final : public RunSink {
 public:
  Recorder(const Header& header, RecordingFile& file, bool keep_symbols, bool quiet);

  Sink& run_began(int32_t command_pid) override;
  void run_ended(const Outcome& outcome, bool interrupted) override;
  void end() override;
  void on_stall(std::function<void()> action) override { stalled_ = std::move(action); }

 private:
  const Setup setup_;
  RecordingFile& file_;
  const bool quiet_;
  std::function<void()> stalled_;
  Identities identities_;
  RecordingWriter writer_;
  std::set<std::string> told_;
};

}  // namespace perfslice
