#include "events/modelled.h"
#include "events/event_list.h"

#include <algorithm>
#include <array>
#include <iterator>

namespace perfslice {
namespace {

// In the order of model::Counter.
constexpr std::array kNames = {"cycles",
                               "cycles-base",
                               "cycles-branch",
                               "cycles-frontend",
                               "cycles-memory",
                               "branch-misses",
                               "conditional-branch-misses",
                               "indirect-branch-misses",
                               "return-misses",
                               "L1-icache-loads",
                               "L1-icache-load-misses",
                               "iTLB-load-misses",
                               "L1-dcache-loads",
                               "L1-dcache-load-misses",
                               "L1-dcache-stores",
                               "L1-dcache-store-misses",
                               "dTLB-loads",
                               "dTLB-load-misses",
                               "dTLB-stores",
                               "dTLB-store-misses",
                               "L1-dcache-prefetches",
                               "L2-references",
                               "L2-misses",
                               "LLC-loads",
                               "LLC-load-misses",
                               "LLC-stores",
                               "LLC-store-misses",
                               "cache-references",
                               "cache-misses"};

}  // namespace

void add_modelled_events(std::vector<Event>& events) {
  for (size_t index = 0; index < kNames.size(); ++index) {
    const std::string name = kNames[index];
    const ModelledEvent modelled = {static_cast<uint8_t>(index)};
    if (std::ranges::count(events, name, &Event::name) == 0) {
      events.push_back({.name = name, .canonical = name});
    }
    for (Event& event : events) {
      if (event.canonical == name) event.modelled = modelled;
    }
    events.push_back({.name = "model/" + name + "/", .canonical = name, .modelled = modelled});
  }
}

void complete_modelled_events(std::vector<Event>& events, bool cpi_stack) {
  if (events.empty()) {
    events = parse_events(cpi_stack ? "model/cycles/,instructions"
                                    : "model/cycles/,instructions,branches,branch-misses,"
                                      "L1-dcache-load-misses,cache-references,cache-misses");
  }
  if (!cpi_stack) return;
  std::ranges::move(parse_events("model/cycles/,model/cycles-base/,model/cycles-branch/,"
                                 "model/cycles-frontend/,model/cycles-memory/"),
                    std::back_inserter(events));
}

}  // namespace perfslice
