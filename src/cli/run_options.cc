#include "cli/run_options.h"

#include <algorithm>
#include <random>
#include <utility>

#include "cli/ids.h"
#include "core/error.h"
#include "core/text.h"
#include "events/event_list.h"
#include "events/modelled.h"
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

}  // namespace

const char* const kEventsHelp = R"(Events:
  any engine       instructions, branches
  perf, translate  cycles (under translate that is tsc/cycles/, which counting inflates)
  translate, step  conditional-branches, taken-branches, calls, returns, loads, stores, syscalls
  translate        call:SYMBOL, the calls of a function; call:SYMBOL@PATH for one in another file
  perf, translate  task-clock, cpu-clock, page-faults, minor-faults, major-faults,
                   context-switches, cpu-migrations, alignment-faults, emulation-faults
                   (under translate, translated/task-clock/ and so on: its own share is in)
  perf, hardware   branch-misses, cache-references, cache-misses, ref-cycles, bus-cycles,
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

RunFlags::RunFlags(CommandLine& line, Use use)
    : line_(line), use_(use), wants_rows_(use == Use::kRecord) {
  if (use == Use::kRecord) {
    line.value("-I,--interval-print", interval_, "COUNT:EVENT|TIME",
               "A row every COUNT events of each thread (10k:cycles, 50us:task-clock),\n"
               "or in wall time (100 is 100ms). Without it, thousands of rows a second");
    line.flag("--totals", wants_rows_, "Store only the totals, and no rows", false);
  } else if (use == Use::kStat) {
    line.value("-I,--interval-print", interval_, "COUNT:EVENT|TIME",
               "A row every COUNT events of each thread (10k:cycles, 50us:task-clock),\n"
               "or in wall time (100 is 100ms). Without it, totals");
  }
  line.flag("--exact", exact_, "No skid: step to each boundary of instructions or branches");
  line.values("-e,--event", events_, "EVENTS", "Events to count: a comma list, or repeat it");
  line.flag("--all-user", all_user_, "Count every event in user code only, as :u does");
  line.flag("--all-kernel", all_kernel_, "Count every event in the kernel only, as :k does");
  line.value(
      "--engine", engine_, "NAME",
      "auto (perf if the kernel can count it all, else translate), perf,\ntranslate or step");
  line.flag("-i,--no-inherit", no_inherit_, "Leave child processes uncounted");
  line.flag("--wait-all", wait_for_all_, "Go on until every child has ended too, as for a daemon");
  line.flag("--reproducible", reproducible_,
            "Fix addresses, stack layout, AT_RANDOM and getrandom, so that counts\n"
            "repeat. Never use it on a program that makes keys or other secrets:\n"
            "they would be predictable");
  line.value("--cpu-model", cpu_model_, "NAME|FILE",
             "Simulate host, zen3, zen4, golden-cove, skylake or a JSON file");
  line.value("--limit", limit_, "COUNT:EVENT",
             "End the program, with status 124, when a thread has counted this");
  line.value("--region", region_, "SYMBOL", "Count only inside this function and what it calls");
  if (use != Use::kRun) add_row_options(line);
}

