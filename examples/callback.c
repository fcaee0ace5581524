// Is called back every million instructions, and notes how far the work has got.
//
//   perfslice run -- ./callback
#include <inttypes.h>
#include <perfslice/perfslice.h>
#include <stdio.h>

enum { kMostCalls = 10 };

struct progress {
  volatile uint64_t number;
  volatile int calls;
  uint64_t counts[kMostCalls];
  uint64_t numbers[kMostCalls];
};

// It runs in a signal handler, so it leaves the printing to main.
static void note_progress(uint64_t count, uintptr_t address, void* data) {
  struct progress* progress = data;
  (void)address;
  if (progress->calls == kMostCalls) return;
  progress->counts[progress->calls] = count;
  progress->numbers[progress->calls++] = progress->number;
}

int main(void) {
  static struct progress progress;
  const int alarm =
      perfslice_call_after(1000000, "instructions", PERFSLICE_REPEAT, note_progress, &progress);
  if (alarm < 0) {
    fprintf(stderr, "callback: %s\n", perfslice_error());
    return 1;
  }

  // Follows the Collatz sequence of one number after another.
  while (progress.calls < kMostCalls) {
    volatile uint64_t value = ++progress.number;
    while (value != 1) value = value % 2 == 0 ? value / 2 : 3 * value + 1;
  }
  perfslice_cancel(alarm);

  for (int call = 0; call < kMostCalls; ++call) {
    printf("%8" PRIu64 " instructions: at number %" PRIu64 "\n", progress.counts[call],
           progress.numbers[call]);
  }
  return 0;
}
