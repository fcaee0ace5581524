#include "output/screen.h"

#include <fmt/core.h>

namespace perfslice {
namespace {

constexpr const char* kSaveCursor = "\0337";
constexpr const char* kRestoreCursor = "\0338";
constexpr const char* kLineDown = "\033D";  // Unlike a newline, it keeps the column.

}  // namespace

void PinnedLines::show(const std::vector<std::string>& lines, Screen::Size size) {
  if (size != size_ || lines.size() != pinned_) {
    release();
    size_ = size;
    pinned_ = lines.size();
    for (size_t line = 0; line < pinned_; ++line) out_.put(kLineDown);
    out_.put(fmt::format("\033[{}A{}\033[1;{}r{}", pinned_, kSaveCursor, size.lines - pinned_,
                         kRestoreCursor));
  }
  out_.put(kSaveCursor);
  size_t place = size.lines - pinned_;
  for (const std::string& line : lines) out_.put(fmt::format("\033[{};1H{}\033[K", ++place, line));
  out_.put(kRestoreCursor);
  out_.flush();
}

void PinnedLines::release() {
  if (pinned_ == 0) return;
  pinned_ = 0;
  out_.put(fmt::format("{}\033[r{}\033[J", kSaveCursor, kRestoreCursor));
  out_.flush();
}

}  // namespace perfslice