void RunFlags::add_row_options(CommandLine& line) {
  // To `perf record`, -d means something else.
  line.counted_flag(use_ == Use::kStat ? "-d,--detailed" : "--detailed", detail_,
                    "Add cache events, simulated if need be; twice or thrice for more");
  line.value("-c,--count", count_, "N", "As -I, with the first event of -e as the clock");
  line.value("-F,--freq", rate_, "HZ", "The same, with widths that give about HZ rows a second");
  line.value("--jitter", jitter_, "PERCENT", "Vary each row's width at random by up to this: 10%");
  line.value("--seed", seed_, "N", "For --jitter; the same seed gives the same widths");
  line.flag("--passes", passes_,
            "With more events than counters, run the command once for each\n"
            "group of them, rather than estimate");
  line.values("-p,--pid", processes_, "PIDS",
              "Count running processes, until COMMAND or they end, or Ctrl-C");
  line.values("-t,--tid", threads_, "TIDS", "The same for single threads");
  line.flag("-a,--all-cpus", all_cpus_, "The same for everything on every CPU");
  line.value("-C,--cpu", cpus_, "CPUS", "The same for these CPUs: 0,2-3");
  line.flag("-A,--no-aggr", per_cpu_, "With -a or -C, give rows and totals for each CPU");
  line.flag("--no-ptrace", no_ptrace_, "Follow threads without ptrace; their rows are less exact");
  line.flag("--per-thread", per_thread_, "Name threads, and give rows and totals for each");
  line.value("-r,--repeat", repeat_, "N", "Run N times (0: until Ctrl-C); give mean and spread");
  line.value("--interval-count", interval_count_, "N",
             "Stop printing after N intervals; the command runs to its end");
  line.value("-D,--delay", delay_, "TIME",
             "Start counting this late (100 is 100ms); -1 waits for --control");
  line.value("--timeout", timeout_, "TIME", "End the command after this long (100 is 100ms)");
  line.value("--pre", pre_, "SHELL-LINE", "Run this before each run, uncounted");
  line.value("--post", post_, "SHELL-LINE", "Run this after each run, uncounted");
  line.value("--control", control_, "fifo:CTL[,ACK]",
             "Read `enable` and `disable` from CTL, and answer `ack`; or fd:N[,M]");
  line.flag("--cpi-stack", cpi_stack_,
            "Split modelled cycles into base, branch, frontend and memory");
}

Request RunFlags::request() const {
  if (all_user_ && all_kernel_) {
    throw Error("--all-user and --all-kernel exclude each other", "give only one of them");
  }
  Request request{.detail = detail_,
                  .scope = all_user_     ? "u"
                           : all_kernel_ ? "k"
                                         : "",
                  .wants_rows = wants_rows_,
                  .per_thread = per_thread_ || per_cpu_,
                  .target = target(),
                  .exact = exact_,
                  .passes = passes_,
                  .ptrace = !no_ptrace_,
                  .region = region_.has_value()};
  if (limit_) request.limit = parse_threshold(*limit_, "--limit");
  if (engine_) {
    request.engine = choose<std::optional<Engine>>("--engine", *engine_,
                                                   {{"auto", std::nullopt},
                                                    {"perf", Engine::kPerf},
                                                    {"translate", Engine::kTranslate},
                                                    {"step", Engine::kStep}});
  }
  for (const std::string& list : events_) {
    for (Event& event : parse_events(list)) request.events.push_back(std::move(event));
  }
  request.interval = interval(request.events);
  request.cpu_model_named = cpu_model_.has_value();
  if (cpu_model_ || cpi_stack_) complete_modelled_events(request.events, cpi_stack_);
  return request;
}

Interval RunFlags::interval(const std::vector<Event>& events) const {
  if (int{interval_.has_value()} + int{count_.has_value()} + int{rate_.has_value()} > 1) {
    throw Error("-I, -c and -F each say where rows end", "give only one of them");
  }
  if (use_ == Use::kRecord && !wants_rows_ && (interval_ || count_ || rate_)) {
    throw Error("--totals stores no rows for -I, -c or -F to cut", "give only one of them");
  }
  Interval result;
  if (interval_) result = parse_interval(*interval_);
  if (count_) result = parse_period(*count_, events);
  if (rate_) result = parse_rate(*rate_, events);
  if (seed_ && !jitter_) throw Error("--seed is for --jitter", "add that, or leave it out");
  if (!jitter_) return result;
  if (!interval_ && !count_)
    throw Error("--jitter varies a fixed period", "give one with -I or -c");
  result.clock.jitter = parse_jitter(*jitter_, result.clock.period);
  result.clock.seed = seed_           ? parse_count(*seed_, "--seed")
                      : reproducible_ ? 0
                                      : std::random_device()();
  return result;
}

