#include "plan/request.h"

#include <csignal>

#include "core/error.h"

namespace perfslice {
namespace {

void check_target(const Request& request) {
  if (!request.attached()) return;
  if (request.wait_for_all) {
    throw Error("--wait-all waits for the children of a command that is counted",
                "leave out -p, -t, -a and -C, or leave it out and end the run with Ctrl-C");
  }
  if (request.reproducible) {
    throw Error("--reproducible acts on a command as it starts", "leave out -p, -t, -a and -C");
  }
  if (request.limit) {
    throw Error("--limit ends only a command that perfslice starts", "leave out -p, -t, -a and -C");
  }
}

void check_reruns(const Request& request) {
  for (const Event& event : request.named_events()) {
    if (event.native && !request.may_rerun) {
      throw Error(event.name + " comes from a second run of the command",
                  "add --passes to allow that");
    }
  }
  if (request.may_rerun && request.timeout_ns != 0) {
    throw Error("--timeout would cut each of --passes at another place", "give only one of them");
  }
  if (request.may_rerun && (request.pre || request.post)) {
    throw Error("--pre and --post cannot come between --passes",
                "leave out --passes, or have the command do their work");
  }
  if (request.runs != 1 && request.per_thread && request.target.kind != Target::Kind::kCpus) {
    throw Error("-r cannot average --per-thread totals, since each run has other threads",
                "give only one of them");
  }
}

void check_vectors(const Request& request) {
  if (request.interval.clock.kind != Clock::Kind::kEvent) {
    throw Error("--bbv needs an event clock", "add one, as in -I 10M:instructions");
  }
  if (request.runs != 1) throw Error("--bbv stores the vectors of one run", "leave out -r");
}

void check_profile(const Request& request) {
  const char* option = request.call_chains ? "-g" : "--profile";
  if (request.interval.clock.kind == Clock::Kind::kWallTime) {
    throw Error(std::string(option) + " does not work with an interval of wall time",
                "use an event, as in -I 10M:instructions");
  }
  const char* other = request.runs != 1       ? "-r"
                      : request.block_vectors ? "--bbv"
                      : request.may_rerun     ? "--passes"
                                              : nullptr;
  if (other != nullptr)
    throw Error(std::string(option) + " does not work with " + other, "give only one of them");
}

// These need each instruction's own count, or count only parts of a run that the windows may miss.
void check_sample(const Request& request) {
  const char* other = request.profile           ? "--profile"
                      : request.call_chains     ? "-g"
                      : request.block_vectors   ? "--bbv"
                      : request.may_rerun       ? "--passes"
                      : request.region          ? "--region"
                      : request.valgrind.obeyed ? "--valgrind-requests"
                      : request.control         ? "--control"
                      : request.delay_ns != 0   ? "-D"
                                                : nullptr;
  if (other != nullptr)
    throw Error(std::string("--sample does not work with ") + other, "give only one of them");
}

}  // namespace

std::vector<Event> Request::named_events() const {
  std::vector<Event> named = events;
  if (interval.event) named.insert(named.begin(), *interval.event);
  if (alarm) named.push_back(alarm->event);
  if (limit) named.push_back(limit->event);
  return named;
}

void check_request(const Request& request) {
  check_target(request);
  check_reruns(request);
  if (request.sampled) check_sample(request);
  if (request.block_vectors) check_vectors(request);
  if (request.profile || request.call_chains) check_profile(request);
  if (request.start_disabled && !request.control) {
    throw Error("-D -1 waits to be told to count", "add --control fifo:CTL, or give a time");
  }
  if (request.signal_repeats && request.signal == SIGSTOP) {
    throw Error("after STOP the program runs uncounted, so that cannot repeat", "use --at");
  }
  if (request.trace && request.limit &&
      request.limit->event.counted != CountedEvent::kInstructions) {
    throw Error("--limit: a trace counts only instructions",
                "write it like --limit 1G:instructions");
  }
}

}  // namespace perfslice
