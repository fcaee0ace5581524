#include "cli/options/run_options.h"

#include <random>

#include "core/error.h"
#include "core/text.h"
#include "events/event_list.h"
#include "events/pmu.h"
#include "events/quantity.h"
#include "os/cpu.h"
#include "os/lifetime.h"

namespace perfslice {
namespace {

ControlChannel parse_control(const std::string& text) {
  const size_t colon = text.find(':');
  const std::string kind = lowercase(text.substr(0, colon));
  std::vector<std::string> ends = split_terms(text.substr(colon + 1));
  bool valid = colon != std::string::npos && (kind == "fifo" || kind == "fd") &&
               (ends.size() == 1 || (ends.size() == 2 && ends[0] != ends[1]));
  for (std::string& end : ends) {
    if (kind != "fd") continue;
    valid &= parse_id(end).has_value();
    end = std::to_string(parse_id(end).value_or(0));
  }
  if (!valid) {
    throw Error("--control: " + in_quotes(text) + " is not one or two different channels",
                "write it like fifo:ctl,ack or fd:10,11");
  }
  ends.resize(2);
  return {ends[0], ends[1], kind == "fd"};
}

void add_period_options(CommandLine& line, Request& request) {
  line.value(
      "-c,--count", "N", "As -I, with the first event of -e as the clock",
      [&](const std::string& text) { request.interval = parse_period(text, request.events); });
  line.value("-F,--freq", "HZ", "The same, with widths that give about HZ rows a second",
             [&](const std::string& text) { request.interval = parse_rate(text, request.events); });
  line.exclusive({"-I", "-c", "-F"}, "-I, -c and -F each say where rows end");
  Clock& clock = request.interval.clock;
  line.value("--jitter", "PERCENT", "Vary each row's width at random by up to this: 10%",
             [&](const std::string& text) {
               if (!line.has("-I") && !line.has("-c")) {
                 throw Error("--jitter varies a fixed period", "give one with -I or -c");
               }
               clock.jitter = parse_jitter(text, clock.period);
               if (!request.reproducible) clock.seed = std::random_device()();
             });
  line.value("--seed", "N", "For --jitter; the same seed gives the same widths",
             [&](const std::string& text) {
               if (!line.has("--jitter")) {
                 throw Error("--seed is for --jitter", "add that, or leave it out");
               }
               clock.seed = parse_count(text, "--seed");
             });
}

void check_target_options(const CommandLine& line) {
  const bool of_cpus = line.has("-a") || line.has("-C");
  if (int{line.has("-p")} + int{line.has("-t")} + int{of_cpus} > 1) {
    throw Error("-p, -t and -a or -C each say what to count", "give only one of them");
  }
  if (line.has("-A") && !of_cpus) throw Error("-A gives rows for each CPU", "add -a or -C");
  if (line.has("--per-thread") && of_cpus) {
    throw Error("-a and -C count CPUs, not threads", "use -A for --per-thread");
  }
}

void add_target_options(CommandLine& line, Request& request) {
  using Kind = Target::Kind;
  Target& target = request.target;
  line.then([&] { check_target_options(line); });
  line.values("-p,--pid", "PIDS", "Count running processes, until COMMAND or they end, or Ctrl-C",
              [&](const Arguments& lists) {
                target = {Kind::kProcesses, parse_ids(lists, "-p")};
              });
  line.values("-t,--tid", "TIDS", "The same for single threads", [&](const Arguments& lists) {
    target = {Kind::kThreads, parse_ids(lists, "-t")};
  });
  line.flag("-a,--all-cpus", "The same for everything on every CPU", [&] {
    target = {Kind::kCpus, online_cpus()};
  });
  line.value("-C,--cpu", "CPUS", "The same for these CPUs: 0,2-3", [&](const std::string& text) {
    const auto cpus = parse_ranges(text, kLargestCpu);
    if (!cpus)
      throw Error("-C: " + in_quotes(text) + " is not a list of CPUs", "write it like 0,2-3");
    target = {Kind::kCpus, *cpus};
  });
  line.then([&] {
    if (request.attached()) target = checked_target(target);
  });
  line.flag("-A,--no-aggr", "With -a or -C, give rows and totals for each CPU", request.per_thread);
  line.flag("--no-ptrace", "Follow threads without ptrace; their rows are less exact",
            request.ptrace, false);
  line.flag("--per-thread", "Name threads, and give rows and totals for each", request.per_thread);
}

void add_timing_options(CommandLine& line, Request& request) {
  line.value("-r,--repeat", "N", "Run N times (0: until Ctrl-C); give mean and spread",
             [&](const std::string& text) { request.runs = parse_count(text, "-r"); });
  line.value("--interval-count", "N",
             "Stop printing after N intervals; the command runs to its end",
             [&](const std::string& text) {
               if (request.interval.clock.kind == Clock::Kind::kNone && !request.wants_rows) {
                 throw Error("--interval-count needs intervals", "add -I, or leave it out");
               }
               // As in perf, 0 is no limit.
               const uint64_t limit = parse_count(text, "--interval-count");
               if (limit != 0) request.row_limit = limit;
             });
  line.value("-D,--delay", "TIME",
             "Start counting this late (100 is 100ms); -1 waits for --control",
             [&](const std::string& text) {
               request.start_disabled = trimmed(text) == "-1";
               if (request.start_disabled) return;
               request.delay_ns = parse_duration(text, BareNumber::kMilliseconds, "-D");
             });
  line.value("--timeout", "TIME", "End the command after this long (100 is 100ms)",
             [&](const std::string& text) {
               request.timeout_ns = parse_duration(text, BareNumber::kMilliseconds, "--timeout");
             });
  line.value("--pre", "SHELL-LINE", "Run this before each run, uncounted", request.pre);
  line.value("--post", "SHELL-LINE", "Run this after each run, uncounted", request.post);
  line.value("--control", "fifo:CTL[,ACK]",
             "Read `enable` and `disable` from CTL, and answer `ack`; or fd:N[,M]",
             [&](const std::string& text) { request.control = parse_control(text); });
}

}  // namespace

const char* const kEventsHelp = R"(Events:
  any engine       instructions, branches
  perf, translate  cycles, ref-cycles (under translate, tsc/cycles/ and tsc/ref-cycles/;
                   with --passes, native/cycles/ and native/ref-cycles/)
  translate, step  conditional-branches, taken-branches, calls, returns, loads, stores, syscalls
  translate        call:SYMBOL, the calls of a function; call:SYMBOL@PATH for one in another file
  perf, translate  task-clock, cpu-clock, page-faults, minor-faults, major-faults,
                   context-switches, cpu-migrations, alignment-faults, emulation-faults
                   (under translate, translated/task-clock/ and so on: its own share is in)
  perf, hardware   branch-misses, cache-references, cache-misses, bus-cycles,
                   stalled-cycles-frontend, stalled-cycles-backend, L1-dcache-load-misses and
                   perf's other cache events, rNNNN, cpu/event=0xb0,umask=0x01/, vendor names
  perf, kernel     tracepoints (sched:sched_switch), breakpoints (mem:0x601040:w), PMU/TERMS/
  modelled         model/cycles/, branch-misses, cache-misses, L1-dcache-load-misses and the
                   rest that `perfslice list model` shows; simulated, under translate
  modifiers        :u (user), :k (kernel) and perf's others; /name=LABEL/; {GROUP}
)";

