#include "cli/run_options.h"

#include <utility>

#include "core/error.h"
#include "events/event_list.h"
#include "events/modelled.h"
#include "events/quantity.h"

namespace perfslice {

const char* const kEventsHelp = R"(Events:
  any engine       instructions, branches
  perf, translate  cycles (under translate that is tsc/cycles/, which counting inflates)
  translate, step  conditional-branches, taken-branches, calls, returns, loads, stores, syscalls
  perf, software   task-clock, cpu-clock, page-faults, minor-faults, major-faults,
                   context-switches, cpu-migrations, alignment-faults, emulation-faults
  perf, hardware   branch-misses, cache-references, cache-misses, ref-cycles, bus-cycles,
                   stalled-cycles-frontend, stalled-cycles-backend, L1-dcache-load-misses and
                   perf's other cache events, rNNNN
  modelled         model/cycles/, branch-misses, cache-misses, L1-dcache-load-misses and the
                   rest that `perfslice list model` shows; simulated, under translate
  modifiers        :u (user), :k (kernel), :h (hypervisor)
)";

const char* const kStatusHelp =
    R"(The exit status is the command's, or 128 + its fatal signal; 125 if perfslice failed, 126 if the
command cannot be executed, and 127 if it is missing.)";

RunFlags::RunFlags(CommandLine& line) : line_(line) {
  line.value("-I,--interval-print", interval_, "COUNT:EVENT|TIME",
             "A row every COUNT events of each thread (10k:cycles, 50us:task-clock),\n"
             "or in wall time (100 is 100ms). Without it, totals");
  line.values("-e,--event", events_, "EVENTS", "Events to count: a comma list, or repeat it");
  line.value(
      "--engine", engine_, "NAME",
      "auto (perf if the kernel can count it all, else translate), perf,\ntranslate or step");
  line.flag("--per-thread", per_thread_, "Name threads, and give rows and totals for each");
  line.flag("-i,--no-inherit", no_inherit_, "Leave child processes uncounted");
  line.value("-r,--repeat", repeat_, "N", "Run N times (0: until Ctrl-C); give mean and spread");
  line.value("--interval-count", interval_count_, "N",
             "Stop printing after N intervals; the command runs to its end");
  line.value("-D,--delay", delay_, "TIME", "Start counting this late (100 is 100ms)");
  line.flag("--reproducible", reproducible_,
            "Fix addresses, stack layout, AT_RANDOM and getrandom, so that counts\n"
            "repeat. Never use it on a program that makes keys or other secrets:\n"
            "they would be predictable");
  line.value("--cpu-model", cpu_model_, "NAME|FILE",
             "Simulate host, zen3, zen4, golden-cove, skylake or a JSON file");
  line.flag("--cpi-stack", cpi_stack_,
            "Split modelled cycles into base, branch, frontend and memory");
}

Request RunFlags::request() const {
  Request request{.per_thread = per_thread_};
  if (engine_) {
    request.engine = choose<std::optional<Engine>>("--engine", *engine_,
                                                   {{"auto", std::nullopt},
                                                    {"perf", Engine::kPerf},
                                                    {"translate", Engine::kTranslate},
                                                    {"step", Engine::kStep}});
  }
  if (interval_) request.interval = parse_interval(*interval_);
  for (const std::string& list : events_) {
    for (Event& event : parse_events(list)) request.events.push_back(std::move(event));
  }
  request.cpu_model_named = cpu_model_.has_value();
  if (cpu_model_ || cpi_stack_) complete_modelled_events(request.events, cpi_stack_);
  return request;
}

RunOptions RunFlags::options() const {
  RunOptions options{.command = line_.operands(),
                     .request = request(),
                     .reproducible = reproducible_,
                     .inherit = !no_inherit_};
  if (cpu_model_) options.cpu_model = *cpu_model_;
  if (delay_) options.delay_ns = parse_duration(*delay_, BareNumber::kMilliseconds, "-D");
  if (repeat_) options.runs = parse_count(*repeat_, "-r");
  if (options.runs != 1 && per_thread_) {
    throw Error("-r cannot average --per-thread totals, since each run has other threads",
                "give only one of them");
  }
  if (interval_count_) {
    if (!interval_) throw Error("--interval-count needs intervals", "add -I, or leave it out");
    // As in perf, 0 is no limit.
    if (const uint64_t limit = parse_count(*interval_count_, "--interval-count")) {
      options.row_limit = limit;
    }
  }
  if (options.command.empty()) {
    throw Error("no command to run", "give one last: " + line_.name() + " -- COMMAND");
  }
  return options;
}

}  // namespace perfslice
