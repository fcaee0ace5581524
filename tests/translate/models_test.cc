// The models on real code. tests/model has them alone.
#include <gmock/gmock.h>

#include <iterator>
#include <map>

#include "translate/fixtures.h"

namespace perfslice::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// For each of a probe's million steps, once it is warm.
double per_step(const std::string& event, const std::string& probe) {
  const auto total = [&](const char* repeats) {
    const CsvResult result =
        translate({"--cpu-model", "zen3", "-e", event}, {program("kernels"), probe, repeats});
    EXPECT_EQ(result.status, 0) << result;
    return static_cast<double>(result.csv.sum("model/" + event + "/"));
  };
  return (total("2") - total("1")) / 1e6;
}

TEST(Models, PredictBranches) {
  const double random = per_step("branch-misses", "random-branch");
  EXPECT_NEAR(random, 0.5, 0.05);
  EXPECT_LT(per_step("branch-misses", "periodic-branch"), 0.01);
  EXPECT_LT(per_step("branch-misses", "sorted-branch"), random / 10);
  EXPECT_NEAR(per_step("indirect-branch-misses", "random-calls"), 0.75, 0.02);
  EXPECT_LT(per_step("return-misses", "calls"), 0.001);
}

TEST(Models, FollowDependencies) {
  EXPECT_NEAR(per_step("cycles-base", "multiply-chain"), 3, 0.01);
  EXPECT_NEAR(per_step("cycles-base", "multiplies"), 1, 0.01);
  EXPECT_LT(per_step("L1-dcache-load-misses", "chase-16k"), 0.001);
  EXPECT_GT(per_step("L1-dcache-load-misses", "chase-128k"), 0.99);
  EXPECT_LT(per_step("L2-misses", "chase-128k"), 0.001);
  EXPECT_GT(per_step("L2-misses", "chase-2m"), 0.99);
  EXPECT_GT(per_step("cycles-memory", "chase-2m"), 40);
  EXPECT_LT(per_step("cycles-memory", "scan-4m"), 4);
}

TEST(Models, CountWideAccessesByTheirLines) {
  if (!__builtin_cpu_supports("avx2")) GTEST_SKIP() << "this CPU has no gathers";
  const Csv csv = translate({"-I", "1:syscalls", "-e", "L1-dcache-loads,L1-dcache-stores"},
                            {program("wide_accesses")})
                      .csv;
  EXPECT_THAT(csv.numbers("model/L1-dcache-loads/"), ElementsAre(1, 100, 0, 0, 7, 0));
  EXPECT_THAT(csv.numbers("model/L1-dcache-stores/"), ElementsAre(2, 101, 0, 10, 0, 0));
}

TEST(Models, MissTheFirstLevelAsCachegrindDoes) {
  const TempDir folder;
  const Words command = {"bzip2", "-9", "-c", program("subject")};
  const Result peer = run(Words{"valgrind", "-q", "--tool=cachegrind", "--cache-sim=yes",
                                "--I1=4096,2,64", "--D1=32768,8,64", "--LL=8388608,16,64",
                                "--cachegrind-out-file=" + folder.path("out")} +
                          command);
  ASSERT_EQ(peer.status, 0) << peer.err;
  const std::string report = folder.read("out");
  std::istringstream names(report.substr(report.find("events:")));
  std::istringstream values(report.substr(report.find("summary:")));
  std::map<std::string, double> wanted;
  for (std::string name, value; names >> name && values >> value;) {
    wanted[name] = std::atof(value.c_str());
  }

  const std::string cpu =
      folder.write("cpu.json", R"({"prefetcher": false, "l1i": {"size": "4K", "ways": 2}})");
  const Csv csv = translate({"--cpu-model", cpu, "-e",
                             "L1-dcache-load-misses,L1-dcache-store-misses,L1-icache-load-misses"},
                            command)
                      .csv;
  EXPECT_NEAR(csv.sum("model/L1-dcache-load-misses/") / wanted["D1mr"], 1, 0.02);
  EXPECT_NEAR(csv.sum("model/L1-dcache-store-misses/") / wanted["D1mw"], 1, 0.02);
  EXPECT_NEAR(csv.sum("model/L1-icache-load-misses/") / wanted["I1mr"], 1, 0.02);
}

