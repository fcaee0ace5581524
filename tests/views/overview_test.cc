#include "analysis/overview/overview.h"

#include <array>

#include "views/made_up.h"

namespace perfslice::test {
namespace {

const Layout kTwoColumns = {{{.name = "a"}, {.name = "b"}}, {Clock::Kind::kEvent, 10}};

// Row N counts N, and ends in one of the `places` in turn.
void feed(Overview& overview, int32_t tid, uint64_t rows, std::span<const CodePlace> places) {
  const Thread thread{1, tid, "t"};
  for (uint64_t at = 1; at <= rows; ++at) {
    const std::array<uint64_t, 2> counts = {10, at};
    const Row row{.position = 10 * at, .counts = counts, .place = &places[at % places.size()]};
    overview.marked(thread, {Mark::Kind::kPoint, at == 77 ? "rare" : "common", 10 * at - 1});
    overview.rows({thread, {&row, 1}});
  }
  overview.thread_ended(thread);
}

TEST(Overview, StaysWithinItsLimitsAndLosesNoCountExtremeFunctionOrName) {
  const std::array<Function, 2> functions;
  const std::array<CodePlace, 2> places = {{{&functions[0]}, {&functions[1]}}};
  Overview overview(kTwoColumns, curves_of(kTwoColumns, {}),
                    {.bins = 50, .functions = 20, .spans = 30});
  feed(overview, 1, 1001, places);
  overview.run_ended({});

  const Track& track = *overview.busiest();
  EXPECT_LE(track.bins.size(), 50U);
  Bin whole;
  for (const Bin& bin : track.bins.all()) whole.add(bin);
  EXPECT_EQ(whole.counts[1], 1001U * 1002 / 2);
  EXPECT_EQ(whole.curves[1].low, 1);
  EXPECT_EQ(whole.curves[1].high, 1001);
  EXPECT_EQ(whole.curves[1].mean(), 501);

  EXPECT_LE(track.profile.size(), 20U);
  Profile::Stretch all;
  for (const Profile::Stretch& stretch : track.profile.stretches()) all.add(stretch);
  EXPECT_EQ(all.functions[&functions[1]][0], 5010U);

  const std::vector<Span> spans = track.spans.within(track.begin, track.end);
  EXPECT_LE(spans.size(), 30U);
  EXPECT_EQ(std::ranges::count_if(spans, [](const Span& span) { return *span.name == "rare"; }), 1);
  EXPECT_THAT(overview.notices(), testing::ElementsAre(HasSubstr("1 in 64")));
}

TEST(Overview, KeepsTheBusiestThreadsAndSaysSo) {
  const Function function;
  const CodePlace place{&function};
  Overview overview(kTwoColumns, curves_of(kTwoColumns, {}), {.bins = 1000});
  for (int32_t thread = 0; thread < 500; ++thread)
    feed(overview, 7, thread == 3 ? 90 : 2, {&place, 1});
  overview.run_ended({});
  EXPECT_EQ(overview.tracks().size(), Overview::kMostTracks);
  EXPECT_EQ(overview.busiest()->rows, 90U);
  EXPECT_THAT(overview.notices(), testing::ElementsAre(HasSubstr("200 busiest of 500")));
}

}  // namespace
}  // namespace perfslice::test
