#include <unistd.h>

#include <exception>
#include <string>
#include <vector>

#include "cli/stat.h"
#include "core/error.h"
#include "core/text.h"
#include "os/descriptor.h"
#include "os/signals.h"

namespace perfslice {
namespace {

constexpr const char* kUsage = R"(perf stat -I, with the interval in any event.

Usage: perfslice stat [OPTIONS] [--] COMMAND [ARGUMENT...]
       perfslice --help | --version

  perfslice stat -I 10k:cycles -e instructions,branches -- bzip2 -9 -k corpus.txt

`perfslice stat --help` lists the options and events.
)";

int print(const std::string& text) {
  return write_all(STDOUT_FILENO, text) == 0 ? 0 : kStatusFailure;
}

int dispatch(const std::vector<std::string>& arguments) {
  constexpr const char* kRemedy = "try `perfslice stat -- COMMAND`, or `perfslice --help`";
  if (arguments.empty()) throw Error("no subcommand", kRemedy);
  const std::string& word = arguments[0];
  if (word == "stat") return run_stat({arguments.begin() + 1, arguments.end()});
  if (word == "--help" || word == "-h" || word == "help") return print(kUsage);
  if (word == "--version" || word == "version") return print("perfslice " PERFSLICE_VERSION "\n");
  throw Error("unknown subcommand " + in_quotes(word), suggestion(word, {"stat"}, kRemedy));
}

int fail(const char* message, int status) {
  write_all(STDERR_FILENO, "perfslice: " + printable(message) + "\n");
  return status;
}

}  // namespace
}  // namespace perfslice

int main(int argc, char** argv) {
  using namespace perfslice;
  take_over_signals();
  reserve_standard_descriptors();
  try {
    return dispatch({argv + 1, argv + argc});
  } catch (const Error& error) {
    return fail(error.what(), error.status());
  } catch (const std::exception& error) {
    return fail(error.what(), kStatusFailure);
  }
}
