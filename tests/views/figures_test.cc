// SVG and Perfetto's JSON, as Python's parsers read them.
#include "views/made_up.h"

namespace perfslice::test {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;

class Figures : public Commands {
 protected:
  // The lines that `script` prints, in which `path` is the report.
  std::vector<std::string> parsed(const Words& options, const std::string& script) const {
    const Result made = report(options + Words{"-o", "out"});
    EXPECT_EQ(made.status, 0) << made;
    const Result result = run({"python3", "-c",
                               "import json, re, sys, xml.etree.ElementTree as xml\n"
                               "path = sys.argv[1]\n" +
                                   script,
                               folder_.path("out")});
    EXPECT_EQ(result.status, 0) << result;
    return lines_of(result.out);
  }
};

const std::string kSvgTexts =
    "for node in xml.parse(path).iter():\n  if node.text: print(node.text.strip())";
const std::string kEvents = "events = json.load(open(path))['traceEvents']\n";

TEST_F(Figures, SvgHasAxesUnitsPhasesAndTheSpike) {
  folder_.write("run.slices", spiked_recording());
  const auto texts = parsed({"--format", "svg", "--phases"}, kSvgTexts);
  for (const char* text : {"IPC, insn per cycle (tsc)", "branches:u per row", "instructions:u",
                           "80M", "phases", "B", "mean 100, min 100, max 9k"}) {
    EXPECT_THAT(texts, Contains(text));
  }
  EXPECT_THAT(parsed({"--format", "svg", "--chart", " Branches ,"}, kSvgTexts),
              AllOf(Contains("branches:u per row"), Not(Contains(HasSubstr("IPC")))));
  // Three quarters along 648 from 56.
  EXPECT_THAT(folder_.read("out"), HasSubstr("M542.5 "));
}

TEST_F(Figures, PerfettoCountersSumToEachThreadsTotalsBesideItsRegions) {
  const std::vector<Mark> marks = {{Mark::Kind::kBegin, "outer", 1500},
                                   {Mark::Kind::kBegin, "inner", 2000},
                                   {Mark::Kind::kEnd, "", 2500},
                                   {Mark::Kind::kPoint, "go", 3000}};
  folder_.write("run.slices",
                made_up_recording({{{{10}}, "boss", marks}, {{{7, 500, 3}}, "worker"}}));
  const std::string slices =
      kEvents +
      "for e in events:\n  if e['ph'] in 'Xi': print(e['tid'], e['name'], e['ts'], e.get('dur'))";
  EXPECT_THAT(parsed({"--format", "perfetto"}, kEvents + R"(
for name in 'boss-100', 'worker-101':
  own = [e for e in events if e['ph'] == 'C' and e['name'] == name]
  print(sum(e['args']['branches:u'] for e in own), own[0]['args']['insn per cycle (tsc)'], own[-1]['ts']))"),
              ElementsAre("1000 1 10.0", "21 2 7.0"));
  EXPECT_THAT(parsed({"--format", "perfetto"}, slices),
              ElementsAre("100 outer 1.5 8.5", "100 inner 2.0 0.5", "100 go 3.0 None"));
  EXPECT_THAT(parsed({"--format", "perfetto", "--from", "4k", "--to", "6k"}, slices),
              ElementsAre("100 outer 4.0 2.0"));
}

// Perfetto's importer sorts by time alone, and drops what breaks one of these rules.
TEST_F(Figures, PerfettoEventsFollowTheRulesOfItsImporter) {
  const std::vector<Mark> marks = {{Mark::Kind::kBegin, "outer", 1000},
                                   {Mark::Kind::kBegin, "inner", 1000},
                                   {Mark::Kind::kEnd, "", 2000},
                                   {Mark::Kind::kBegin, "next", 2000},
                                   {Mark::Kind::kPoint, "go", 3000}};
  folder_.write("run.slices",
                made_up_recording({{{{5}, {2, 0, 0, "work", kNoteLost}}, "boss", marks}, {{{7}}}}));
  EXPECT_THAT(parsed({"--format", "perfetto"}, kEvents + R"(
ends = {}
for e in sorted(events, key=lambda e: e['ts']):
  assert type(e['name']) is str and all(type(e[key]) is int and 0 < e[key] < 2**32 for key in ('pid', 'tid'))
  if e['ph'] == 'C': assert all(type(value) in (int, float) for value in e['args'].values())
  if e['ph'] == 'i': assert e['s'] == 't'
  if e['ph'] == 'M': assert e['name'] in ('thread_name', 'process_name') and e['args']['name']
  if e['ph'] == 'X':
    around = [end for end in ends.get(e['tid'], []) if end > e['ts']]
    assert all(e['ts'] + e['dur'] <= end for end in around)
    ends[e['tid']] = around + [e['ts'] + e['dur']]
print(*sorted({e['ph'] for e in events})))"),
              ElementsAre("C M X i"));
}

TEST_F(Figures, HostileNamesStayTextInSvgAndJson) {
  folder_.write("run.slices", recording_named(kHostile + "\xef\xbf\xbf"));
  EXPECT_THAT(
      parsed({"--format", "svg"},
             "print(*{node.tag.split('}')[1] for node in xml.parse(path).iter()}, sep='\\n')"),
      Each(testing::AnyOf("svg", "title", "rect", "text", "path")));
  EXPECT_THAT(parsed({"--format", "svg"}, kSvgTexts), Contains(HasSubstr(kHostileAsText)));
  EXPECT_THAT(parsed({"--format", "perfetto"},
                     kEvents + "print(*{e['name'][:8] for e in events if e['ph'] != 'M'})"),
              ElementsAre("=1+1</sc"));
  EXPECT_THAT(parsed({"--phases", "--format", "jsonl"},
                     "for line in open(path): print(json.loads(line)['function'][:8])"),
              ElementsAre("=1+1</sc", "=1+1</sc"));
}

TEST_F(Figures, HostileNamesReachNoTerminalOrSpreadsheet) {
  folder_.write("run.slices", recording_named(kHostile));
  for (const Words& view : {Words{"--per-thread", "--symbols"}, Words{"--phases"},
                            Words{"--regions"}, Words{"--by-function"}, Words{"--header"}}) {
    for (const Words& format :
         {Words{}, Words{"--format", "wide"}, Words{"--format", "jsonl"}, Words{"-j"}}) {
      EXPECT_THAT(report(view + format).out, AllOf(HasSubstr("=1+1"), Not(HasSubstr("\x1b"))));
    }
    const Csv csv = report_csv(view);
    for (const std::string& column : csv.header()) {
      EXPECT_THAT(csv.texts(column), Each(Not(testing::StartsWith("=")))) << column;
    }
  }
  EXPECT_THAT(report({"--plot", "--phases"}).out, AllOf(HasSubstr("=1+1"), Not(HasSubstr("\x1b"))));
  EXPECT_THAT(report({"--format", "perfetto"}).out, Not(HasSubstr("\x1b")));
}

TEST_F(Figures, WhatCannotBeDrawnIsRefusedAndTheFileIsKept) {
  folder_.write("run.slices", made_up_recording({{{{10}}}}));
  folder_.write("out", "precious");
  const std::vector<std::pair<Words, const char*>> cases = {
      {{"--format", "svg", "--totals"}, "no rows to draw"},
      {{"--format", "html", "--summary"}, "only rows can be drawn"},
      {{"--format", "html", "--append"}, "one whole document"},
      {{"--format", "html", "run.slices", "run.slices"}, "cannot be drawn"},
      {{"--plot", "--chart", "ipc,misses"}, "no 'misses'; choose from ipc, instructions:u"},
      {{"--format", "svg", "--tid", "1"}, "no thread matches"},
      {{"--chart", "ipc"}, "add --plot"},
      {{"--phases", "--by-function"}, "different reports"}};
  for (const auto& [options, message] : cases) {
    const Result result = report(options + Words{"-o", "out"});
    EXPECT_EQ(result.status, 125) << result;
    EXPECT_THAT(result.err, HasSubstr(message));
    EXPECT_EQ(folder_.read("out"), "precious");
  }
}

}  // namespace
}  // namespace perfslice::test
