#include "cli/signal_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <vector>

#include "core/error.h"
#include "core/text.h"

namespace perfslice {

int parse_signal(const std::string& text) {
  std::string name = lowercase(trimmed(text));
  if (name.starts_with("sig")) name.erase(0, 3);
  std::vector<std::string> names;
  for (int number = 1; number <= SIGRTMAX; ++number) {
    std::vector<std::string> spellings = {std::to_string(number)};
    if (const char* known = sigabbrev_np(number)) {
      spellings.push_back(lowercase(names.emplace_back(known)));
    } else if (number < SIGRTMIN) {
      continue;  // The C library's own.
    } else {
      spellings.push_back(number == SIGRTMIN ? "rtmin"
                                             : fmt::format("rtmin+{}", number - SIGRTMIN));
      spellings.push_back(number == SIGRTMAX ? "rtmax"
                                             : fmt::format("rtmax-{}", SIGRTMAX - number));
    }
    if (number == SIGIO) spellings.emplace_back("io");
    if (std::ranges::count(spellings, name) != 0) return number;
  }
  throw Error("--signal: " + in_quotes(text) + " is not a signal",
              suggestion(name, names, "give a name or number from `kill -l`, such as USR1"));
}

}  // namespace perfslice
