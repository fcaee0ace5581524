#pragma once

#include <optional>
#include <string>

#include "cli/command_line.h"
#include "core/trace.h"
#include "output/trace_lines.h"

namespace perfslice {

// The options that narrow and explain a trace: those of `trace` and `report`.
class TraceFlags {
 public:
  explicit TraceFlags(CommandLine& line);

  bool any() const { return what_ || skip_ || count_ || disassemble_; }

  // After the line is parsed. What is not given is as in `defaults`. Throws Error.
  TraceRequest request(const TraceRequest& defaults) const;
  TraceLines::Style style(TraceFormat format, bool symbols) const;

 private:
  std::optional<std::string> what_, skip_, count_;
  bool disassemble_ = false;
};

// "--what branches --skip 100 --count 10".
std::string trace_text(const TraceRequest& request);

}  // namespace perfslice
