// A unit test that fails when a function takes more instructions than it may. Unlike a timing, it
// gives the same answer on a busy machine.
//
//   perfslice run -- ./instruction_budget            passes
//   perfslice run -- ./instruction_budget --linear   fails
#include <algorithm>
#include <iostream>
#include <numeric>
#include <perfslice/perfslice.hpp>
#include <string>
#include <vector>

namespace {

constexpr uint64_t kBudget = 5000;

bool contains(const std::vector<int>& sorted, int wanted, bool linear) {
  if (linear) return std::find(sorted.begin(), sorted.end(), wanted) != sorted.end();
  return std::binary_search(sorted.begin(), sorted.end(), wanted);
}

}  // namespace

int main(int argc, char** argv) try {
  const bool linear = argc > 1 && std::string(argv[1]) == "--linear";
  std::vector<int> sorted(100000);
  std::iota(sorted.begin(), sorted.end(), 0);

  perfslice::Counters counters("instructions");
  volatile bool found = false;
  const perfslice::Value spent =
      counters.measure([&] { found = contains(sorted, 99999, linear); })[0];

  // A value with a note is an estimate at best.
  const bool passed = found && spent.notes == 0 && spent.count <= kBudget;
  std::cout << (passed ? "PASS" : "FAIL") << ": contains() took " << spent.count << ' '
            << spent.name << ", and may take " << kBudget << '\n';
  return passed ? 0 : 1;
} catch (const perfslice::Failure& failure) {
  std::cerr << "instruction_budget: " << failure.what() << '\n';
  return 2;
}
