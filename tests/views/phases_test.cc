#include "analysis/phases/phases.h"

#include <array>
#include <random>

#include "views/made_up.h"

namespace perfslice::test {
namespace {

using testing::ElementsAre;

struct Planted {
  double rows = 0;  // A boundary may fall within one.
  double cpi = 1;
  double branches = 0.1;
  size_t function = 0;   // The first of those in which it runs.
  size_t functions = 1;  // With equal shares.
};

// Rows as a busy machine gives them: cycles scatter, drift by up to 70% for long spells, and now
// and then are many times too high.
class NoisyRun {
 public:
  NoisyRun(const std::vector<Planted>& plan, uint64_t seed) : random_(seed) {
    for (size_t at = 0; at < functions_.size(); ++at) places_[at].function = &functions_[at];
    std::array<double, 3> sums{};
    double position = 0;
    double end = 0;
    for (const Planted& phase : plan) {
      boundaries_.push_back(end += phase.rows);
      while (position < end) {
        const double next = std::min(std::floor(position) + 1, end);
        sums = {0, sums[1] + (next - position) * phase.cpi,
                sums[2] + (next - position) * phase.branches};
        position = next;
        if (next == std::floor(next)) add_row(std::exchange(sums, {}), phase);
      }
    }
  }

  RowLog& log() { return log_; }

  std::vector<Phase> phases() const {
    return find_phases(log_, {{{"instructions:u", Origin::kCounted, {}, "instructions"},
                               {"tsc/cycles/", Origin::kPerturbed, {}, "cycles"},
                               {"branches:u", Origin::kCounted, {}, "branches"}},
                              {Clock::Kind::kEvent, kWidth}});
  }

  bool finds_the_plan(double tolerance = 1) const {
    return std::ranges::equal(phases(), boundaries_, [&](const Phase& phase, double boundary) {
      return std::abs(static_cast<double>(phase.end) / kWidth - boundary) <= tolerance;
    });
  }

 private:
  static constexpr uint64_t kWidth = 100'000;

  double draw() { return static_cast<double>(random_() >> 11) * 0x1p-53; }

  void add_row(const std::array<double, 3>& sums, const Planted& phase) {
    if (draw() < 0.02) slowdown_ = 1 + 0.7 * draw();
    const double noise = slowdown_ * (0.9 + 0.2 * draw()) * (draw() < 0.03 ? 2 + 50 * draw() : 1);
    const std::array counts = {kWidth, static_cast<uint64_t>(sums[1] * noise * kWidth),
                               static_cast<uint64_t>(sums[2] * (0.99 + 0.02 * draw()) * kWidth)};
    const size_t function = phase.function + random_() % phase.functions;
    const Row row{.position = (log_.rows() + 1) * kWidth,
                  .counts = counts,
                  .address = function * 4096 + random_() % 40,
                  .place = &places_[function]};
    log_.add({&row, 1}, 0);
  }

