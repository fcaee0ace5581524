#include <gmock/gmock.h>
#include <linux/perf_event.h>
#include <zstd.h>

#include <algorithm>

#include "recording/commands.h"
#include "recording/runs.h"
#include "support/csv.h"
#include "unit/refusal.h"

namespace perfslice::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Writes perf.data for cycles (id 1) and instructions (id 2), as perf would on another machine.
class PerfData {
 public:
  enum Form : uint8_t { kFile, kDied, kPipe, kCompressed, kCompressed2 };

  explicit PerfData(bool is_group = false, bool big_endian = false)
      : is_group_(is_group), big_endian_(big_endian) {}

  void sample(uint64_t id, uint32_t tid, uint64_t time, uint64_t period) {
    data_ += record(PERF_RECORD_SAMPLE, stamp(tid, time, id) + word(period));
  }
  void group_sample(uint32_t tid, uint64_t time, uint64_t cycles, uint64_t instructions) {
    data_ += record(PERF_RECORD_SAMPLE, stamp(tid, time, 1) + word(100) + word(2) + word(cycles) +
                                            word(1) + word(instructions) + word(2));
  }
  void lost(uint32_t tid, uint64_t time) {
    data_ += record(PERF_RECORD_LOST, word(1) + word(5) + stamp(tid, time, 1));
  }
  void throttle(uint32_t type, uint32_t tid, uint64_t time) {
    data_ += record(type, word(time) + word(1) + word(1) + stamp(tid, time, 1));
  }
  void finish_round() { data_ += record(68, ""); }

  std::string bytes(Form form = kFile, size_t attribute_size = 128) const {
    const std::string magic = word(0x32454c4946524550);
    if (form != kFile && form != kDied) {
      return magic + word(16) + record(64, attribute(0, attribute_size) + word(1)) +
             record(64, attribute(1, attribute_size) + word(2)) +
             (form == kPipe ? data_ : compressed(form));
    }
    const uint64_t entry = attribute_size + 16;
    std::string file = magic + word(104) + word(entry) + word(120) + word(2 * entry) +
                       word(120 + 2 * entry) + word(form == kDied ? 0 : data_.size());
    file.resize(104);
    return file + word(1) + word(2) + attribute(0, attribute_size) + word(104) + word(8) +
           attribute(1, attribute_size) + word(112) + word(8) + data_;
  }

 private:
  std::string word(uint64_t value, size_t size = 8) const {
    std::string bytes(reinterpret_cast<const char*>(&value), size);
    if (big_endian_) std::ranges::reverse(bytes);
    return bytes;
  }
  std::string stamp(uint32_t tid, uint64_t time, uint64_t id) const {
    return word(7, 4) + word(tid, 4) + word(time) + word(id);
  }
  std::string record(uint32_t type, const std::string& body) const {
    return word(type, 4) + word(0, 2) + word(8 + body.size(), 2) + body;
  }

  std::string attribute(uint64_t config, size_t size) const {
    uint64_t flags = 0;
    // sample_id_all and exclude_guest.
    for (const int bit : {18, 20}) flags |= uint64_t{1} << (big_endian_ ? 63 - bit : bit);
    const uint64_t fields =
        PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_PERIOD;
    std::string bytes = word(PERF_TYPE_HARDWARE, 4) + word(size, 4) + word(config) +
                        word(is_group_ && config == 1 ? 0 : 100) +
                        word(fields | (is_group_ ? PERF_SAMPLE_READ : 0)) +
                        word(PERF_FORMAT_GROUP | PERF_FORMAT_ID) + word(flags);
    bytes.resize(size);
    return bytes;
  }

  // In pieces that cut through records.
  std::string compressed(Form form) const {
    std::string packed(ZSTD_compressBound(data_.size()), '\0');
    packed.resize(ZSTD_compress(packed.data(), packed.size(), data_.data(), data_.size(), 1));
    std::string records;
    for (size_t at = 0; at < packed.size(); at += 29) {
      const std::string piece = packed.substr(at, 29);
      records +=
          form == kCompressed ? record(81, piece) : record(83, word(piece.size()) + piece + "pad");
    }
    return records;
  }

  bool is_group_;
  bool big_endian_;
  std::string data_;
};

TEST(PerfDataFiles, EveryFormGivesTheSameTotals) {
  for (const bool big_endian : {false, true}) {
    PerfData data(false, big_endian);
    for (uint64_t at = 0; at < 9000; ++at) data.sample(1 + at % 3 / 2, 7 + at % 2, at, 10);
    for (const auto form :
         {PerfData::kFile, PerfData::kPipe, PerfData::kCompressed, PerfData::kCompressed2}) {
      for (const size_t attribute_size : {64, 136, 400}) {
        const Report report =
            report_of(data.bytes(form, attribute_size),
                      {.query = totals_only(), .from_pipe = form != PerfData::kFile});
        EXPECT_EQ(report.text,
                  "pid,tid,interval,cycles,instructions,samples:cycles,samples:instructions,note\n"
                  "7,0,0,60000,30000,6000,3000,estimated\n");
        EXPECT_EQ(report.extent.kind, Extent::Kind::kWhole);
      }
    }
  }
}

TEST(PerfDataFiles, TotalsHaveTheCountFirstAndTheEventThird) {
  PerfData data;
  data.sample(1, 7, 0, 100);
  data.sample(2, 7, 1, 250);
  EXPECT_EQ(report_of(data.bytes(), {totals_only(), Format::kSeparated}).text,
            "100,,cycles,0,100.00,,,estimated,1\n"
            "250,,instructions,0,100.00,2.50,insn per cycle,estimated,1\n");
}