const char* const kStatusHelp =
    R"(The exit status is the command's, or 128 + its fatal signal; 124 at --limit, 125 if perfslice
failed, 126 if the command cannot be executed, and 127 if it is missing.)";

void add_interval_option(CommandLine& line, Request& request, const char* without) {
  const std::string help =
      "A row every COUNT events of each thread (10k:cycles, 50us:task-clock),\n"
      "or in wall time (100 is 100ms). Without it, " +
      std::string(without);
  line.value("-I,--interval-print", "COUNT:EVENT|TIME", help.c_str(),
             [&](const std::string& text) { request.interval = parse_interval(text); });
}

void add_run_options(CommandLine& line, Request& request) {
  line.flag("--exact", "No skid: step to each boundary of instructions or branches", request.exact);
  line.values("-e,--event", "EVENTS", "Events to count: a comma list, or repeat it",
              [&](const Arguments& lists) {
                for (const std::string& list : lists) {
                  for (Event& event : parse_events(list))
                    request.events.push_back(std::move(event));
                }
              });
  line.flag("--all-user", "Count every event in user code only, as :u does",
            [&] { request.scope = "u"; });
  line.flag("--all-kernel", "Count every event in the kernel only, as :k does",
            [&] { request.scope = "k"; });
  line.exclusive({"--all-user", "--all-kernel"}, "--all-user and --all-kernel exclude each other");
  add_engine_option(
      line, request,
      "auto (perf if the kernel can count it all, else translate), perf,\ntranslate or step");
  line.flag("-i,--no-inherit", "Leave child processes uncounted", request.inherit, false);
  add_wait_option(line, request);
  line.flag("--reproducible",
            "Fix addresses, stack layout, AT_RANDOM and getrandom, so that counts\n"
            "repeat. Never use it on a program that makes keys or other secrets:\n"
            "they would be predictable",
            request.reproducible);
  line.flag("--no-cache", "Neither load nor save translations in ~/.cache/perfslice",
            request.disk_cache, false);
  line.value("--cpu-model", "NAME|FILE",
             "Simulate host, zen2, zen3, zen4, zen5, skylake, ice-lake,\n"
             "golden-cove, sapphire-rapids or a JSON file",
             request.cpu_model);
  line.flag("--sample",
            "Simulate only some windows, and estimate the model/ events from those:\n"
            "several times as fast, with a confidence interval in the summary",
            request.sampled);
  add_limit_option(line, request, "COUNT:EVENT",
                   "End the program, with status 124, when a thread has counted this");
  add_region_option(line, request, "Count only inside this function and what it calls");
}

