#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/column.h"

namespace perfslice {

// The first two arguments of execve.
struct Program {
  std::string path;
  std::vector<std::string> argv;
};

// What cuts the run into rows.
struct Clock {
  enum class Kind : uint8_t { kNone, kEvent, kWallTime };

  Kind kind = Kind::kNone;
  uint64_t period = 0;  // Events, or nanoseconds of wall time; from 1 to 2^63 - 1.
};

enum class Engine : uint8_t { kPerf, kTranslate, kStep };

// The CPU to simulate.
struct CpuModel {
  std::string name;             // With the model's version: "zen4, version 1".
  std::string json;             // Its parameters, as --cpu-model reads them.
  std::vector<uint32_t> words;  // The same, as the runtime reads them.
};

// Everything that an engine needs for one run.
struct Job {
  Program program;
  // No two have the same encoding. An event clock is the first; wall time is not a column.
  std::vector<Column> columns;
  Clock clock;
  // Counts, rows and times all start from 0 this long after the program does. A thread that ends
  // earlier is not reported.
  uint64_t delay_ns = 0;
  bool reproducible = false;
  // When false, child processes run uncounted. The command's own threads are always counted.
  bool inherit = true;
  // When false and there is no event clock, a source may report all threads as one.
  bool per_thread = false;
  // Snapshots carry addresses, and the source reports the mappings that hold them.
  bool addresses = false;
  std::optional<CpuModel> model;  // If a column is modelled.
};

}  // namespace perfslice