TEST(PerfDataFiles, OneWhoseRecorderDiedIsReadToItsLastWholeRecord) {
  PerfData data;
  for (uint64_t at = 0; at < 3; ++at) data.sample(1, 7, at, 10);
  const std::string file = data.bytes(PerfData::kDied);
  const Report report = report_of(file.substr(0, file.size() - 5), {totals_only()});
  EXPECT_THAT(report.text, HasSubstr("\n7,0,0,20,0,2,0,lost;estimated\n"));
  EXPECT_THAT(report.extent.problem, HasSubstr("incomplete"));
}

TEST(PerfDataFiles, CutAtAnyByteIsIncomplete) {
  const std::string file = contents_of(SOURCE_DIR "/tests/fuzz/seeds/group.data");
  const std::string all = report_of(file).text;
  for (size_t length = 1; length < file.size() * 3 / 5; length += 7) {
    Report report;
    const std::string message = refusal([&] { report = report_of(file.substr(0, length)); });
    ASSERT_THAT(message + report.extent.problem, HasSubstr("incomplete")) << length;
  }
  // `perf script -F period,event` sums to these.
  EXPECT_EQ(Csv(all).sum("cpu-clock"), 10'001'910U);
  EXPECT_EQ(Csv(all).sum("page-faults"), 49U);
}

TEST(PerfDataFiles, GroupReadsAreRowsAndLossesMarkThem) {
  PerfData data(true);
  data.group_sample(7, 10, 101, 50);
  data.group_sample(8, 20, 203, 300);
  data.group_sample(7, 50, 502, 310);
  data.lost(7, 51);
  EXPECT_EQ(report_of(data.bytes()).text,
            "pid,tid,interval,cycles,instructions,note\n"
            "7,7,0,101,50,\n7,8,0,102,250,\n7,7,1,299,10,\n7,7,2,0,0,partial;lost\n");
}

TEST(PerfDataFiles, SamplesAreBinnedByTimeAcrossRounds) {
  PerfData data;
  data.sample(1, 7, 1000, 1);
  data.sample(1, 7, 1250, 2);
  data.finish_round();
  data.sample(1, 8, 1099, 4);  // From another CPU's ring, a round later.
  data.throttle(PERF_RECORD_THROTTLE, 7, 1260);
  data.throttle(PERF_RECORD_UNTHROTTLE, 7, 1410);
  data.sample(1, 7, 1510, 8);
  data.finish_round();
  data.lost(7, 1720);
  data.sample(1, 7, 1720, 16);
  data.sample(1, 7, 1830, 32);
  const Csv csv(report_of(data.bytes(), {.tick_ns = 100}).text);
  EXPECT_THAT(csv.numbers("cycles"), ElementsAre(5, 0, 2, 0, 0, 8, 0, 16, 32));
  const std::string throttled = "throttled;estimated", lost = "lost;estimated";
  EXPECT_THAT(csv.texts("note"), ElementsAre("estimated", "estimated", throttled, throttled,
                                             throttled, lost, lost, lost, "partial;estimated"));
}

TEST(PerfDataFiles, ThrottlingMarksOnlyItsOwnEvent) {
  PerfData data;
  data.sample(1, 7, 0, 100);
  data.throttle(PERF_RECORD_THROTTLE, 7, 1);
  data.sample(2, 7, 2, 250);
  EXPECT_EQ(report_of(data.bytes(), {totals_only(), Format::kSeparated}).text,
            "100,,cycles,0,100.00,,,throttled;estimated,1\n"
            "250,,instructions,0,100.00,2.50,insn per cycle (approx.),estimated,1\n");
}

TEST(PerfDataFiles, AGroupCutByTimeHasEstimatedRowsAndExactTotals) {
  PerfData data(true);
  data.group_sample(7, 10, 100, 50);
  data.group_sample(7, 150, 200, 300);
  const std::string text = report_of(data.bytes(), {.format = Format::kTable, .tick_ns = 100}).text;
  const size_t totals = text.find("Performance counter stats");
  EXPECT_THAT(text.substr(0, totals), HasSubstr("(estimated)"));
  EXPECT_THAT(text.substr(totals), testing::Not(HasSubstr("estimated")));
}

TEST_F(Commands, NoGatePassesOnSamplesThatWereLostOrThrottled) {
  PerfData whole;
  whole.sample(1, 7, 0, 100);
  PerfData lost = whole, throttled = whole;
  lost.lost(7, 1);
  throttled.throttle(PERF_RECORD_THROTTLE, 7, 1);
  folder_.write("whole", whole.bytes());
  folder_.write("lost", lost.bytes());
  folder_.write("throttled", throttled.bytes());
  const auto gate = [&](const std::string& file) {
    return run(perfslice({"diff", "whole", file, "--fail-above", "cycles=1%"})).out;
  };
  EXPECT_THAT(gate("whole"), ContainsRegex("Passed: .*estimated in A and B"));
  EXPECT_THAT(gate("lost"), ContainsRegex("FAILED: .*lost in B: samples lost by the kernel: 5"));
  EXPECT_THAT(gate("throttled"), ContainsRegex("FAILED: .*throttled in B: times that the kernel"));
}

TEST(PerfDataFiles, DeclaredSizesAreCheckedAgainstLimits) {
  for (const size_t field : {16, 32}) {
    std::string file = PerfData().bytes();
    file[field + 5] = 1;
    EXPECT_THAT(refusal([&] { report_of(file); }), HasSubstr("the limit is"));
  }
}

}  // namespace
}  // namespace perfslice::test
