#include "cli/stat_options.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <climits>
#include <optional>
#include <utility>

#include "core/error.h"
#include "core/text.h"
#include "events/event_list.h"
#include "events/quantity.h"

namespace perfslice {
namespace {

constexpr const char* kSeeHelp = "see `perfslice stat --help`";

constexpr const char* kFooter = R"(Events:
  any engine       instructions, branches
  perf, translate  cycles (under translate that is tsc/cycles/, which counting inflates)
  translate, step  conditional-branches, taken-branches, calls, returns, loads, stores, syscalls
  perf, software   task-clock, cpu-clock, page-faults, minor-faults, major-faults,
                   context-switches, cpu-migrations, alignment-faults, emulation-faults
  perf, hardware   branch-misses, cache-references, cache-misses, ref-cycles, bus-cycles,
                   stalled-cycles-frontend, stalled-cycles-backend, L1-dcache-load-misses and
                   perf's other cache events, rNNNN
  modifiers        :u (user), :k (kernel), :h (hypervisor)

Examples:
  perfslice stat -I 10k:cycles -e instructions,branches -- bzip2 -9 -k corpus.txt
  perfslice stat -I 1M:instructions -e cycles --format csv -o ipc.csv -- python3 job.py
  perfslice stat -I 100 -x, -e task-clock,page-faults -- make

The exit status is the command's, or 128 + its fatal signal; 125 if perfslice failed, 126 if the
command cannot be executed, and 127 if it is missing.)";

// The options as they were typed.
struct Typed {
  std::optional<std::string> interval, engine, format, separator, output, log_fd, repeat,
      interval_count, delay;
  std::vector<std::string> events;
  bool json = false;
  bool append = false;
  bool summary = false;
  bool big_numbers = true;
  bool per_thread = false;
  bool no_inherit = false;
  bool reproducible = false;
};

void declare(CLI::App& app, Typed& typed) {
  const auto value = [&](const char* names, std::optional<std::string>& target, const char* kind,
                         const char* help) {
    app.add_option_function<std::string>(
           names, [&target](const std::string& text) { target = text; }, help)
        ->type_name(kind)
        ->take_last();
  };
  value("-I,--interval-print", typed.interval, "COUNT:EVENT|TIME",
        "A row every COUNT events of each thread (10k:cycles, 50us:task-clock),\n"
        "or in wall time (100 is 100ms). Without it, totals");
  app.add_option("-e,--event", typed.events, "Events to count: a comma list, or repeat it")
      ->type_name("EVENTS")
      ->allow_extra_args(false);
  value("--engine", typed.engine, "NAME",
        "auto (perf if the kernel can count it all, else translate), perf,\ntranslate or step");
  value("--format", typed.format, "NAME", "table (perf's, the default), csv, jsonl or wide");
  value("-x,--field-separator", typed.separator, "SEP", "perf's separated fields");
  app.add_flag("-j,--json-output", typed.json, "perf's JSON");
  value("-o,--output", typed.output, "FILE", "Write to FILE, or - for stdout; not to stderr");
  app.add_flag("--append", typed.append, "Add to FILE rather than replace it");
  value("--log-fd", typed.log_fd, "N", "Write to this open descriptor");
  app.add_flag("--summary", typed.summary,
               "Totals too: after the rows of -x and -j; on stderr for --format");
  app.add_flag_callback(
      "-B,--big-num", [&typed] { typed.big_numbers = true; },
      "Group digits in the table as the locale does (the default)");
  app.add_flag_callback(
      "--no-big-num", [&typed] { typed.big_numbers = false; }, "Do not group digits");
  app.add_flag("--per-thread", typed.per_thread, "Name threads, and give rows and totals for each");
  app.add_flag("-i,--no-inherit", typed.no_inherit, "Leave child processes uncounted");
  value("-r,--repeat", typed.repeat, "N", "Run N times (0: until Ctrl-C); give mean and spread");
  value("--interval-count", typed.interval_count, "N",
        "Stop printing after N intervals; the command runs to its end");
  value("-D,--delay", typed.delay, "TIME", "Start counting this late (100 is 100ms)");
  app.add_flag("--reproducible", typed.reproducible,
               "Fix addresses, stack layout, AT_RANDOM and getrandom, so that counts\n"
               "repeat. Never use it on a program that makes keys or other secrets:\n"
               "they would be predictable");
}

template <typename Value>
Value choose(const std::string& option, const std::string& text,
             const std::vector<std::pair<std::string, Value>>& choices) {
  std::vector<std::string> names;
  std::string all;
  for (const auto& [name, value] : choices) {
    if (name == lowercase(trimmed(text))) return value;
    names.push_back(name);
    all.append(all.empty() ? "choose from " : ", ") += name;
  }
  throw Error(option + ": " + in_quotes(text) + " is unknown", suggestion(text, names, all));
}

std::vector<std::string> command_of(const CLI::App& app) {
  std::vector<std::string> words = app.remaining();
  if (!words.empty() && words[0] == "--") {
    words.erase(words.begin());
  } else if (!words.empty() && words[0].starts_with('-')) {
    std::vector<std::string> names;
    for (const CLI::Option* option : app.get_options()) names.push_back(option->get_name());
    const std::string name = words[0].substr(0, words[0].find('='));
    throw Error("unknown option " + in_quotes(name), suggestion(name, names, kSeeHelp));
  }
  if (words.empty()) throw Error("no command to run", "give one last: perfslice stat -- COMMAND");
  return words;
}

Request request_of(const Typed& typed) {
  Request request{.per_thread = typed.per_thread};
  if (typed.engine) {
    request.engine = choose<std::optional<Engine>>("--engine", *typed.engine,
                                                   {{"auto", std::nullopt},
                                                    {"perf", Engine::kPerf},
                                                    {"translate", Engine::kTranslate},
                                                    {"step", Engine::kStep}});
  }
  if (typed.interval) request.interval = parse_interval(*typed.interval);
  for (const std::string& list : typed.events) {
    for (Event& event : parse_events(list)) request.events.push_back(std::move(event));
  }
  return request;
}

std::string separator_of(const std::string& text) {
  if (text == "\\t") return "\t";
  if (text.empty() || text.find_first_of("0123456789.\"\r\n") != std::string::npos) {
    throw Error("-x: " + in_quotes(text) + " cannot separate fields",
                "choose one without digits, dots, quotes or newlines, as in -x,");
  }
  // `-x -- ls` and `-x -e cycles` have left the separator out.
  if (text.size() > 1 && text[0] == '-') {
    throw Error("-x takes a separator, but " + in_quotes(text) + " follows it", "write -x,");
  }
  return text;
}

OutputOptions output_of(const Typed& typed) {
  if (int{typed.format.has_value()} + int{typed.separator.has_value()} + int{typed.json} > 1) {
    throw Error("-x, -j and --format each choose a format", "give only one of them");
  }
  if (typed.output && typed.log_fd) {
    throw Error("-o and --log-fd each say where output goes", "give only one of them");
  }
  if (typed.output == "--" || typed.output == "") {
    throw Error("-o has no file name", "give one, or - for stdout");
  }
  OutputOptions output{.path = typed.output,
                       .append = typed.append,
                       .summary = typed.summary,
                       .big_numbers = typed.big_numbers};
  if (typed.format) {
    output.format = choose<Format>("--format", *typed.format,
                                   {{"table", Format::kTable},
                                    {"csv", Format::kCsv},
                                    {"jsonl", Format::kJsonLines},
                                    {"wide", Format::kWide}});
  }
  if (typed.json) output.format = Format::kJson;
  if (typed.separator) {
    output.format = Format::kSeparated;
    output.separator = separator_of(*typed.separator);
  }
  if (typed.log_fd) {
    output.fd =
        static_cast<int>(std::min<uint64_t>(parse_count(*typed.log_fd, "--log-fd"), INT_MAX));
  }
  return output;
}

void read_run_options(const Typed& typed, StatOptions& options) {
  options.reproducible = typed.reproducible;
  options.inherit = !typed.no_inherit;
  if (typed.delay) options.delay_ns = parse_duration(*typed.delay, BareNumber::kMilliseconds, "-D");
  if (typed.repeat) options.runs = parse_count(*typed.repeat, "-r");
  if (options.runs != 1 && typed.per_thread) {
    throw Error("-r cannot average --per-thread totals, since each run has other threads",
                "give only one of them");
  }
  if (!typed.interval_count) return;
  if (!typed.interval) throw Error("--interval-count needs intervals", "add -I, or leave it out");
  // As in perf, 0 is no limit.
  if (const uint64_t limit = parse_count(*typed.interval_count, "--interval-count")) {
    options.row_limit = limit;
  }
}

}  // namespace

StatOptions parse_stat_options(const std::vector<std::string>& arguments) {
  CLI::App app("Runs a command, and prints its counts at every interval of any event.",
               "perfslice stat");
  // Everything from the first word that is not an option is the command's, untouched.
  app.prefix_command();
  app.footer(kFooter);
  app.get_formatter()->label("OPTIONS", "OPTIONS] [--] COMMAND [ARGUMENT...");
  Typed typed;
  declare(app, typed);
  try {
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForHelp&) {
    return {.help = app.help()};
  } catch (const CLI::ParseError& error) {
    throw Error(error.what(), kSeeHelp);
  }

  StatOptions options{.request = request_of(typed), .output = output_of(typed)};
  read_run_options(typed, options);
  options.command = command_of(app);
  return options;
}

}  // namespace perfslice
