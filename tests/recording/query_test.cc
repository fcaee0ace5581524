#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "analysis/metrics/distribution.h"
#include "analysis/rows/row_pipeline.h"
#include "compare/timeline.h"
#include "core/column.h"
#include "output/grid.h"
#include "recording/runs.h"
#include "support/csv.h"
#include "unit/refusal.h"

namespace perfslice::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Positions = std::vector<std::vector<uint64_t>>;

// One thread with the columns a and b. The last of the `snapshots` ends it.
MadeUp thread_with(const Positions& snapshots, uint64_t period) {
  MadeUp runs;
  runs.header.job.layout = {{{.name = "a"}, {.name = "b"}}, {Clock::Kind::kEvent, period}, {1}};
  runs.play = [=](Sink& sink) {
    sink.run_began(1);
    Batch batch(2);
    batch.thread() = {1, 1, "t"};
    for (size_t at = 0; at + 1 < snapshots.size(); ++at) {
      batch.append({snapshots[at]});
      if (at % 7 != 0 && at + 2 != snapshots.size()) continue;
      sink.snapshots(batch);
      batch.clear();
    }
    sink.thread_ended(batch.thread(), {snapshots.back()});
    sink.run_ended({});
  };
  return runs;
}

Query every(size_t column, uint64_t count) {
  Query query;
  query.every = {column, count};
  return query;
}

// What a live run would take of a program whose counts after each instruction are `states`.
Positions cut_live(const Positions& states, uint64_t period) {
  Positions taken;
  for (const std::vector<uint64_t>& state : states) {
    if (state[0] / period > (taken.empty() ? 0 : taken.back()[0] / period)) taken.push_back(state);
  }
  taken.push_back(states.back());
  return taken;
}

TEST(Rebinning, AMultipleEqualsARunAtThatInterval) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    Positions states = {{0, 0}};
    for (size_t left = random() % 400; left != 0; --left) {
      states.push_back({states.back()[0] + random() % 4, states.back()[1] + random() % 9});
    }
    const uint64_t fine = 6 + random() % 10;
    const uint64_t coarse = fine * (1 + random() % 7);
    ASSERT_EQ(stat_text(thread_with(cut_live(states, fine), fine), every(0, coarse)),
              stat_text(thread_with(cut_live(states, coarse), coarse)));
  }
}

TEST(Rebinning, AnotherEventIsCutAtTheNearestBoundaries) {
  std::mt19937 random(2);
  for (int round = 0; round < 200; ++round) {
    Positions snapshots = {{10, 1}};
    for (int left = 60; left != 0; --left) {
      snapshots.push_back({snapshots.back()[0] + 10, snapshots.back()[1] + 1 + random() % 90});
    }
    snapshots.push_back(snapshots.back());
    const uint64_t period = 20 + random() % 300;
    std::set<uint64_t> nearest = {snapshots.back()[1]};
    for (uint64_t target = period; target <= snapshots.back()[1]; target += period) {
      const auto distance = [&](uint64_t at) {
        return std::max(at, target) - std::min(at, target);
      };
      uint64_t best = 0;
      for (const auto& each : snapshots)
        best = distance(each[1]) <= distance(best) ? each[1] : best;
      nearest.insert(best);
    }
    const Csv csv(stat_text(thread_with(snapshots, 10), every(1, period)));
    std::set<uint64_t> cuts;
    uint64_t position = 0;
    for (const uint64_t width : csv.numbers("b")) cuts.insert(position += width);
    ASSERT_EQ(cuts, nearest) << period;
    ASSERT_EQ(csv.sum("a"), 610U);
    ASSERT_EQ(csv.header()[3], "b");
  }
}

uint64_t sum_of_rows(const MadeUp& runs, const Query& query) {
  struct Adder final : RowSink {
    void rows(const RowBatch& batch) override {
      for (const Row& row : batch.rows)
        sum = std::reduce(row.counts.begin(), row.counts.end(), sum);
    }
    uint64_t sum = 0;
  } adder;
  RowPipeline pipeline(runs.header.job, query, adder);
  runs.play(pipeline);
  return adder.sum;
}

