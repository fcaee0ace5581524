// Top-down events and vendor names, on CPUs that a folder describes as sysfs would.
#include <gmock/gmock.h>
#include <linux/perf_event.h>

#include <filesystem>

#include "events/event_list.h"
#include "events/topdown.h"
#include "events/vendor.h"
#include "plan/defaults.h"
#include "plan/plan.h"
#include "support/temp_dir.h"
#include "unit/refusal.h"

namespace perfslice::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class NewerCpus : public testing::Test {
 protected:
  NewerCpus() : machine_{folder_.path()} {
    std::filesystem::create_directories(folder_.path("cpu/format"));
    std::filesystem::create_directories(folder_.path("cpu/events"));
    folder_.write("cpu/type", "4\n");
    folder_.write("cpu/format/event", "config:0-7,32-35\n");
    folder_.write("cpu/format/umask", "config:8-15\n");
    // As Intel's driver: a share opens only behind `slots`.
    host_.fits = [](const std::vector<EventGroup>& groups) {
      return std::ranges::all_of(groups, [](const EventGroup& group) {
        return std::ranges::none_of(group.events, [&](const PerfEncoding& event) {
          return (event.config & 0xf0ff) == 0x8000 && group.events[0].config != 0x400;
        });
      });
    };
  }

  void add_intels_events() const {
    folder_.write("cpu/events/slots", "event=0x00,umask=0x4\n");
    int mask = 0x80;
    for (const std::string name : {"retiring", "bad-spec", "fe-bound", "be-bound"}) {
      folder_.write("cpu/events/topdown-" + name, "event=0x00,umask=" + std::to_string(mask++));
    }
  }

  std::vector<uint64_t> codes(const Request& request) const {
    const Job job = plan(request, host_);
    EXPECT_FALSE(job.passes[0].multiplexed);
    std::vector<uint64_t> found;
    for (const PerfEncoding& event : job.passes[0].groups.at(0).at(0).events)
      found.push_back(event.config);
    return found;
  }

  Request topdown(const CpuKind& cpu, const std::string& interval = "10ms") const {
    Request request{.interval = parse_interval(interval), .topdown = true};
    add_topdown(request, machine_, cpu);
    return request;
  }

  TempDir folder_;
  Machine machine_;
  HostCaps host_{.has_pmu = true};
};

TEST_F(NewerCpus, SlotsLeadsItsSharesHoweverTheyAreNamed) {
  add_intels_events();
  const auto named = [&](const char* events) {
    return Request{.events = parse_events(events, machine_)};
  };
  EXPECT_THAT(codes(named("{slots,topdown-retiring}")), ElementsAre(0x400, 0x8000));
  EXPECT_THAT(codes(named("instructions,topdown-be-bound,r11,topdown-retiring")),
              ElementsAre(0x400, 1, 0x8300, 0x8000, 0x11));
  Request sampled = named("topdown-retiring");
  sampled.interval = parse_interval("1M:cycles");
  EXPECT_THAT(refusal([&] { plan(sampled, host_); }), HasSubstr("--topdown"));
}

TEST_F(NewerCpus, TopdownTakesEachCpusOwnEvents) {
  EXPECT_THAT(refusal([&] { topdown({"AuthenticAMD", 0x19, 0x21}); }), HasSubstr("--cpi-stack"));
  EXPECT_THAT(codes(topdown({"AuthenticAMD", 0x19, 0x61})),
              ElementsAre(0, 0xc1, 0x7aa, 0x1'0000'01a0, 0x1'0000'1ea0));
  EXPECT_EQ(topdown({"AuthenticAMD", 0x19, 0x11}).metrics[0],
            "retiring=100*(slots.retiring)/(6*cycles)");
  EXPECT_EQ(topdown({"AuthenticAMD", 0x1a, 0x02}).metrics[0],
            "retiring=100*(slots.retiring)/(8*cycles)");
  add_intels_events();
  EXPECT_THAT(codes(topdown({"GenuineIntel"})), ElementsAre(0x400, 0x8000, 0x8100, 0x8200, 0x8300));
  EXPECT_THAT(codes(topdown({"GenuineIntel"}, "1M:cycles")),
              ElementsAre(0, 0x1a4, 0x2c2, 0x19c, 0x2a4));
}

TEST_F(NewerCpus, NamesThatLibpfmLacksComeFromPerf) {
  if (library_knows_cpu(machine_)) GTEST_SKIP() << "libpfm4 knows this machine's CPU";
  machine_.perf_list = "false";
  EXPECT_THAT(refusal([&] { parse_events("ex_ret_brn.far_ones", machine_); }),
              HasSubstr("newer than libpfm4"));
  machine_.perf_list = "cat " + folder_.write("list", R"([7, {"MetricName": "ipc"},
      {"EventName": "ex_ret_brn.far_ones", "Encoding": "default_core/event=0x1c6,period=0x30d43,umask=0x2/"}])");
  const Event event = parse_events("EX_RET_BRN.FAR_ONES:u", machine_).at(0);
  EXPECT_EQ(event.perf.value().config, 0x1'0000'02c6U);
  EXPECT_TRUE(event.perf.value().exclude_kernel);
  EXPECT_THAT(refusal([&] { parse_events("ex_ret_brn.far_one", machine_); }),
              HasSubstr("did you mean"));
}

}  // namespace
}  // namespace perfslice::test
