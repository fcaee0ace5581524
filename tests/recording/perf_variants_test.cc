// perf.data of newer versions, hybrid CPUs, `perf stat record` and `perf record --threads`.
#include <linux/perf_event.h>

#include <sstream>

#include "recording/commands.h"

namespace perfslice::test {
namespace {

using testing::ElementsAre;

// Writes the pipe form of perf.data. An event's id is its number, from 1.
class PerfPipe {
 public:
  using Numbers = std::vector<uint64_t>;
  static constexpr uint64_t kOfGroup = PERF_FORMAT_GROUP | PERF_FORMAT_ID;
  static constexpr uint64_t kOfTimes =
      PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID;

  void event(std::string name, uint64_t type, uint64_t config, uint64_t period = 0,
             uint64_t read_format = 0) {
    const uint64_t fields = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                            (read_format != 0 ? PERF_SAMPLE_READ : 0);
    record(64,
           {type | uint64_t{64} << 32, config, period, fields, read_format, 0, 0, 0, ++events_});
    name.resize(32);
    record(78, {2, events_}, name);
  }
  void sample(uint64_t id, const Numbers& read = {}) {
    Numbers words = {id, 7 | uint64_t{7} << 32, ++time_};
    words.insert(words.end(), read.begin(), read.end());
    record(PERF_RECORD_SAMPLE, words);
  }
  void record(uint64_t type, Numbers words, const std::string& text = "") {
    words.insert(words.begin(), type | (8 * (words.size() + 1) + text.size()) << 48);
    bytes_.append(reinterpret_cast<const char*>(words.data()), 8 * words.size()) += text;
  }

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_{"PERFILE2\x10\0\0\0\0\0\0\0", 16};
  uint64_t events_ = 0;
  uint64_t time_ = 0;
};

class PerfVariants : public Commands {
 protected:
  void store() const { folder_.write("run.slices", data_.bytes()); }
  Result perf(const Words& arguments) const {
    return run(Words{"env", "-C", folder_.path(), "perf"} + arguments);
  }

  PerfPipe data_;
};

TEST_F(PerfVariants, ARawCodeIsKnownByItsName) {
  data_.event("cycles:u", PERF_TYPE_RAW, 0x76, 100);
  data_.event("instructions:u", PERF_TYPE_RAW, 0xc0, 300);
  data_.sample(1);
  data_.sample(2);
  store();
  EXPECT_THAT(report({}).out, HasSubstr("3.00 insn per cycle"));
}

TEST_F(PerfVariants, TheGroupsOfAHybridCpuAreOne) {
  for (const auto& [pmu, type] :
       {std::pair<std::string, uint64_t>("cpu_core", 4), {"cpu_atom", 10}}) {
    data_.event(pmu + "/cycles/u", PERF_TYPE_HARDWARE, type << 32, 100, PerfPipe::kOfGroup);
    data_.event(pmu + "/instructions/u", type, 0xc0, 0, PerfPipe::kOfGroup);
  }
  data_.sample(1, {2, 100, 1, 300, 2});
  data_.sample(3, {2, 100, 3, 50, 4});
  data_.sample(1, {2, 200, 1, 500, 2});
  store();
  const Csv rows = report_csv({"--metric", "ipc=instructions/cycles"});
  EXPECT_THAT(rows.numbers("cycles:u"), ElementsAre(100, 100, 100));
  EXPECT_THAT(rows.texts("ipc"), ElementsAre("3", "0.5", "2"));
  EXPECT_THAT(report({}).out, Not(HasSubstr("took turns")));
}

TEST_F(PerfVariants, SamplesWithTimesAreScaled) {
  data_.event("cycles", PERF_TYPE_HARDWARE, 0, 100, PerfPipe::kOfTimes);
  data_.event("instructions", PERF_TYPE_HARDWARE, 1, 100, PerfPipe::kOfTimes);
  data_.sample(1, {100, 10, 10, 1});
  data_.sample(2, {100, 20, 10, 2});
  data_.sample(2, {200, 60, 20, 2});
  store();
  const Csv totals = report_csv({});
  EXPECT_EQ(totals.sum("cycles"), 100U);
  EXPECT_EQ(totals.sum("instructions"), 200U + 400);
  EXPECT_THAT(totals.texts("note"), ElementsAre("estimated"));
}

TEST_F(PerfVariants, RecordedCountsAreScaledAndKindsOfCoreAreNot) {
  data_.event("cpu_core/cycles/", PERF_TYPE_HARDWARE, uint64_t{4} << 32);
  data_.event("cpu_atom/cycles/", PERF_TYPE_HARDWARE, uint64_t{10} << 32);
  data_.event("r1", PERF_TYPE_RAW, 1);
  data_.event("r2", PERF_TYPE_RAW, 2);
  data_.record(75, {1, 1, 0});
  for (const PerfPipe::Numbers& count : {PerfPipe::Numbers{1, 0, 700, 1000, 600},
                                         {2, 0, 200, 1000, 400},
                                         {3, 0, 10, 1000, 250},
                                         {4, 0, 0, 1000, 0}}) {
    data_.record(76, count);
  }
  data_.record(77, {1, 2000});
  store();
  EXPECT_THAT(report({}).out,
              AllOf(ContainsRegex(" 900 +cycles *\n"), ContainsRegex(" 40 +r1 .*25.00%.*estimated"),
                    ContainsRegex("<not counted> +r2")));
}

TEST_F(PerfVariants, PerfsOwnCountsAndFoldersReadAsInPerf) {
  if (!is_installed("perf") || !unavailable("perf").empty()) GTEST_SKIP() << "perf cannot run here";
  const Words job = {"--", "sh", "-c",
                     kPhases + " 100000 1; sleep 0.1; " + kPhases + " 30000000 1"};
  for (const Words& interval : {Words{}, Words{"-I", "50"}}) {
    const Result counted =
        perf(Words{"stat", "record", "--no-big-num", "-e", "page-faults:u"} + interval + job);
    uint64_t faults = 0;
    for (const std::string& line : lines_of(counted.err)) {
      if (line.find("page-faults") == std::string::npos) continue;
      std::istringstream words(line);
      double seconds = 0;
      uint64_t count = 0;
      if (!interval.empty()) words >> seconds;
      if (words >> count) faults += count;
    }
    const Csv rows = report_csv({"perf.data"});
    EXPECT_EQ(rows.sum("page-faults"), faults) << counted;
    EXPECT_EQ(rows.size() > 1, !interval.empty());
  }
  ASSERT_EQ(
      perf(Words{"record", "--threads", "-N", "-c", "1", "-e", "page-faults:u", "-o", "folder"} +
           job)
          .status,
      0);
  const size_t samples = lines_of(perf({"script", "-i", "folder", "-F", "tid"}).out).size();
  EXPECT_GT(samples, 0U);
  for (const char* path : {"folder", "folder/data"})
    EXPECT_EQ(report_csv({path}).sum("page-faults"), samples);
}

}  // namespace
}  // namespace perfslice::test
