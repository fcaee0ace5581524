#pragma once

#include <sys/types.h>

#include <functional>
#include <iosfwd>
#include <string>
#include <vector>

#include "support/csv.h"
#include "support/temp_dir.h"

namespace perfslice::test {

using Words = std::vector<std::string>;

Words operator+(Words left, const Words& right);

struct Result {
  int status = 0;  // The exit code, or 128 + the signal.
  std::string out;
  std::string err;
  long peak_memory_kb = 0;
};

std::ostream& operator<<(std::ostream& stream, const Result& result);

// Guards against a hang; never a measure of speed.
inline constexpr int kTimeoutSeconds = 120;

// A command that runs in a process group of its own, with no input and its output captured.
// Whatever is left of the group is killed with it. To set variables, start the command with `env`.
class Process {
 public:
  explicit Process(const Words& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  std::string out() const { return files_.read("out"); }
  std::string err() const { return files_.read("err"); }

  // Throws if it has not ended in time.
  Result wait(int timeout_seconds = kTimeoutSeconds);

 private:
  TempDir files_;
  pid_t pid_ = -1;
  bool reaped_ = false;
};

Result run(const Words& command, int timeout_seconds = kTimeoutSeconds);

// Polls `condition`, and returns whether it came true in time.
bool eventually(const std::function<bool()>& condition);

// The perfslice of this build.
std::string perfslice_path();
// Its command line: `perfslice stat ARGUMENTS...`.
Words stat_command(const Words& arguments);
Result run_stat(const Words& arguments);

struct CsvResult : Result {
  Csv csv;
};

// Runs `perfslice stat OPTIONS... --format csv -o FILE -- COMMAND...` and reads FILE. Throws, with
// perfslice's message, if there is none.
CsvResult run_csv(const Words& options, const Words& command);

}  // namespace perfslice::test
