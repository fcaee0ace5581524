// Uses each part of the C++ header, as C++11. argv[1] is a recording.
#include <cstdio>
#include <perfslice/perfslice.hpp>

int main(int /*argc*/, char** argv) {
  perfslice::Counters counters("instructions");
  std::printf("empty %lu\n", counters.measure([] {})[0].count);
  counters.start();
  {
    const perfslice::Region region("region");
    perfslice::mark("mark");
  }
  counters.stop();
  std::printf("marks %lu\n", counters.read()[0].count);

  volatile uint64_t seen = 0;
  const auto note = [&](uint64_t count, uintptr_t /*address*/) { seen = count; };
  const perfslice::Alarm alarm(1000, "instructions", PERFSLICE_ONCE, &note);
  while (seen == 0) {
  }
  std::printf("alarm %lu\n", seen);

  try {
    perfslice::replay(argv[1], [](const perfslice_entry& entry) { throw entry.position; });
  } catch (uint64_t position) {
    std::printf("first row %lu\n", position);
  }
  try {
    perfslice::Counters("instrucions");
  } catch (const perfslice::Failure& failure) {
    std::printf("%d %s\n", failure.error_number(), failure.what());
  }
}
