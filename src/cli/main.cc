#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <exception>
#include <string>
#include <vector>

#include "cli/options/perf_advice.h"
#include "cli/subcommands.h"
#include "core/error.h"
#include "core/text.h"
#include "os/descriptor.h"
#include "os/output_file.h"
#include "os/own_process.h"
#include "os/signals.h"

namespace perfslice {
namespace {

struct Subcommand {
  const char* name;
  int (*run)(const Arguments&);
  const char* purpose;
};

constexpr std::array kSubcommands = {
    Subcommand{"stat", run_stat, "Run a command, and print its counts at every interval"},
    Subcommand{"record", run_record, "The same, into a file"},
    Subcommand{"report", run_report,
               "Print rows, totals or functions from such a file, or perf.data"},
    Subcommand{"diff", run_diff, "Show what changed between two files, and where"},
    Subcommand{"run", run_run, "Signal or end a command after an exact count, or host the library"},
    Subcommand{"trace", run_trace, "Run a command, and list every instruction or branch in order"},
    Subcommand{"list", run_list, "List the events of this machine, or explain one"},
    Subcommand{"doctor", run_doctor, "Tell what works here, why not, and the remedy"},
};

std::string usage() {
  std::string text = R"(perf stat -I, with the interval in any event.

Usage: perfslice SUBCOMMAND [OPTIONS] ...
       perfslice --help | --version

)";
  for (const Subcommand& subcommand : kSubcommands) {
    text += fmt::format("  {:<8} {}\n", subcommand.name, subcommand.purpose);
  }
  return text + R"(
  perfslice stat -I 10k:cycles -e instructions,branches -- bzip2 -9 -k corpus.txt

`perfslice help SUBCOMMAND` lists the options.
)";
}

int dispatch(const Arguments& arguments) {
  constexpr const char* kRemedy = "try `perfslice stat -- COMMAND`, or `perfslice --help`";
  if (arguments.empty()) throw Error("no subcommand", kRemedy);
  const std::string& word = arguments[0];
  std::vector<std::string> names;
  for (const Subcommand& subcommand : kSubcommands) {
    if (word == subcommand.name) return subcommand.run({arguments.begin() + 1, arguments.end()});
    names.emplace_back(subcommand.name);
  }
  if (word == "--help" || word == "-h" || word == "help") {
    if (arguments.size() > 1 && !arguments[1].starts_with('-')) {
      return dispatch({arguments[1], "--help"});
    }
    print(usage());
  } else if (word == "--version" || word == "version" || word == "-v" || word == "-vv") {
    print("perfslice " PERFSLICE_VERSION "\n");
  } else if (const auto advice = advice_on_perf_subcommand(word)) {
    throw Error("perf's " + in_quotes(word) + " does not exist here", *advice);
  } else {
    throw Error("unknown subcommand " + in_quotes(word), suggestion(word, names, kRemedy));
  }
  return 0;
}

int fail(const char* message, int status) {
  tell(message);
  return status;
}

}  // namespace
}  // namespace perfslice

int main(int argc, char** argv) {
  using namespace perfslice;
  raise_own_limits();
  take_over_signals();
  reserve_standard_descriptors();
  try {
    return dispatch({argv + 1, argv + argc});
  } catch (const Error& error) {
    return fail(error.what(), error.status());
  } catch (const std::bad_alloc&) {
    return fail("out of memory; raise `ulimit -v` and `ulimit -d`, if they are set",
                kStatusFailure);
  } catch (const std::exception& error) {
    return fail(error.what(), kStatusFailure);
  }
}
