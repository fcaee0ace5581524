// How the page answers to the mouse, keys, fingers and its address.
#include "views/page.h"

namespace perfslice::test {
namespace {

using testing::ElementsAre;

class InBrowser : public Page, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (!is_installed(GetParam())) GTEST_SKIP() << GetParam() << " is not installed";
  }
  Words browser() const { return GetParam() == "chromium" ? Words{} : Words{"--firefox"}; }
};

TEST_P(InBrowser, ThePanelSumsTheRangeInTheAddressAsReportDoes) {
  MadeUpThread uneven;
  for (uint64_t at = 0; at < 9000; ++at)
    uneven.stretches.push_back({7, 500 + at * 37 % 900, at % 300});
  make_page(made_up_recording({uneven}));
  const std::vector<std::string> shown = browse(
      {"drag=0.137,0.611", "eval=new Promise((done) => setTimeout(() => done(location.hash), 400))",
       "eval=[...byId('view-totals').querySelectorAll('tbody tr')].slice(-2).map((row) => "
       "row.cells[1].innerText.replaceAll(',', '')).join()"},
      browser());
  ASSERT_EQ(shown.size(), 2U);
  const std::vector<std::string> address = fields_of(shown[0], '&');
  const Csv totals = report_csv({"--totals", "--" + address.at(1), "--" + address.at(2)});
  EXPECT_EQ(shown[1], totals.texts("tsc/cycles/")[0] + "," + totals.texts("branches")[0]);
}

TEST_P(InBrowser, KeysZoomAfterPickingAThreadAndTheAddressTakesSuffixes) {
  make_page(made_up_recording({{{{20'000}}}, {{{10'000}, {1, 9000}, {5999}}}}));
  const std::string range =
      "eval=[view.thread, view.from, view.to].map((each) => Math.round(each / (each > 9 ? 1e6 : "
      "1))).join(' ')";
  const std::string pick_second =
      "eval=void ((picker) => { picker.focus(); picker.selectedIndex = 1; picker.dispatchEvent(new "
      "Event('change')); })(byId('thread'))";
  const auto after = [](const std::string& event, const std::string& action) {
    return "eval=new Promise((done) => { addEventListener('" + event + "', () => done()); " +
           action + "; })";
  };
  EXPECT_THAT(
      browse({pick_second, "key=+", range, "key=ArrowRight", range, "key=d",
              "eval=view.from < 10e6 && view.to > 10e6 && view.to - view.from < 1e6",
              after("hashchange",
                    "clearTimeout(view.addressTimer); location.hash = 'thread=0&from=10M'"),
              range,
              after("pageshow",
                    "byId('fit-means').checked = true; dispatchEvent(new Event('pageshow'))"),
              "eval=view.fitsMeans"},
             browser()),
      ElementsAre("1 4 12", "1 6 14", "true", "0 10 20", "true"));
}

INSTANTIATE_TEST_SUITE_P(Pages, InBrowser, testing::Values("chromium", "firefox-esr"),
                         [](const auto& each) {
                           return each.param.substr(0, each.param.find('-'));
                         });

TEST_F(Page, OnAPhoneASwipeScrollsAndNoFigureIsCut) {
  make_page(spiked_recording());
  const std::string cut_texts =
      "eval=[...document.querySelectorAll('#charts *')].filter((each) => each.childElementCount "
      "=== 0 && each.innerText && each.getBoundingClientRect().right > innerWidth).length";
  const std::string figures_fit =
      "eval=view.charts.every(({ figures }) => figures.scrollWidth <= figures.clientWidth + 1)";
  EXPECT_THAT(
      browse({cut_texts, figures_fit, "eval=document.documentElement.scrollWidth <= innerWidth",
              "swipe=150", "eval=[scrollY > 50, view.from, view.to]"},
             {"--size", "400", "700"}),
      ElementsAre("0", "true", "true", "[true, 0, 80000000]"));
}

}  // namespace
}  // namespace perfslice::test
