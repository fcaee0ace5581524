#include <gmock/gmock.h>
#include <linux/perf_event.h>

#include "core/text.h"
#include "events/event_list.h"
#include "events/interval.h"
#include "events/quantity.h"
#include "unit/property.h"
#include "unit/refusal.h"

namespace perfslice::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

using Refusals = std::vector<std::pair<std::string, std::string>>;

std::vector<std::string> names_in(std::string_view list) {
  std::vector<std::string> names;
  for (const Event& event : parse_events(list)) names.push_back(event.full_name());
  return names;
}

TEST(Interval, CountsAsPeopleWriteThem) {
  for (const char* count : {"10000", "10k", "10K", "10 k", "1e4", "1E+4", "10_000", "10,000",
                            "10 000", "10\u202f000", "10'000", "0.01M", ".01m", " +10000 "}) {
    const Interval interval = parse_interval(std::string(count) + ": Cycles ");
    EXPECT_EQ(interval.clock.period, 10'000U) << count;
    EXPECT_EQ(interval.event.value().name, "cycles");
  }
  EXPECT_EQ(parse_interval("2.5M:cycles").clock.period, 2'500'000U);
  EXPECT_EQ(parse_interval("9.007199254740993e15:cycles").clock.period, 9'007'199'254'740'993U);
  EXPECT_EQ(parse_interval("1G:cycles:u").event.value().scope, "u");
}

TEST(Interval, Times) {
  const std::vector<std::pair<const char*, uint64_t>> cases = {
      {"100", 100'000'000},      {"0.5", 500'000},         {"1,000", 1'000'000'000},
      {"500us", 500'000},        {"500 \u00b5s", 500'000}, {"2S", 2'000'000'000},
      {"1.5min", 90'000'000'000}};
  for (const auto& [text, period_ns] : cases) {
    EXPECT_EQ(parse_interval(text).clock.kind, Clock::Kind::kWallTime) << text;
    EXPECT_EQ(parse_interval(text).clock.period, period_ns) << text;
  }
  EXPECT_EQ(parse_interval("50us:task-clock").clock.period, 50'000U);
  EXPECT_EQ(parse_interval("1M:task-clock").clock.period, 1'000'000U);
}

TEST(Interval, Refusals) {
  const Refusals cases = {{"0k:cycles", "zero"},
                          {"-1:cycles", "negative"},
                          {"9223372036854775808:cycles", "too large"},
                          {"1e999999999999:cycles", "too large"},
                          {"1.5:cycles", "whole number"},
                          {"2,5M:cycles", "ambiguous"},
                          {"0,500:cycles", "ambiguous"},
                          {"10.000:cycles", "ambiguous"},
                          {"10KiB:cycles", "not a count"},
                          {"10ms:cycles", "is a time"},
                          {"1m:task-clock", "ambiguous"},
                          {"100:task-clock", "is 100 ns"},
                          {"1us", "shortest"},
                          {"0", "shortest"},
                          {"1m", "neither"},
                          {"cycles:10k", "COUNT:EVENT"},
                          {"10k:", "COUNT:EVENT"},
                          {"", "COUNT:EVENT"},
                          {"10k:cycles,instructions", "more than one clock"}};
  for (const auto& each : cases) {
    EXPECT_THAT(refusal([&] { parse_interval(each.first); }), HasSubstr(each.second)) << each.first;
  }
}

TEST(Interval, AnyCountSurvivesBeingGrouped) {
  expect_property([](uint64_t count) {
    count &= kLargestQuantity;
    std::string text = std::to_string(count);
    const char mark = *rc::gen::element(',', '_', ' ');
    for (size_t at = text.size(); at > 3; at -= 3) text.insert(at - 3, 1, mark);
    RC_ASSERT(parse_count(text, "-I") == count);
  });
}

TEST(Interval, AnyTextIsAPositivePeriodOrAnError) {
  expect_property([] {
    const auto pieces = *rc::gen::container<std::vector<const char*>>(rc::gen::element<const char*>(
        "1", "0", "9", ".", ",", "e", "-", "k", "ms", ":", "cs", "{", "}", "/", " ", "u"));
    std::string text;
    for (size_t at = 0; at < pieces.size() % 8; ++at) text += pieces[at];
    uint64_t period = 1;
    refusal([&] { period = parse_interval(text).clock.period; });
    RC_ASSERT(period >= 1 && period <= kLargestQuantity);
  });
}

TEST(Events, ListsAsPeopleWriteThem) {
  EXPECT_THAT(names_in("cycles, Instructions;page_faults  CS,"),
              ElementsAre("cycles", "instructions", "page-faults", "cs"));
  EXPECT_THAT(names_in("{cycles:k,branches}:u,tsc/cycles/,l1-dcache-loads:U"),
              ElementsAre("cycles:uk", "branches:u", "tsc/cycles/", "L1-dcache-loads:u"));
}

TEST(Events, EncodingsAreTheKernels) {
  const auto encoding = [](const char* name) { return parse_events(name).at(0).perf.value(); };
  EXPECT_EQ(encoding("r01b0"), (PerfEncoding{PERF_TYPE_RAW, 0x1b0}));
  EXPECT_EQ(encoding("dTLB-store-misses"),
            (PerfEncoding{PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_DTLB |
                                                  PERF_COUNT_HW_CACHE_OP_WRITE << 8 |
                                                  PERF_COUNT_HW_CACHE_RESULT_MISS << 16}));
  EXPECT_EQ(encoding("faults:u"),
            (PerfEncoding{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, false, true, true}));
}

TEST(Events, Refusals) {
  const Refusals cases = {{"cylces", "did you mean 'cycles'?"},
                          {"instr", "did you mean 'instructions'?"},
                          {"zzz", "lists the events"},
                          {"sched:sched_switch", "tracepoints"},
                          {"cpu/event=0xb0,umask=1/", "'cpu/event=0xb0,umask=1/'"},
                          {"model/cylces/", "model/cycles/"},
                          {"cycles:pp", "modifier 'p'"},
                          {"{cycles", "braces"},
                          {" , ", "no event"}};
  for (const auto& each : cases) {
    EXPECT_THAT(refusal([&] { parse_events(each.first); }), HasSubstr(each.second)) << each.first;
  }
}

TEST(Text, PrintableKeepsLettersAndEscapesTheRest) {
  EXPECT_EQ(printable("na\u00efve \u4e16"), "na\u00efve \u4e16");
  EXPECT_EQ(printable("\x1b\n\xc2\x9b\xff\xe4\xb8"), R"(\x1b\x0a\xc2\x9b\xff\xe4\xb8)");
}

}  // namespace
}  // namespace perfslice::test
