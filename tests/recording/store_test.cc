#include <gmock/gmock.h>

#include "recording/runs.h"
#include "store/blocks.h"
#include "store/chunk.h"
#include "store/descriptions.h"
#include "store/fields.h"
#include "support/csv.h"
#include "unit/refusal.h"

namespace perfslice::test {
namespace {

using testing::HasSubstr;

TEST(Recording, ReportEqualsStatInEveryFormat) {
  for (uint32_t seed = 0; seed < 200; ++seed) {
    // The long batches fill chunks, and the others are cut into many by time.
    const MadeUp runs = random_runs(seed, seed % 25 == 0 ? Batch::kCapacity : 6);
    const std::string file = recording_of(runs, seed % 2 == 1);
    for (const Format format : {Format::kCsv, static_cast<Format>(seed % 6)}) {
      const Report report = report_of(file, {.format = format, .from_pipe = seed % 3 == 0});
      ASSERT_TRUE(report.text == stat_text(runs, {}, format)) << "seed " << seed;
      ASSERT_EQ(report.extent.kind, Extent::Kind::kWhole);
    }
  }
}

TEST(Recording, TotalsFromTheEndsOfChunksEqualThoseOfEverySnapshot) {
  for (uint32_t seed = 0; seed < 100; ++seed) {
    const MadeUp runs = random_runs(seed, seed % 25 == 0 ? Batch::kCapacity : 6);
    ASSERT_EQ(report_of(recording_of(runs, seed % 2 == 1), {totals_only(), Format::kTable}).text,
              stat_text(runs, totals_only(), Format::kTable))
        << "seed " << seed;
  }
}

MadeUp counting_to(uint64_t rows, int32_t threads) {
  MadeUp runs;
  runs.header.job.layout = {{{.name = "n"}}, {Clock::Kind::kEvent, 10}, {0}};
  runs.play = [=](Sink& sink) {
    sink.run_began(1);
    Batch batch(1);
    for (int32_t tid = 1; tid <= threads; ++tid) {
      batch.thread() = {1, tid, "t"};
      std::vector<uint64_t> counts = {0};
      for (uint64_t row = 1; row <= rows; ++row) {
        counts[0] += 10 + row % 3;
        batch.clear();
        batch.append({counts});
        sink.snapshots(batch);
      }
      counts[0] += 3;
      sink.thread_ended(batch.thread(), {counts});
    }
    sink.run_ended({});
  };
  return runs;
}

TEST(Recording, HoldsMoreThreadsAndRowsThanOneChunkCan) {
  for (const MadeUp& runs : {counting_to(1, 3000), counting_to(40'000, 1)}) {
    EXPECT_TRUE(report_of(recording_of(runs)).text == stat_text(runs));
  }
}

TEST(Recording, CutAtAnyByteGivesItsWholeChunksAndSaysSo) {
  const MadeUp runs = counting_to(6, 2);
  const std::string file = recording_of(runs, true);
  const std::string all = stat_text(runs);
  size_t longest = 0;
  for (size_t length = 1; length < file.size(); ++length) {
    Report report;
    const std::string message = refusal([&] { report = report_of(file.substr(0, length)); });
    ASSERT_THAT(message + report.extent.problem, HasSubstr("incomplete")) << length;
    ASSERT_TRUE(all.starts_with(report.text)) << length << report.text;
    ASSERT_GE(report.text.size(), longest);
    longest = report.text.size();
  }
  EXPECT_EQ(longest, all.size());
  EXPECT_THAT(report_of(file.substr(0, file.size() / 2), {totals_only()}).text,
              HasSubstr(",lost\n"));
}

TEST(Recording, AnyChangedByteIsNoticedAndYieldsNoWrongRow) {
  const MadeUp runs = counting_to(6, 2);
  const std::string whole = recording_of(runs, true);
  const std::string all = stat_text(runs);
  for (size_t at = file_signature().size(); at < whole.size(); ++at) {
    std::string file = whole;
    file[at] = static_cast<char>(file[at] ^ 1 << at % 8);
    for (const bool totals : {false, true}) {
      Report report;
      const std::string message =
          refusal([&] { report = report_of(file, {totals ? totals_only() : Query()}); });
      ASSERT_THAT(message + report.extent.problem, HasSubstr("damaged")) << at;
      ASSERT_TRUE(totals || all.starts_with(report.text)) << at;
    }
  }
}

// A file with one run, which holds this chunk.
std::string file_with(std::string_view type, std::string_view payload, uint64_t index = 2) {
  return file_signature() + framed("HEAD", encode_header(counting_to(0, 0).header), 0) +
         framed("BEGN", encode_run_began(1), 1) + framed(type, payload, index) +
         framed("EXIT", encode_run_ended({}), 3) + framed("DONE", "", 4);
}

TEST(Recording, UnknownChunksAreSkippedOnlyIfOptional) {
  EXPECT_EQ(report_of(file_with("mark", "anything")).extent.kind, Extent::Kind::kWhole);
  EXPECT_THAT(report_of(file_with("WARP", "anything")).extent.problem,
              HasSubstr("newer perfslice"));
}

TEST(Recording, AnUnknownFieldIsSkippedButAnUnknownChoiceNeedsANewerReader) {
  std::string header = encode_header(counting_to(0, 0).header);
  const auto message = [](const std::string& payload) {
    return refusal([&] { report_of(file_signature() + framed("HEAD", payload, 0)); });
  };
  EXPECT_EQ(
      decode_header(FieldWriter().text("later", "1").bytes() + header).job.layout.clock.period,
      10U);
  EXPECT_THAT(message(FieldWriter().text("engine", "warp").bytes() + header),
              testing::AllOf(HasSubstr("needs a newer perfslice"), HasSubstr("'warp'")));
}

TEST(Recording, WhatCouldNotBeReadIsNotWritten) {
  MadeUp runs = counting_to(1, 1);
  runs.header.job.layout.columns[0].name.assign(kLongestName + 1, 'n');
  EXPECT_THAT(refusal([&] { recording_of(runs); }), HasSubstr("cannot hold this run"));
}

TEST(Recording, AMissingChunkOrAJoinedFileIsDamage) {
  EXPECT_THAT(report_of(file_with("mark", "", 3)).extent.problem, HasSubstr("damaged"));
  EXPECT_THAT(report_of(file_with("mark", "") + "more").extent.problem,
              HasSubstr("follows the end"));
}

TEST(Recording, DeclaredSizesAreCheckedAgainstLimits) {
  std::string many_snapshots, huge_block, many_threads, table;
  put_varint(many_snapshots, 1 << 30);
  put_varint(huge_block, 1);
  put_varint(huge_block, uint64_t{1} << 40);
  put_varint(many_threads, 1);
  put_varint(table, 1 << 30);
  BlockWriter().put(many_threads, table);
  for (const std::string& payload : {many_snapshots, huge_block, many_threads}) {
    EXPECT_THAT(report_of(file_with("ROWS", payload)).extent.problem, HasSubstr("the limit is"));
  }
}

TEST(Recording, OtherFilesAreToldApart) {
  const auto message = [](const std::string& file) { return refusal([&] { report_of(file); }); };
  EXPECT_THAT(message(""), HasSubstr("is empty"));
  EXPECT_THAT(message("pid,tid\r\n1,1\r\n"), HasSubstr("is a text file"));
  EXPECT_THAT(message("\x7f"
                      "ELF\x02\x01"),
              HasSubstr("neither a recording nor perf.data"));
  EXPECT_THAT(message("\x1f\x8b\x08"), HasSubstr("compressed"));
  std::string newer = file_with("mark", "");
  newer[kRecordingMagic.size()] = 2;
  EXPECT_THAT(message(newer), HasSubstr("newer format, version 2"));
}

// The files of a released version must never be replaced.
TEST(Recording, GoldenFilesOpenForEver) {
  for (const std::string name :
       {"version-1-events", "version-1-symbols", "version-1-time", "version-1-daemon",
        "version-1-limit", "version-1-notes", "version-1-cycles"}) {
    const std::string path = SOURCE_DIR "/tests/recording/golden/" + name;
    const Report report = report_of(contents_of(path + ".slices"));
    EXPECT_EQ(report.text, contents_of(path + ".csv"));
    EXPECT_EQ(report.extent.kind, Extent::Kind::kWhole);
  }
}

}  // namespace
}  // namespace perfslice::test