TEST(Rebinning, RowsStillSumToTheTotals) {
  for (uint32_t seed = 0; seed < 150; ++seed) {
    MadeUp runs = random_runs(seed, 6);
    runs.header.job.row_limit = kNoRowLimit;
    const Layout& layout = runs.header.job.layout;
    if (layout.clock.kind == Clock::Kind::kNone) continue;
    Query query = every(seed % layout.columns.size(), uint64_t{1} << (seed % 50));
    if (layout.clock.kind == Clock::Kind::kWallTime && seed % 2 == 0)
      query.every = {std::nullopt, 3000};
    ASSERT_EQ(sum_of_rows(runs, query), sum_of_rows(runs, {})) << seed;
  }
}

const Positions kSkidding = {{11, 1}, {20, 3}, {32, 6}, {41, 10}, {50, 15}, {53, 21}};

TEST(Range, KeepsRowsByTheirMiddleWithTheirNumbers) {
  Query query;
  query.from = {0, 10};
  query.to = {0, 40};
  EXPECT_EQ(stat_text(thread_with(kSkidding, 10), query),
            "pid,tid,interval,a,b,note\n1,1,1,9,2,\n1,1,2,12,3,\n1,1,3,9,4,\n");
  query.every = {0, 20};
  EXPECT_EQ(stat_text(thread_with(kSkidding, 10), query),
            "pid,tid,interval,a,b,note\n1,1,0,9,2,partial\n1,1,1,21,7,\n");
  query.every.reset();
  query.totals = true;
  EXPECT_EQ(stat_text(thread_with(kSkidding, 10), query),
            "pid,tid,interval,a,b,note\n1,0,0,30,9,\n");
}

TEST(Top, GivesTheHighestRowsFirst) {
  Query query;
  query.top = 4;
  query.by = Metric::of_column(0);
  EXPECT_THAT(Csv(stat_text(thread_with(kSkidding, 10), query)).numbers("interval"),
              ElementsAre(2, 0, 1, 3));
}

const std::vector<Column> kFormulaColumns = {
    {"instructions:u", Origin::kCounted, {}, "instructions"},
    {"tsc/cycles/", Origin::kPerturbed, {}, "cycles"},
    {"model/branch-misses/", Origin::kModelled, {}, "branch-misses"},
    {"branch", Origin::kCounted},
    {"misses", Origin::kCounted}};

Metric metric_of(const std::string& definition) {
  const auto find = [](std::string_view name) {
    const std::vector<size_t> found = columns_named(kFormulaColumns, name);
    return found.empty() ? std::nullopt : std::optional(found[0]);
  };
  return Metric::parse_definition(definition, {find, [](std::string_view) { return "look"; }});
}

std::optional<double> value_of(const std::string& formula) {
  const std::vector<uint64_t> counts = {2000, 500, 8, 30, 0};
  return metric_of("m=" + formula).of({.wall_ns = 4, .counts = counts});
}

TEST(Metrics, ReadEventsThatHoldOperators) {
  EXPECT_EQ(value_of("1000*branch-misses/instructions"), 4);
  EXPECT_EQ(value_of("branch - misses"), 30);
  EXPECT_EQ(value_of("Instructions:u/tsc/cycles/"), 4);
  EXPECT_EQ(value_of("tsc/cycles//2-{branch}-branch"), 190);
  EXPECT_EQ(value_of(" 1+2*3-8/4/2 \r\n"), 6);
  EXPECT_EQ(value_of("-(1.5k+5e2)/time-ns"), -500);
  EXPECT_EQ(value_of("1/(cycles/misses)"), std::nullopt);
  EXPECT_EQ(value_of("1e300*1e300"), std::nullopt);
}

TEST(Metrics, CarryTheWeakestOrigin) {
  EXPECT_EQ(metric_of("m=instructions").label(kFormulaColumns), "m");
  EXPECT_EQ(metric_of("m=instructions/cycles").label(kFormulaColumns), "tsc/m/");
  EXPECT_EQ(metric_of("m=branch-misses/cycles").label(kFormulaColumns), "model/m/");
}

