#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/command_line.h"
#include "core/run_sink.h"
#include "plan/request.h"

namespace perfslice {

// Paragraphs of --help.
extern const char* const kEventsHelp;
extern const char* const kStatusHelp;

struct RunOptions {
  std::vector<std::string> command;  // May be empty if the request has another target.
  Request request;
  std::string cpu_model = "host";
  uint64_t delay_ns = 0;
  std::optional<ControlChannel> control;
  bool start_disabled = false;
  uint64_t runs = 1;  // 0 repeats until interrupted.
  uint64_t row_limit = kNoRowLimit;
  bool reproducible = false;
  bool inherit = true;
  bool wait_for_all = false;
  uint64_t timeout_ns = 0;               // After the delay; 0 for none.
  std::optional<std::string> pre, post;  // For the shell, around each run.
  std::optional<std::string> region;
  // Set by the subcommand.
  bool addresses = false;     // If the rows can have them.
  bool takes_stdout = false;  // So `pre` and `post` must keep off it.
  int signal = 0;             // For the request's alarm.
  bool signal_repeats = false;
  bool block_vectors = false;
  std::optional<TraceRequest> trace;
};

// The options that say what to run and count: those of `stat`, `record` and `run`.
class RunFlags {
 public:
  enum class Use : uint8_t { kStat, kRecord, kRun };
  RunFlags(CommandLine& line, Use use);

  // After the line is parsed. Throws Error.
  RunOptions options() const;

 private:
  void add_row_options(CommandLine& line);
  Request request() const;
  Interval interval(const std::vector<Event>& events) const;
  Target target() const;
  void read_switches(RunOptions& options) const;
  void read_lifetime(RunOptions& options) const;

  const CommandLine& line_;
  const Use use_;
  std::optional<std::string> interval_, engine_, repeat_, interval_count_, delay_;
  std::optional<std::string> count_, rate_, jitter_, seed_, cpus_, control_;
  std::vector<std::string> events_, processes_, threads_;
  std::optional<std::string> cpu_model_, limit_, region_, timeout_, pre_, post_;
  int detail_ = 0;
  bool wants_rows_ = false;
  bool all_user_ = false;
  bool all_kernel_ = false;
  bool wait_for_all_ = false;
  bool cpi_stack_ = false;
  bool per_thread_ = false;
  bool per_cpu_ = false;
  bool all_cpus_ = false;
  bool exact_ = false;
  bool passes_ = false;
  bool no_ptrace_ = false;
  bool no_inherit_ = false;
  bool reproducible_ = false;
};

}  // namespace perfslice
