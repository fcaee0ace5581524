// Counts two regions: an empty one, and a loop whose length is known.
//
//   perfslice run -- ./count_region [EVENTS]
#include <inttypes.h>
#include <perfslice/perfslice.h>
#include <stdio.h>

// 2,000,001 instructions, of which 1,000,000 are branches.
#ifdef __x86_64__
#define KNOWN_LOOP() __asm__ volatile("mov $1000000, %%ecx; 1: dec %%ecx; jnz 1b" ::: "rcx", "cc")
#else
#define KNOWN_LOOP() __asm__ volatile("ldr x9, =1000000; 1: subs x9, x9, 1; b.ne 1b" ::: "x9", "cc")
#endif

static int print_counts(const char* region, perfslice_counters* counters) {
  perfslice_value values[64];
  const int events = perfslice_read(counters, values, 64);
  for (int at = 0; at < events; ++at) {
    if (values[at].notes & PERFSLICE_NOT_COUNTED) continue;
    printf("%-5s %10" PRIu64 "  %-16s %s\n", region, values[at].count, values[at].name,
           perfslice_origin_name(values[at].origin));
  }
  return events;
}

static int fail(void) {
  fprintf(stderr, "count_region: %s\n", perfslice_error());
  return 1;
}

int main(int argc, char** argv) {
  perfslice_counters* counters;
  if (perfslice_open(&counters, argc > 1 ? argv[1] : "instructions,branches") < 0) return fail();

  perfslice_start(counters);
  perfslice_stop(counters);
  if (print_counts("empty", counters) < 0) return fail();

  perfslice_start(counters);
  KNOWN_LOOP();
  perfslice_stop(counters);
  if (print_counts("loop", counters) < 0) return fail();

  perfslice_close(counters);
  return 0;
}