TEST(Metrics, AreRefusedWithTheCause) {
  for (const auto& [definition, cause] : std::vector<std::pair<std::string, std::string>>{
           {"cycles", "is not NAME=FORMULA"},
           {"a b=1", "cannot name a column"},
           {"m=", "ends where"},
           {"m=(1", "closing bracket"},
           {"m=1,5", "lacks an operator"},
           {"m=cycels/2", "unknown event 'cycels'"},
           {"m=1e999", "cannot be read"},
           {"m=" + std::string(40, '(') + "1", "nests deeper"},
           {"m=" + std::string(2000, '1'), "is longer"}}) {
    EXPECT_THAT(refusal([&text = definition] { metric_of(text); }), HasSubstr(cause));
  }
}

TEST(Percentiles, AreExactAndThenClose) {
  std::mt19937 random(3);
  std::vector<double> values(5000);
  Distribution exact(values.size()), bounded(100);
  for (double& value : values) {
    value = std::normal_distribution(300.0, 1000.0)(random);
    exact.add(value);
    bounded.add(value);
  }
  std::ranges::sort(values);
  for (const unsigned percent : {1, 50, 99}) {
    const double expected = values[50 * percent - 1];
    EXPECT_EQ(exact.percentile(percent), expected);
    EXPECT_NEAR(bounded.percentile(percent), expected, std::abs(expected) / 4096);
  }
  EXPECT_TRUE(exact.exact());
  EXPECT_FALSE(bounded.exact());
  EXPECT_EQ(bounded.minimum(), values.front());
  EXPECT_EQ(bounded.maximum(), values.back());
}

TEST(Timelines, WidenToFitAndStillShowWhereRunsPart) {
  const auto timeline_of = [](uint64_t spike) {
    Positions snapshots = {{10, 1}};
    for (uint64_t row = 1; row < 100; ++row) {
      snapshots.push_back({10 * (row + 1), snapshots.back()[1] + (row == 70 ? spike : 1)});
    }
    const MadeUp runs = thread_with(snapshots, 10);
    Timeline timeline(runs.header.job.layout, 10, 60);
    const Query query;
    RowPipeline pipeline(runs.header.job, query, timeline);
    runs.play(pipeline);
    return timeline;
  };
  const Timeline flat = timeline_of(1), spiked = timeline_of(6);
  EXPECT_EQ(flat.bin_width(), 40U);
  EXPECT_FALSE(first_parting(flat, flat, {{1, 1}}));
  EXPECT_EQ(first_parting(flat, spiked, {{0, 0}, {1, 1}}).value().bin, 17U);
}

TEST(Timelines, ARunThatOnlyGoesOnLongerPartsWhereTheOtherEnds) {
  const auto timeline_of = [](uint64_t length) {
    Timeline timeline({.columns = {{}, {}}, .clock = {.kind = Clock::Kind::kEvent}}, 10);
    for (uint64_t from = 0; from < length; from += 10) {
      const std::vector<uint64_t> counts(2, std::min<uint64_t>(10, length - from));
      const Row row = {.position = from + counts[0], .counts = counts};
      timeline.rows({{}, {&row, 1}});
    }
    return timeline;
  };
  for (const uint64_t length : {50, 51, 59}) {
    EXPECT_EQ(first_parting(timeline_of(length), timeline_of(100), {{1, 1}}).value().bin, 5U);
  }
}

TEST(Grids, KeepTextAsText) {
  const auto printed = [](Format format) {
    std::string text;
    TextBuffer out([&](std::string_view piece) { text += piece; });
    put_grid({{"name", "n"}, {{"=a|<b>,\"\x1b", int64_t{-1234}}}},
             {.format = format, .thousands_mark = "'"}, out);
    out.flush();
    return text;
  };
  EXPECT_EQ(printed(Format::kCsv), "name,n\n\"'=a|<b>,\"\"\\x1b\",-1234\n");
  EXPECT_EQ(printed(Format::kJsonLines), "{\"name\":\"=a|<b>,\\\"\\u001b\",\"n\":-1234}\n");
  EXPECT_THAT(printed(Format::kMarkdown), HasSubstr("| =a\\|&lt;b\\>,\"\\\\x1b | -1'234 |\n"));
  EXPECT_THAT(printed(Format::kTable), HasSubstr(" =a|<b>,\"\\x1b  -1'234\n"));
}

}  // namespace
}  // namespace perfslice::test
