#include "events/topdown.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.h"
#include "core/text.h"
#include "events/pmu.h"

namespace perfslice {
namespace {

constexpr uint64_t kSlots = 0x400;

std::string share(const char* name, const std::string& part, const std::string& whole) {
  return fmt::format("{}=100*({})/({})", name, part, whole);
}

std::string group_of(const Pmu& pmu,
                     const std::vector<std::pair<std::string, std::string>>& events) {
  std::string list;
  for (const auto& [label, terms] : events)
    list += fmt::format("{}/{},name={}/,", pmu.name, terms, label);
  return "{" + list + "}";
}

// Ice Lake and later, and Atom cores, have an event for each share.
Topdown from_shares(const Pmu& pmu, bool has_slots) {
  std::vector<std::pair<std::string, std::string>> events = {{"slots.retiring", "topdown-retiring"},
                                                             {"slots.bad", "topdown-bad-spec"},
                                                             {"slots.frontend", "topdown-fe-bound"},
                                                             {"slots.backend", "topdown-be-bound"}};
  if (has_slots) events.insert(events.begin(), {"slots.all", "slots"});
  const std::string all = "slots.retiring + slots.bad + slots.frontend + slots.backend";
  return {group_of(pmu, events),
          {share("retiring", "slots.retiring", all), share("bad_speculation", "slots.bad", all),
           share("frontend_bound", "slots.frontend", all),
           share("backend_bound", "slots.backend", all)}};
}

// The same CPUs' general events, which any clock can lead.
Topdown from_general_events(const Pmu& pmu) {
  return {group_of(pmu, {{"slots.all", "event=0xa4,umask=0x01"},
                         {"slots.retiring", "event=0xc2,umask=0x02"},
                         {"slots.frontend", "event=0x9c,umask=0x01"},
                         {"slots.backend", "event=0xa4,umask=0x02"}}),
          {share("retiring", "slots.retiring", "slots.all"),
           share("bad_speculation", "slots.all - slots.retiring - slots.frontend - slots.backend",
                 "slots.all"),
           share("frontend_bound", "slots.frontend", "slots.all"),
           share("backend_bound", "slots.backend", "slots.all")}};
}

// What the four leave of 100% went to the core's other thread.
Topdown from_dispatch(const Pmu& pmu, int width) {
  const std::string all = fmt::format("{}*cycles", width);
  return {"cycles," + group_of(pmu, {{"slots.retiring", "event=0xc1"},
                                     {"slots.dispatched", "event=0xaa,umask=0x07"},
                                     {"slots.frontend", "event=0x1a0,umask=0x01"},
                                     {"slots.backend", "event=0x1a0,umask=0x1e"}}),
          {share("retiring", "slots.retiring", all),
           share("bad_speculation", "slots.dispatched - slots.retiring", all),
           share("frontend_bound", "slots.frontend", all),
           share("backend_bound", "slots.backend", all)}};
}

// Slots a cycle; 0 before Zen 4, which shares its family with Zen 3.
int dispatch_width(const CpuKind& cpu) {
  if (cpu.maker != "AuthenticAMD" || cpu.family < 0x19) return 0;
  if (cpu.family > 0x19) return 8;
  return cpu.model >> 4 == 1 || cpu.model >= 0x60 ? 6 : 0;
}

}  // namespace

bool is_slots(const Event& event) {
  return event.family == Family::kCore && event.perf && event.perf->config == kSlots &&
         lowercase(event.name).find("slots") != std::string::npos;
}

// Their event number is 0, and their masks start at 0x80. Those of Atom cores are ordinary events.
bool needs_slots(const Event& event) {
  return event.family == Family::kCore && event.perf &&
         (event.perf->config & ~uint64_t{0x700}) == 0x8000 &&
         lowercase(event.name).find("topdown") != std::string::npos;
}

void lead_with_slots(std::vector<Event>& events) {
  const auto share = std::ranges::find_if(events, needs_slots);
  if (share == events.end()) return;
  if (std::ranges::none_of(events, is_slots)) {
    Event slots = *share;
    slots.canonical = slots.name = slots.name.substr(0, slots.name.find('/')) + "/slots/";
    slots.label.clear();
    slots.perf->config = kSlots;
    events.insert(share, slots);
  }
  const auto is_member = [](const Event& event) { return is_slots(event) || needs_slots(event); };
  const auto first = std::ranges::find_if(events, is_member);
  const auto end = std::stable_partition(first, events.end(), is_member);
  std::stable_partition(first, end, is_slots);
  for (auto member = first; member != end; ++member) member->joins_previous = member != first;
}

Topdown topdown_for(const Machine& machine, const CpuKind& cpu, bool has_event_clock) {
  std::vector<Pmu> pmus = find_pmus(machine);
  std::erase_if(pmus,
                [](const Pmu& pmu) { return pmu.family != Family::kCore || pmu.folder.empty(); });
  constexpr const char* kRemedy = "use --cpi-stack, which splits the cycles of a simulated CPU";
  if (pmus.empty()) throw Error("--topdown: this machine has no hardware counters", kRemedy);
  // On a hybrid CPU, the big cores.
  for (const Pmu& pmu : pmus) {
    if (pmu.terms_of("slots") && pmu.terms_of("topdown-retiring"))
      return has_event_clock ? from_general_events(pmu) : from_shares(pmu, true);
  }
  if (pmus[0].terms_of("topdown-retiring")) return from_shares(pmus[0], false);
  if (const int width = dispatch_width(cpu)) return from_dispatch(pmus[0], width);
  throw Error(
      "--topdown needs Intel's Ice Lake or Tremont, AMD's Zen 4, or a later CPU, with those events "
      "passed on to any VM",
      kRemedy);
}

}  // namespace perfslice
