// script/browse fails on any console message, dialog or request, so each of these tests that too.
#include "views/made_up.h"

namespace perfslice::test {
namespace {

using testing::ElementsAre;
using testing::StartsWith;

const std::string kRange = "eval=byId('range').innerText";
const std::string kFunctions =
    "eval=[...byId('functions').querySelectorAll('tbody tr')].map((row) => "
    "row.innerText).join('|')";

// The shares of a chart's width between which it has ink in its top quarter, to two decimals.
std::string ink_at_top(int chart) {
  return "eval=(({ graph }) => { const { x, y, w, h } = graph.getArea();"
         "const { data, width } = graph.hidden_.getContext('2d').getImageData(x + 2, y, w - 2, h / "
         "4);"
         "const places = []; for (let at = 0; at < data.length; at += 4) {"
         "  const isStrong = data[at + 3] > 50 && Math.abs(data[at] - data[at + 2]) > 80;"
         "  if (isStrong) places.push((at / 4 % width + 2) / w); }"
         "return [Math.min(...places), Math.max(...places)].map((place) => "
         "place.toFixed(2)).join(' ');"
         "})(view.charts[" +
         std::to_string(chart) + "])";
}

class Page : public Commands {
 protected:
  void SetUp() override {
    if (!is_installed("chromium")) GTEST_SKIP() << "chromium is not installed";
  }

  void make_page(const std::string& recording, const Words& options = {}) {
    folder_.write("run.slices", recording);
    const Result result = report(options + Words{"--format", "html", "-o", "run.html"});
    ASSERT_EQ(result.status, 0) << result;
  }

  std::vector<std::string> browse(const Words& steps, const Words& options = {}) const {
    const Result result =
        run(Words{SOURCE_DIR "/script/browse"} + options + Words{folder_.path("run.html")} + steps);
    EXPECT_EQ(result.status, 0) << result;
    return lines_of(result.out);
  }
};

TEST_F(Page, ZoomingChangesTheRangeOfEveryChartAndTheFunctions) {
  make_page(spiked_recording());
  const std::string windows =
      "eval=view.charts.map(({ graph }) => graph.xAxisRange().map((x) => Math.round(x / "
      "1e6))).join(' ')";
  EXPECT_THAT(
      browse({kRange, kFunctions, "drag=0.1,0.4", windows, kFunctions, "pan=0.9,0.4", windows,
              "double-click=0.5", kRange,
              "eval=byId('phases').querySelector('tbody').rows[1].click()", kRange, kFunctions}),
      ElementsAre("0 to 80M instructions:u, 80,000 rows",
                  "50.0%\t2.00\tparse job|50.0%\t0.50\tsolve job", "8,32 8,32 8,32",
                  "100.0%\t2.00\tparse job", "20,44 20,44 20,44",
                  "0 to 80M instructions:u, 80,000 rows", "40M to 80M instructions:u, 40,000 rows",
                  "100.0%\t0.50\tsolve job"));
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
      ElementsAre(
          "worker-101 (100 rows)", "0.50 1.00",
          "55k to 56k, 1 row|insn per cycle (tsc): 1|ended in work|region load|1 row marked lost",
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
              kFunctions, "eval=byId('tip').children[3].innerText"}),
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
              "eval=byId('sections').innerText.includes('FAILED')",
              "eval=view.chooseThread(1), byId('range').innerText"}),
      ElementsAre("x,A,B", "0.67 1.00", "100k\t100k\t+0.0%\twork job|0\t50k\tnew\textra job",
                  "true", "0 to 5k instructions:u"));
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
