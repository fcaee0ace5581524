#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "output/text_buffer.h"

namespace perfslice {

// What a plot is shown on.
struct Screen {
  struct Size {
    size_t columns = 80;
    size_t lines = 24;

    bool operator==(const Size&) const = default;
  };

  std::function<Size()> size;  // It may change at any time.
  bool unicode = false;
  bool colour = false;
  bool live = false;  // Whether to draw while rows still come.
};

// The last lines of a terminal, kept out of its scrolling so that the measured program can go on
// writing above them. The cursor always returns to where that program left it.
class PinnedLines {
 public:
  explicit PinnedLines(TextBuffer& out) : out_(out) {}
  PinnedLines(const PinnedLines&) = delete;
  PinnedLines& operator=(const PinnedLines&) = delete;
  ~PinnedLines() { release(); }

  // There have to be fewer `lines` than the terminal has.
  void show(const std::vector<std::string>& lines, Screen::Size size);
  // Erases them, and lets the whole terminal scroll again.
  void release();

 private:
  TextBuffer& out_;
  Screen::Size size_;
  size_t pinned_ = 0;
};

}  // namespace perfslice
