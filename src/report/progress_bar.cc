#include "report/progress_bar.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <string>

#include "os/clock.h"
#include "os/descriptor.h"

namespace perfslice {
namespace {

constexpr uint64_t kPatienceNs = 300'000'000;
constexpr uint64_t kRedrawNs = 100'000'000;
constexpr size_t kBarWidth = 20;

}  // namespace

void ProgressBar::start() {
  if (isatty(STDERR_FILENO) == 0 || size().value_or(0) == 0) return;
  start_ns_ = monotonic_ns();
  due_ns_ = start_ns_ + kPatienceNs;
}

void ProgressBar::stop() {
  if (drawn_ != 0) write_all(STDERR_FILENO, "\r" + std::string(drawn_, ' ') + "\r");
  drawn_ = 0;
  due_ns_ = UINT64_MAX;
}

size_t ProgressBar::read(std::span<char> into) {
  const size_t length = source_.read(into);
  offset_ += length;
  if (const uint64_t now_ns = monotonic_ns(); now_ns >= due_ns_ && length != 0) draw(now_ns);
  return length;
}

void ProgressBar::seek(uint64_t offset) {
  source_.seek(offset);
  offset_ = offset;
}

void ProgressBar::draw(uint64_t now_ns) {
  const double done = std::min(1.0, static_cast<double>(offset_) / static_cast<double>(*size()));
  const double seconds_left = static_cast<double>(now_ns - start_ns_) / 1e9 * (1 - done) / done;
  const std::string line = fmt::format("[{:<{}}] {:3.0f}%, {:.0f} s left",
                                       std::string(static_cast<size_t>(done * kBarWidth), '#'),
                                       kBarWidth, 100 * done, seconds_left);
  drawn_ = std::max(drawn_, line.size());
  write_all(STDERR_FILENO, fmt::format("\r{:<{}}", line, drawn_));
  due_ns_ = now_ns + kRedrawNs;
}

}  // namespace perfslice
