#include <array>
#include <cstdlib>
#include <string>

#include "core/error.h"
#include "events/event_list.h"
#include "events/interval.h"
#include "events/quantity.h"
#include "fuzz/read_all.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace perfslice;
  static const std::vector<Event> kEvents = parse_events("cycles");
  // Events have their own target, and looking for an unknown one would take nearly all the time.
  constexpr std::array kClocks = {"instructions", "task-clock:u", "cycles,faults", ""};
  std::string text(test::text_of(data, size));
  if (const size_t colon = text.find(':'); colon != std::string::npos) {
    text.replace(colon + 1, std::string::npos, kClocks[size % kClocks.size()]);
  }
  constexpr uint64_t kPeriod = 1000;
  for (int option = 0; option < 4; ++option) {
    try {
      if (option == 3) {
        if (parse_jitter(text, kPeriod) >= kPeriod) std::abort();
        continue;
      }
      const Interval interval = option == 0   ? parse_interval(text)
                                : option == 1 ? parse_period(text, kEvents)
                                              : parse_rate(text, kEvents);
      if (interval.clock.period == 0 || interval.clock.period > kLargestQuantity) std::abort();
    } catch (const Error&) {
      // A refusal is a right answer.
    }
  }
  return 0;
}