void add_row_options(CommandLine& line, Request& request, const char* detail_names) {
  line.counted_flag(detail_names,
                    "Add cache events, simulated if need be; twice or thrice for more",
                    request.detail);
  add_period_options(line, request);
  line.flag("--passes",
            "Allow running the command again: natively, for the translator's\n"
            "native/cycles/, or once for each group of hardware counters",
            request.may_rerun);
  line.flag("--valgrind-requests",
            "Obey callgrind's and cachegrind's client requests, and tell the program\nthat it runs "
            "on Valgrind",
            request.valgrind.obeyed);
  const auto add_start_option = [&](const char* name, const char* help, bool& at_start) {
    line.value(name, "yes|no", help, [&request, &at_start, name](const std::string& text) {
      const std::string answer = lowercase(trimmed(text));
      if (answer != "yes" && answer != "no")
        throw Error(std::string(name) + ": " + in_quotes(text) + " is not yes or no",
                    "give one of them");
      at_start = answer == "yes";
      request.valgrind.obeyed = true;
    });
  };
  add_start_option("--instr-atstart", "With no, count only after CALLGRIND_START_INSTRUMENTATION",
                   request.valgrind.instr_at_start);
  add_start_option("--collect-atstart", "With no, count only after CALLGRIND_TOGGLE_COLLECT",
                   request.valgrind.collect_at_start);
  add_target_options(line, request);
  add_timing_options(line, request);
  line.flag("--cpi-stack", "Split modelled cycles into base, branch, frontend and memory",
            request.cpi_stack);
  line.flag(
      "--topdown",
      "Split a real CPU's slots into retiring, bad speculation, frontend\nbound and backend bound",
      request.topdown);
}

void add_engine_option(CommandLine& line, Request& request, const char* help) {
  line.value("--engine", "NAME", help, [&](const std::string& name) {
    std::vector<std::string> names = {"auto"};
    names.insert(names.end(), kEngineNames.begin(), kEngineNames.end());
    const size_t index = choice_index("--engine", name, names);
    if (index != 0) request.engine = static_cast<Engine>(index - 1);
  });
}

void add_region_option(CommandLine& line, Request& request, const char* help) {
  line.value("--region", "SYMBOL", help, [&](const std::string& text) {
    if (trimmed(text).empty()) throw Error("--region has no function", "name one, such as main");
    request.region = {std::string(trimmed(text))};
  });
}

void add_limit_option(CommandLine& line, Request& request, const char* kind, const char* help) {
  line.value("--limit", kind, help,
             [&](const std::string& text) { request.limit = parse_threshold(text, "--limit"); });
}

void add_wait_option(CommandLine& line, Request& request) {
  line.flag("--wait-all", "Go on until every child has ended too, as for a daemon",
            request.wait_for_all);
}

void take_command(const CommandLine& line, Request& request) {
  request.program.argv = line.operands();
  if (line.operands().empty() && (!request.attached() || request.runs != 1)) {
    throw Error("no command to run", "give one last: " + line.name() + " -- COMMAND");
  }
}

}  // namespace perfslice
