#pragma once

#include <cstddef>
#include <cstdint>

namespace perfslice {

inline constexpr int kStatusLimited = 124;

// A signal for the command's first thread, as soon as its count of a column is `count`.
//
// If it repeats, it comes at each multiple, and its handler's events count too. A multiple that
// passes while that handler runs (up to its sigreturn) is skipped, so that the program gets on.
// SIGSTOP leaves the process stopped and untraced, and in its process group, since the caller goes
// on to wait for it. When continued it runs natively, uncounted.
struct Alarm {
  size_t column = 0;
  uint64_t count = 0;
  bool repeats = false;
  int signal = 0;
};

// As soon as any one thread's count of a column is `count`, all counted processes are killed, and
// the source sets Outcome::limited.
struct Limit {
  size_t column = 0;
  uint64_t count = 0;
};

}  // namespace perfslice
