// What the page shows.
#include "views/page.h"

namespace perfslice::test {
namespace {

using testing::ElementsAre;
using testing::StartsWith;

TEST_F(Page, ZoomingChangesTheRangeOfEveryChartAndTheFunctions) {
  make_page(spiked_recording());
  const std::string windows =
      "eval=view.charts.map(({ graph }) => graph.xAxisRange().map((x) => Math.round(x / "
      "1e6))).join(' ')";
  EXPECT_THAT(
      browse({kRange, kFunctions, "drag=0.1,0.4", windows, kFunctions, "pan=0.9,0.4", windows,
              "double-click=0.5", kRange,
              "eval=byId('phases').querySelector('tbody').rows[1].click()", kRange, kFunctions}),
      ElementsAre("0 to 80,000,000 instructions:u, 80,000 rows",
                  "50.0%\t20.0%\t2.00\tparse job|50.0%\t80.0%\t0.50\tsolve job", "8,32 8,32 8,32",
                  "100.0%\t100.0%\t2.00\tparse job", "20,44 20,44 20,44",
                  "0 to 80,000,000 instructions:u, 80,000 rows",
                  "40,000,000 to 80,000,000 instructions:u, 40,000 rows",
                  "100.0%\t100.0%\t0.50\tsolve job"));
}

TEST_F(Page, OneRowOfEightyThousandIsSeenInTheOverviewInTheDark) {
  make_page(spiked_recording());
  EXPECT_THAT(browse({"eval=view.tracks[0].rowsPerBin > 1", ink_at_top(2),
                      "eval=view.charts[2].figures.innerText",
                      "eval=getComputedStyle(document.body).backgroundColor"},
                     {"--dark"}),
              ElementsAre("true", "0.75 0.75", "mean 100, min 100, max 9k", "rgb(18, 22, 28)"));
}

TEST_F(Page, ShowsLostRowsRegionsAndEachThread) {
  const std::vector<Mark> marks = {{Mark::Kind::kBegin, "load", 20'000},
                                   {Mark::Kind::kEnd, "", 60'000},
                                   {Mark::Kind::kPoint, "ready", 70'000}};
  make_page(made_up_recording(
      {{{{10, 1000, 100, "wait"}}, "boss"},
       {{{50}, {10, 1000, 100, "work", kNoteLost}, {39}, {1, 1500}}, "worker", marks}}));
  const std::string pick_first =
      "eval=byId('thread').selectedIndex = 0, byId('thread').dispatchEvent(new Event('change'))";
  EXPECT_THAT(
      browse({"eval=byId('thread').value", ink_at_top(1), "hover=0.555",
              "eval=byId('tip').innerText.replaceAll('\\n', '|')",
              "eval=view.bands.lanes.map((lane) => lane.bands[0].name).join('|')",
              "eval=byId('sections').innerText.includes('inflated by the cost of counting')",
              pick_first, kFunctions}),
      ElementsAre("worker-101 (100 rows)", "0.50 1.00",
                  "55k to 56k, 1 row|insn per cycle (tsc): 1|row 55, ending at 0x10200|ended in "
                  "work|region load|1 row marked lost",
                  "A  work|load|ready", "true", "true", "100.0%\t1.00\twait job"));
}

TEST_F(Page, MarksOnlyTheChartsThatANoteIsTrueOf) {
  make_page(made_up_recording({{{{50}, {10, 1000, 100, "work", kNoteEstimated}, {40}}}}));
  EXPECT_THAT(browse({"eval=view.charts.map(({ name }) => `${name} ${view.tracks[0].extent(0, 1e5, "
                      "name).doubtful}`).join('|')",
                      "eval=byId('range').lastChild.innerText",
                      "eval=byId('sections').innerText.includes('estimated')"}),
              ElementsAre("insn per cycle (tsc) 10|tsc/cycles/ 10|branches:u 0",
                          "10 rows marked estimated (tsc/cycles/)", "false"));
}

TEST_F(Page, AMetricsMeanIsThatOfTheSums) {
  make_page(made_up_recording({{{{50, 1000}, {50, 3000}}}}), {"--metric", "m=8*branches/cycles"});
  EXPECT_THAT(browse({"eval=view.tracks[0].envelope('tsc/m/', 0, 1e5).mean.toFixed(3)"}),
              ElementsAre("0.400"));
}

TEST_F(Page, HostileNamesStayText) {
  make_page(recording_named(kHostile));
  EXPECT_THAT(folder_.read("run.html"), AllOf(Not(HasSubstr("<img")), Not(HasSubstr("\x1b"))));
  EXPECT_THAT(
      browse({"hover=0.5", "eval=document.querySelectorAll('img').length", "eval=document.title",
              "eval=document.querySelector('h1').innerText", "eval=byId('thread').value",
              kFunctions, "eval=byId('tip').children[4].innerText"}),
      ElementsAre("0", StartsWith(kHostileAsText), kHostileAsText, StartsWith(kHostileAsText),
                  HasSubstr(kHostileAsText), "region " + kHostileAsText));
}

TEST_F(Page, ADiffOverlaysBothRunsAndKeepsItsGate) {
  folder_.write("a", made_up_recording({{{{100}}}}));
  folder_.write("b", made_up_recording({{{{100}, {50, 1000, 300, "extra"}}}, {{{5}}}}, kHostile));
  const Result result = run(perfslice(
      {"diff", "a", "b", "--format", "html", "-o", "run.html", "--fail-above", "branches=1%"}));
  EXPECT_EQ(result.status, 1) << result;
  EXPECT_THAT(
      browse({"eval=view.charts[2].graph.getLabels().join()", ink_at_top(2), kFunctions,
              "eval=byId('verdicts').innerText.startsWith('FAILED')",
              "eval=view.chooseThread(1), byId('range').innerText"}),
      ElementsAre("x,A,B", "0.67 1.00", "0\t50k\tnew\textra job|100k\t100k\t+0.0%\twork job",
                  "true", "B: 0 to 5,000 instructions:u, 5 rows"));
}

TEST_F(Page, SaysAtTheTopWhatMakesItLessThanWhole) {
  const std::string alarms = "eval=byId('alarms').innerText.replaceAll('\\n', ' ')";
  const std::string whole = spiked_recording();
  make_page(whole);
  EXPECT_THAT(browse({alarms}), ElementsAre(""));
  make_page(whole.substr(0, whole.size() - 30));
  EXPECT_THAT(browse({alarms}), ElementsAre(HasSubstr("incomplete")));

  if (const std::string reason = unavailable("translate"); !reason.empty()) GTEST_SKIP() << reason;
  run(perfslice({"record", "--engine", "translate", "-I", "1G:instructions", "false"}));
  make_page(folder_.read("run.slices"));
  EXPECT_THAT(
      browse({alarms, kFunctions}),
      ElementsAre(AllOf(HasSubstr("status 1"), HasSubstr("interval")), Not(HasSubstr("_Exit"))));
}

TEST_F(Page, ExplainsLostAndThrottledRows) {
  make_page(made_up_recording(
      {{{{50}, {5, 1000, 100, "work", kNoteLost}, {5, 1000, 100, "work", kNoteThrottled}, {40}}}}));
  EXPECT_THAT(browse({"eval=byId('key').innerText.replaceAll('\\n', ' ')"}),
              ElementsAre(AllOf(HasSubstr("lost: "), HasSubstr("throttled: "))));
}

TEST_F(Page, ShowsRegionsAtAnyUsualDepth) {
  std::vector<Mark> marks;
  for (uint64_t depth = 0; depth < 8; ++depth)
    marks.push_back({Mark::Kind::kBegin, std::to_string(depth), 1000 * depth});
  make_page(made_up_recording({{{{100}}, "job", marks}}));
  EXPECT_THAT(browse({"eval=view.bands.lanes.slice(1).map((lane) => lane.bands[0].name).join('')"}),
              ElementsAre("01234567"));
}

TEST_F(Page, IsMadeFromPerfDataToo) {
  const std::string path = SOURCE_DIR "/tests/fuzz/seeds/group.data";
  const Result made = report({path, "--format", "html", "-o", "run.html"});
  ASSERT_EQ(made.status, 0) << made;
  EXPECT_THAT(browse({"eval=view.charts.length > 0 && view.tracks[0].rows > 0"}),
              ElementsAre("true"));
}

TEST_F(Page, ADiffLeadsWithItsVerdictAndMarksThePlace) {
  for (const auto& [file, cycles] : {std::pair("a", 500U), {"b", 40'500U}}) {
    folder_.write(
        file,
        made_up_recording(
            {{{{200, 500, 100, "parse"}, {40, cycles, 100, "lookup"}, {200, 500, 100, "print"}}}}));
  }
  run(perfslice({"diff", "a", "b", "--format", "html", "-o", "run.html"}));
  EXPECT_THAT(browse({"eval=byId('verdicts').innerText",
                      "eval=byId('verdicts').getBoundingClientRect().bottom < 200",
                      "eval=byId('places').firstChild.click(), [view.from, view.to]", kFunctions}),
              ElementsAre(HasSubstr("most in lookup"), "true", "[200000, 240000]",
                          StartsWith("20k\t1.62M\t+8")));
}

TEST_F(Page, TheFlameGraphIsThatOfTheRangeInView) {
  if (const std::string reason = unavailable("translate"); !reason.empty()) GTEST_SKIP() << reason;
  const std::string planted = TEST_PROGRAMS "/planted";
  for (const auto& [file, plan] : {std::pair("run.slices", "ab"), {"other", "abb"}}) {
    run(perfslice(
        {"record", "-o", file, "--profile", "-I", "100k:instructions", planted, plan, "1000000"}));
  }
  make_page(folder_.read("run.slices"));
  const std::string frames =
      "eval=[...byId('flame').children].map((box) => box.textContent).join(' ')";
  const std::string colours =
      "eval=['add_up', 'toss_coins'].map((name) => [...byId('flame').children].find((box) => "
      "box.textContent === name).style.background.includes(', 0.06)')).join()";
  EXPECT_THAT(browse({frames, "drag=0.9,0.98", frames}),
              ElementsAre(AllOf(HasSubstr("main"), HasSubstr("add_up"), HasSubstr("toss_coins")),
                          AllOf(HasSubstr("main toss_coins"), Not(HasSubstr("add_up")))));
  run(perfslice({"diff", "run.slices", "other", "--format", "html", "-o", "run.html"}));
  EXPECT_THAT(browse({colours}), ElementsAre("true,false"));
}

TEST_F(Page, TotalsAloneMakeAPageToo) {
  make_page(spiked_recording(), {"--totals"});
  EXPECT_THAT(browse({"eval=byId('no-rows').hidden",
                      "eval=byId('sections').innerText.includes('80,000,000')"}),
              ElementsAre("false", "true"));
}

TEST_F(Page, TheBrowserWouldReportAnErrorOrARequest) {
  for (const char* markup : {"<script>missing()</script>", "<img src=other.png>"}) {
    EXPECT_EQ(run({SOURCE_DIR "/script/browse", folder_.write("bad.html", markup)}).status, 1);
  }
}

}  // namespace
}  // namespace perfslice::test
