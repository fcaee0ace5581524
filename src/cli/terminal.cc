#include "cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <string>

#include "core/text.h"

namespace perfslice {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// By the locale's name, since it need not be installed for the terminal to show its characters.
bool wants_utf8() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const std::string locale = lowercase(variable(name));
    if (!locale.empty()) return locale.find(".utf") != std::string::npos;
  }
  return false;
}

Screen::Size size_of(int fd) {
  constexpr size_t kWidest = 1000;
  winsize window{};
  ioctl(fd, TIOCGWINSZ, &window);
  size_t columns = window.ws_col;
  if (columns == 0) columns = std::strtoul(variable("COLUMNS").c_str(), nullptr, 10);
  Screen::Size size;
  if (columns != 0) size.columns = std::min(columns, kWidest);
  if (window.ws_row != 0) size.lines = window.ws_row;
  return size;
}

}  // namespace

Screen screen_of(int fd) {
  const bool takes_codes = isatty(fd) != 0 && variable("TERM") != "dumb";
  return {.size = [fd] { return size_of(fd); },
          .unicode = wants_utf8(),
          .colour = takes_codes && variable("NO_COLOR").empty(),
          .live = takes_codes};
}

}  // namespace perfslice