  std::mt19937_64 random_;
  std::array<Function, 40> functions_;
  std::array<CodePlace, 40> places_;
  std::vector<double> boundaries_;
  RowLog log_;
  double slowdown_ = 1;
};

// Noise can always mimic a change, so this is how many of a hundred runs come out right.
int found_of_100(const std::vector<Planted>& plan) {
  int found = 0;
  for (uint64_t seed = 0; seed < 100; ++seed)
    found += NoisyRun(plan, seed).finds_the_plan() ? 1 : 0;
  return found;
}

TEST(Phases, SteadyButNoisyIsOne) {
  for (const double rows : {1, 2, 7, 30, 200, 3000}) {
    for (const size_t functions : {1, 2, 30}) {
      EXPECT_GE(found_of_100({{rows, 1, 0.1, 0, functions}}), 96) << rows << " " << functions;
    }
  }
}

TEST(Phases, PlantedOnesAreFoundToOneRow) {
  const std::vector<std::vector<Planted>> plans = {
      {{10.4, 0.4, 0.2, 0}, {9.2, 1, 0.1, 1}, {10.4, 9, 0.05, 2}},
      {{1500.5, 0.4, 0.2, 0}, {700, 1, 0.1, 1}, {2000.5, 9, 0.05, 2}},
      {{40, 1, 0.1}, {30.5, 1, 0.125}, {29.5, 1, 0.1}},       // One exact rate.
      {{400, 1}, {300, 8}, {300, 1}},                         // Cycles alone.
      {{40, 1, 0.1, 0}, {30, 1, 0.1, 1}, {30, 1, 0.1, 0}},    // The function alone.
      {{300, 1, 0.1, 0, 15}, {300, 1, 0.1, 15, 15}},          // Many functions.
      {{200, 1, 0.1, 0}, {5, 1, 0.2, 1}, {200, 1, 0.1, 0}}};  // A short one.
  for (size_t plan = 0; plan < plans.size(); ++plan)
    EXPECT_GE(found_of_100(plans[plan]), 96) << plan;
}

TEST(Phases, FinerRowsHideNone) {
  // Each function is rare, and the two sets overlap.
  for (const double rows : {400, 4000, 40'000}) {
    const NoisyRun run({{rows, 1, 0.1, 0, 28}, {9 * rows, 1, 0.1, 12, 28}}, 1);
    EXPECT_TRUE(run.finds_the_plan(rows / 20)) << rows;
  }
}

TEST(Phases, StartingUpABlipAndAFastCycleAreNone) {
  EXPECT_EQ(
      NoisyRun({{20, 9, 0.3, 1}, {500}, {2, 9, 0.5, 2}, {500}, {3, 5, 0.3, 3}}, 1).phases().size(),
      1U);
  std::vector<Planted> cycle;
  for (size_t turn = 0; turn < 600; ++turn)
    cycle.push_back({3.3, 1, turn % 2 == 0 ? 0.1 : 0.3, turn % 2});
  EXPECT_EQ(NoisyRun(cycle, 1).phases().size(), 1U);
}

TEST(Phases, BoundariesThatCreepThroughASteadyLoopAreNone) {
  std::vector<Planted> creep;
  for (size_t turn = 0; turn < 10; ++turn) creep.push_back({50, 1, 0.1, turn % 2});
  EXPECT_EQ(NoisyRun(creep, 1).phases().size(), 1U);
}

TEST(Phases, AHalvedLogLosesOnlyResolution) {
  NoisyRun noisy({{1001, 1, 0.1, 0}, {502, 3, 0.2, 1}, {1000, 1, 0.1, 0}}, 1);
  const auto branches = [&] {
    uint64_t sum = 0;
    for (const Phase& phase : noisy.phases()) sum += phase.counts[2];
    return sum;
  };
  const uint64_t whole = branches();
  noisy.log().halve();
  noisy.log().halve();
  EXPECT_TRUE(noisy.finds_the_plan(4));
  EXPECT_EQ(branches(), whole);
}

using PhasesOfPrograms = Recorded;

TEST_F(PhasesOfPrograms, ThreePlantedLoopsAreThreeAndASteadyOneIsOne) {
  // No cycles, since a slow spell of the machine is a phase too.
  const Words options = {"--engine", "translate", "-I", "100k:instructions", "-e", "branches"};
  ASSERT_EQ(record("run.slices", {TEST_PROGRAMS "/planted", "aba", "5000000"}, options).status, 0);
  const Csv phases = report_csv({"--phases"});
  ASSERT_THAT(phases.texts("function"), ElementsAre("add_up", "toss_coins", "add_up"));
  EXPECT_THAT(phases.texts("kind"), ElementsAre("A", "B", "A"));

  // The rows' own addresses say where the loops changed.
  const Csv rows = report_csv({"--symbols"});
  const std::vector<std::string> functions = rows.texts("function");
  const auto first = std::ranges::find(functions, "toss_coins") - functions.begin();
  EXPECT_NEAR(phases.numbers("rows")[0], first, 1);
  EXPECT_NEAR(phases.numbers("rows")[1], std::ranges::count(functions, "toss_coins"), 1);
  EXPECT_EQ(phases.sum("branches"), rows.sum("branches"));

  // Here the dynamic loader is a tenth of the run.
  ASSERT_EQ(record("run.slices", {TEST_PROGRAMS "/planted", "s", "1000000"}).status, 0);
  EXPECT_EQ(report_csv({"--phases"}).size(), 1U);
}

TEST_F(PhasesOfPrograms, EachBusyThreadHasItsOwn) {
  folder_.write("run.slices",
                made_up_recording({{{{2}}, "idle"}, {{{300}, {300, 5000}}}, {{{500}}}}));
  EXPECT_THAT(report_csv({"--phases"}).numbers("tid"), ElementsAre(101, 101, 102));
  EXPECT_THAT(report({"--phases"}).out, AllOf(HasSubstr("IPC (tsc)"), HasSubstr("--tid selects")));
  EXPECT_THAT(report_csv({"--phases", "--tid", "101", "--from", "200k"}).numbers("from"),
              ElementsAre(200'000, 300'000));
}

}  // namespace
}  // namespace perfslice::test
