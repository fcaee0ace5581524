// Prints the nanoseconds that a mark takes, or with an event as argv[2], a start and a stop.
// argv[1] is how many to time.
#include <perfslice/perfslice.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

int main(int argc, char** argv) {
  const int times = atoi(argv[1]);
  perfslice_counters* counters = NULL;
  if (argc > 2 && perfslice_open(&counters, argv[2]) < 0) return puts(perfslice_error()), 1;
  const double start_ns = now_ns();
  for (int done = 0; done < times; ++done) {
    if (counters == NULL) {
      perfslice_mark("request");
    } else {
      perfslice_start(counters);
      perfslice_stop(counters);
    }
  }
  printf("%f\n", (now_ns() - start_ns) / times);
  return 0;
}