const Words kMixedWork = {program("kernels"), "sort", "1", "16"};

TEST(Models, CyclesAreAnExactClockThatRepeats) {
  const Words options = {"-I", "10k:cycles", "-e", "instructions,branch-misses", "--cpi-stack"};
  const Csv csv = translate(options, kMixedWork).csv;
  EXPECT_EQ(csv.anonymous_rows(), translate(options, kMixedWork).csv.anonymous_rows());

  const std::vector<uint64_t> widths = csv.numbers("model/cycles/");
  ASSERT_GT(widths.size(), 100);
  EXPECT_EQ(std::count(widths.begin(), widths.end() - 1, 10'000), widths.size() - 1);
  std::vector<uint64_t> sums(widths.size());
  for (const std::string part : {"base", "branch", "frontend", "memory"}) {
    const std::vector<uint64_t> cycles = csv.numbers("model/cycles-" + part + "/");
    for (size_t row = 0; row < sums.size(); ++row) sums[row] += cycles[row];
  }
  EXPECT_EQ(sums, widths);
}

TEST(Models, TotalsDoNotDependOnTheClock) {
  const Words events = {"--reproducible", "-e",
                        "instructions,model/cycles/,branch-misses,L2-misses"};
  const Csv whole = translate(events, kMixedWork).csv;
  for (const char* clock : {"997:instructions", "333:cycles", "10:branch-misses", "77:calls"}) {
    const Csv rows = translate(events + Words{"-I", clock}, kMixedWork).csv;
    for (const char* column :
         {"instructions", "model/cycles/", "model/branch-misses/", "model/L2-misses/"}) {
      EXPECT_EQ(rows.sum(column), whole.sum(column)) << column << " every " << clock;
    }
  }
}

Result with_cpu_file(const std::string& text) {
  const TempDir folder;
  return run({perfslice_path(), "list", "--cpu-model", folder.write("cpu.json", text)});
}

TEST(CpuModelFile, IsReadAsPeopleWriteIt) {
  const Result clean = with_cpu_file(R"({"base": "skylake", "l2": {"size": 262144, "ways": 4}})");
  EXPECT_THAT(clean.out, HasSubstr("262144"));
  EXPECT_EQ(with_cpu_file("\xef\xbb\xbf{\r\n // client\r\n \"Base\": \"SkyLake\",\r\n"
                          " \"L2.Size\": \"256 KiB\", \"l2.ways\": 4.0}\r\n")
                .out,
            clean.out);
  EXPECT_EQ(with_cpu_file(clean.out).out, clean.out);
}

TEST(CpuModelFile, AMistakeIsNamed) {
  const std::map<std::string, std::string> mistakes = {
      {R"({"l2": {"sise": 1024}})", "'l2.size'"},
      {R"({"core": {"width": 0}})", "'core.width'"},
      {R"({"core": {"width": "wide"}})", "'core.width'"},
      {R"({"l1d": {"size": "40K"}})", "'l1d.size'"},
      {R"({"l2": {"ways": 4}, "l2.ways": 8})", "'l2.ways' is given twice"},
      {R"({"prefetcher": [true]})", "'prefetcher'"},
      {R"({"base": "zen9"})", "'base'"},
      {R"({"l2": )", "line 1"},
      {"[]", "not a JSON object"},
      {R"({"a": {"b": {"c": {"d": {"e": 1}}}}})", "nested"},
      {std::string(100'000, ' '), "64 KiB"}};
  for (const auto& [text, message] : mistakes) {
    const Result result = with_cpu_file(text);
    EXPECT_EQ(result.status, 125) << message;
    EXPECT_THAT(lines_of(result.err), ElementsAre(HasSubstr(message)));
  }
}

}  // namespace
}  // namespace perfslice::test
