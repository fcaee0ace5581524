#include "api/choice.h"

#include <pthread.h>

#include <cstring>
#include <mutex>

#include "api/failure.h"
#include "api/host.h"
#include "core/text.h"
#include "events/event_list.h"
#include "plan/obstacles.h"

namespace perfslice::api {
namespace {

constexpr size_t kMostChoices = 64;

// libpfm4 is not thread-safe.
constinit std::mutex parsing;

[[gnu::constructor]] void keep_lock_free_in_children() {
  pthread_atfork([] { parsing.lock(); }, [] { parsing.unlock(); }, [] { parsing.unlock(); });
}

[[noreturn]] void refuse(const Event& event, const std::string& reason, const std::string& remedy) {
  throw Refusal(ENODEV, "cannot count " + in_quotes(event.full_name()) + ": " + reason, remedy);
}

wire::HostCall ask_host_for(const Event& event) {
  const bool user_code = event.scope.empty() || event.scope == "u";
  // An empty name still tells whether there is a host.
  const std::string name =
      !user_code ? "" : lowercase(event.name.ends_with('/') ? event.name : event.canonical);
  wire::HostCall call{.request = wire::HostRequest::kOpen,
                      .address = reinterpret_cast<uintptr_t>(name.c_str()),
                      .size = name.size()};
  call_host(call);
  return call;
}

Choice from_host(const Event& event, const wire::HostCall& answer) {
  const std::string name(answer.name, strnlen(answer.name, sizeof answer.name));
  const Origin origin = name.starts_with("model/") ? Origin::kModelled
                        : name.starts_with("tsc/") ? Origin::kPerturbed
                                                   : Origin::kCounted;
  return {{.name = name, .origin = origin, .event = event.canonical}, answer.event};
}

Choice from_kernel(Event event, const HostCaps& host, bool hosted) {
  if (event.native || (event.translated && !event.perf)) {
    refuse(event, "that is the name of a column of the tool", "ask for " + event.canonical);
  }
  if (hosted && (event.family == Family::kCore || !event.perf)) {
    refuse(event, "the engine that runs this program has no such event",
           event.perf ? "leave it out, or run the program by itself on hardware counters"
                      : "leave it out, or use `perfslice run --engine translate`");
  }
  if (event.family == Family::kUncore) {
    refuse(event, "it counts for a whole socket or device", "use `perfslice stat -a`");
  }
  if (const auto found = obstacle(event, Engine::kPerf, host)) {
    if (event.translated || obstacle(event, Engine::kTranslate, host)) {
      refuse(event, found->reason, found->remedy);
    }
    const std::string run =
        event.counted ? "run the program as `perfslice run -- PROGRAM`"
                      : "simulate it, with `perfslice run -e " + event.name + " -- PROGRAM`";
    refuse(event, found->reason, run + ", or " + found->remedy);
  }
  // Count user code only, so that a hardware event means the same as under the translator.
  const bool user_only =
      event.family == Family::kCore || host.perf_access == HostCaps::PerfAccess::kUserOnly;
  if (user_only && event.scope.empty()) {
    event.perf->exclude_kernel = event.perf->exclude_hypervisor = true;
    if (event.unit != Unit::kNanoseconds) event.scope = "u";
  }
  return {{event.full_name(), hosted ? Origin::kPerturbed : Origin::kMeasured, *event.perf,
           event.canonical, event.unit}};
}

}  // namespace

std::vector<Choice> choose_counters(const char* list) {
  const std::scoped_lock lock(parsing);
  const Request request{.engine = Engine::kPerf,
                        .events = parse_events(list != nullptr ? list : "")};
  if (request.events.size() > kMostChoices) throw Error("more than 64 events", "name fewer");
  std::optional<HostCaps> host;
  std::vector<Choice> choices;
  for (const Event& event : request.events) {
    const wire::HostCall answer = ask_host_for(event);
    if (answer.result == -ENODEV) {
      refuse(event, "perfslice counts it only if told before the start",
             "add -e " + event.name + " to `perfslice run`");
    }
    if (answer.result == -EBUSY) {
      refuse(event, "perfslice counts only part of this run",
             "leave out -D, --control and --region");
    }
    if (answer.result != 0 && !host) host = probe_host(request);
    choices.push_back(answer.result == 0
                          ? from_host(event, answer)
                          : from_kernel(event, *host, answer.result != wire::HostCall::kNoHost));
  }
  return choices;
}

}  // namespace perfslice::api
