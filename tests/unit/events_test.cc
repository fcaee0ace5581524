#include <gmock/gmock.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>

#include <filesystem>

#include "core/boundaries.h"
#include "core/text.h"
#include "events/event_list.h"
#include "events/explanation.h"
#include "events/interval.h"
#include "events/quantity.h"
#include "support/temp_dir.h"
#include "unit/property.h"
#include "unit/refusal.h"

namespace perfslice::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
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
                          {"nopmu/event=1/", "PMU/TERMS/"},
                          {"cycles/name==1+1/", "cannot name a column"},
                          {"cycles/name=tid/", "field of every row"},
                          {"cycles/period=100/", "-c or -F"},
                          {"mem:main", "no address"},
                          {"mem:0x10/9", "1 to 8"},
                          {"mem:0x10:wx", "r, w, rw or x"},
                          {"cycles:z", "no modifier"},
                          {"model/cylces/", "model/cycles/"},
                          {"cycles:pppp", "at most ppp"},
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

TEST(Events, ModifiersGroupsAndLabels) {
  const auto events = parse_events("cs,{cycles:ppuH,instructions/name=work/k,branches:W}:SD");
  EXPECT_EQ(events[1].full_name(), "cycles:uppHD");
  EXPECT_EQ(events[1].perf, (PerfEncoding{.exclude_kernel = true,
                                          .exclude_hypervisor = true,
                                          .exclude_guest = true,
                                          .pinned = true,
                                          .precision = 2}));
  EXPECT_EQ(events[2].full_name(), "work");
  EXPECT_TRUE(events[2].perf->exclude_user);
  EXPECT_THAT(
      (std::vector{events[1].joins_previous, events[2].joins_previous, events[3].joins_previous}),
      ElementsAre(false, true, false));
  EXPECT_EQ(parse_period("10k", events).event->name, "cycles");
  EXPECT_EQ(parse_rate("1 kHz", parse_events("cs,cycles")).event->name, "cs");
  EXPECT_EQ(parse_rate("1 kHz", {}).clock.rate_hz, 1000U);
}

TEST(Events, BreakpointsKeepTheirSlashesApart) {
  const auto events = parse_events("mem:0x1000/8:w:u,mem:4096/2,mem:0x20/1/name=flag/");
  EXPECT_EQ(events.at(0).perf, (PerfEncoding{.type = PERF_TYPE_BREAKPOINT,
                                             .exclude_kernel = true,
                                             .exclude_hypervisor = true,
                                             .config1 = 0x1000,
                                             .config2 = 8,
                                             .breakpoint_type = HW_BREAKPOINT_W}));
  EXPECT_EQ(events.at(1).perf->breakpoint_type, HW_BREAKPOINT_RW);
  EXPECT_EQ(events.at(2).full_name(), "flag");
}

// The codes are those of the makers' manuals.
TEST(Events, VendorsEncodeAlikeByTermsAndByName) {
  const Machine intel{.vendor = Vendor::kIntel};
  const Machine amd{.vendor = Vendor::kAmd};
  const auto config = [](const char* name, const Machine& machine) {
    return parse_events(name, machine).at(0).perf->config;
  };
  EXPECT_EQ(config("cpu/event=0xb0,umask=0x01/", intel), 0x1b0U);
  EXPECT_EQ(config("skl::OFFCORE_REQUESTS.DEMAND_DATA_RD", intel), 0x1b0U);
  EXPECT_EQ(config("CPU/ event=0xB0, umask=1, cmask=2, inv, edge /u", intel), 0x28401b0U);
  EXPECT_EQ(config("skl::offcore_requests:demand_data_rd:c=2:i:e", intel), 0x28401b0U);
  EXPECT_EQ(config("cpu/event=0x28f,umask=0x03/", amd), 0x20000038fU);
  EXPECT_EQ(config("op_cache_hit_miss.oc_hit", amd), 0x20000038fU);
  EXPECT_THAT(refusal([&] { config("cpu/event=0x1b0/", intel); }), HasSubstr("only 8 bits"));
  EXPECT_THAT(refusal([&] { config("cpu/evnt=1/", intel); }), HasSubstr("did you mean 'event'"));
  EXPECT_THAT(refusal([&] { config("inst_retired.nothing", intel); }), HasSubstr("its masks"));

  const auto explained = [](const char* name, const Machine& machine) {
    return explain(parse_events(name, machine).at(0), machine);
  };
  EXPECT_THAT(explained("r20000038f", amd),
              AllOf(ContainsRegex("event +0x28f"), ContainsRegex("umask +0x03")));
  EXPECT_THAT(explained("r20000038f", intel), ContainsRegex("no field. +0x200000000"));
  EXPECT_THAT(explained("r0b1", intel), HasSubstr("the umask is 0"));
  EXPECT_THAT(explained("cycles", amd), HasSubstr("cpu/event=0x76/"));
}