Target RunFlags::target() const {
  const bool of_cpus = all_cpus_ || cpus_;
  if (int{!processes_.empty()} + int{!threads_.empty()} + int{of_cpus} > 1) {
    throw Error("-p, -t and -a or -C each say what to count", "give only one of them");
  }
  if (per_cpu_ && !of_cpus) throw Error("-A gives rows for each CPU", "add -a or -C");
  if (per_thread_ && of_cpus)
    throw Error("-a and -C count CPUs, not threads", "use -A for --per-thread");
  if (!processes_.empty())
    return checked_target({Target::Kind::kProcesses, parse_ids(processes_, "-p")});
  if (!threads_.empty()) return checked_target({Target::Kind::kThreads, parse_ids(threads_, "-t")});
  if (!of_cpus) return {};
  const auto cpus = cpus_ ? parse_ranges(*cpus_, kLargestCpu) : online_cpus();
  if (!cpus)
    throw Error("-C: " + in_quotes(*cpus_) + " is not a list of CPUs", "write it like 0,2-3");
  return checked_target({Target::Kind::kCpus, *cpus});
}

void RunFlags::read_switches(RunOptions& options) const {
  if (control_) options.control = parse_control(*control_);
  options.start_disabled = delay_ && trimmed(*delay_) == "-1";
  if (options.start_disabled && !control_) {
    throw Error("-D -1 waits to be told to count", "add --control fifo:CTL, or give a time");
  }
  if (delay_ && !options.start_disabled) {
    options.delay_ns = parse_duration(*delay_, BareNumber::kMilliseconds, "-D");
  }
}

void RunFlags::read_lifetime(RunOptions& options) const {
  options.wait_for_all = wait_for_all_;
  options.pre = pre_;
  options.post = post_;
  if (timeout_)
    options.timeout_ns = parse_duration(*timeout_, BareNumber::kMilliseconds, "--timeout");
  if (wait_for_all_ && options.request.target.kind != Target::Kind::kCommand) {
    throw Error("--wait-all waits for the children of a command that is counted",
                "leave out -p, -t, -a and -C, or leave it out and end the run with Ctrl-C");
  }
  if (passes_ && options.timeout_ns != 0) {
    throw Error("--timeout would cut each of --passes at another place", "give only one of them");
  }
  if (passes_ && (pre_ || post_)) {
    throw Error("--pre and --post cannot come between --passes",
                "leave out --passes, or have the command do their work");
  }
}

RunOptions RunFlags::options() const {
  RunOptions options{.command = line_.operands(),
                     .request = request(),
                     .reproducible = reproducible_,
                     .inherit = !no_inherit_};
  if (region_) options.region = trimmed(*region_);
  if (options.region == "") throw Error("--region has no function", "name one, such as main");
  if (cpu_model_) options.cpu_model = *cpu_model_;
  read_switches(options);
  read_lifetime(options);
  if (repeat_) options.runs = parse_count(*repeat_, "-r");
  if (options.runs != 1 && per_thread_) {
    throw Error("-r cannot average --per-thread totals, since each run has other threads",
                "give only one of them");
  }
  if (interval_count_) {
    if (options.request.interval.clock.kind == Clock::Kind::kNone && !wants_rows_) {
      throw Error("--interval-count needs intervals", "add -I, or leave it out");
    }
    // As in perf, 0 is no limit.
    if (const uint64_t limit = parse_count(*interval_count_, "--interval-count")) {
      options.row_limit = limit;
    }
  }
  const bool of_command = options.request.target.kind == Target::Kind::kCommand;
  if (reproducible_ && !of_command) {
    throw Error("--reproducible acts on a command as it starts", "leave out -p, -t, -a and -C");
  }
  if (options.command.empty() && (of_command || options.runs != 1)) {
    throw Error("no command to run", "give one last: " + line_.name() + " -- COMMAND");
  }
  return options;
}

}  // namespace perfslice
