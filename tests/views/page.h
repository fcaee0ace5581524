#pragma once

#include <string>
#include <vector>

#include "views/made_up.h"

namespace perfslice::test {

inline const std::string kRange = "eval=byId('range').innerText";
inline const std::string kFunctions =
    "eval=[...byId('functions').querySelectorAll('tbody tr')].map((row) => "
    "row.innerText).join('|')";

// The shares of a chart's width between which it has ink in its top quarter, to two decimals.
inline std::string ink_at_top(int chart) {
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

// script/browse fails on any console message, dialog or request, so each test checks that too.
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

}  // namespace perfslice::test