TEST(Events, PmusAndTracepointsComeFromTheKernelsFiles) {
  const TempDir root;
  for (const auto& [path, text] :
       Refusals{{"pmus/cpu_atom/type", "10\n"},
                {"pmus/cpu_atom/cpus", "16-23\n"},
                {"pmus/cpu_atom/format/event", "config:0-7\n"},
                {"pmus/cpu_atom/format/ldlat", "config1:0-15\n"},
                {"pmus/cpu_atom/events/mem-loads", "event=0xd0,ldlat=3\n"},
                {"pmus/power/type", "21\n"},
                {"pmus/power/cpumask", "0,28\n"},
                {"pmus/power/format/event", "config:0-7\n"},
                {"pmus/power/events/energy-pkg", "event=0x02\n"},
                {"pmus/power/events/energy-pkg.scale", "2.3e-10\n"},
                {"pmus/power/events/energy-pkg.unit", "Joules\n"},
                {"trace/syscalls/sys_enter_read/id", "700\n"},
                {"trace/syscalls/sys_enter_readv/id", "702\n"}}) {
    std::filesystem::create_directories(std::filesystem::path(root.path(path)).parent_path());
    root.write(path, text);
  }
  const Machine machine{root.path("pmus"), root.path("trace")};
  const auto events =
      parse_events("cpu_atom/mem-loads,ldlat=30/,energy-pkg,syscalls:sys_enter_read*:k", machine);
  ASSERT_EQ(events.size(), 4U);
  EXPECT_EQ(events[0].perf, (PerfEncoding{.type = 10, .config = 0xd0, .config1 = 30}));
  EXPECT_EQ(events[0].family, Family::kCore);
  EXPECT_EQ(events[1].name, "power/energy-pkg/");
  EXPECT_EQ(events[1].scale, "2.3e-10 Joules");
  EXPECT_THAT(events[1].cpus, ElementsAre(0, 28));
  EXPECT_EQ(events[3].full_name(), "syscalls:sys_enter_readv:k");
  EXPECT_EQ(events[3].perf->config, 702U);
  EXPECT_THAT(refusal([&] { parse_events("syscalls:sys_enter_raed", machine); }),
              HasSubstr("did you mean 'syscalls:sys_enter_read'"));
}

TEST(Events, AnyTextIsEventsOrAnError) {
  expect_property([] {
    const auto pieces = *rc::gen::container<std::vector<const char*>>(rc::gen::element<const char*>(
        "cpu", "/", "/", ":", "mem:", "0x", "8", "name=", "event=", "u", "p", ",", "{", "}", "cs"));
    std::string text;
    for (size_t at = 0; at < pieces.size() % 10; ++at) text += pieces[at];
    refusal([&] {
      for (const Event& event : parse_events(text, {"/nonexistent", "/nonexistent"}))
        RC_ASSERT(!event.full_name().empty());
    });
  });
}

TEST(Jitter, WidthsFillTheirRangeAndThePhaseWanders) {
  EXPECT_EQ(parse_jitter("2.5 %", 1000), 25U);
  for (const char* bad : {"10", "100%", "-1%", "1e1%", "nan%", "%", ""}) {
    EXPECT_THAT(refusal([&] { parse_jitter(bad, 1000); }), HasSubstr("like 10%")) << bad;
  }
  Boundaries boundaries(100, 10, 7);
  std::map<uint64_t, int> widths, phases;
  for (int row = 0; row < 100'000; ++row, boundaries.advance()) {
    ++widths[boundaries.width()];
    ++phases[boundaries.next() % 100];
  }
  EXPECT_THAT(widths, AllOf(testing::SizeIs(21),
                            testing::Each(testing::Pair(AllOf(testing::Ge(90), testing::Le(110)),
                                                        testing::Gt(4400)))));
  EXPECT_THAT(phases, AllOf(testing::SizeIs(100),
                            testing::Each(testing::Pair(testing::_, testing::Gt(750)))));
  const uint64_t next = boundaries.next();
  boundaries.advance();
  boundaries.retreat();
  EXPECT_EQ(boundaries.next(), next);
}

}  // namespace
}  // namespace perfslice::test
