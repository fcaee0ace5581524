// While the first thread works, others spin, read, poll and wait for any signal. None may notice a
// stop. It ends by raising a signal for its own handler.
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static int ends[2];
static atomic_int started;
static atomic_bool done;
static volatile sig_atomic_t handled;

static void handle(int signal) { handled = signal; }

static void* spin(void* fine) {
  ++started;
  while (!done) continue;
  return fine;
}

static void* read_pipe(void* fine) {
  char byte = 0;
  ++started;
  return read(ends[0], &byte, 1) == 0 ? fine : NULL;
}

static void* poll_pipe(void* fine) {
  struct pollfd input = {ends[0], POLLIN, 0};
  ++started;
  return poll(&input, 1, -1) == 1 ? fine : NULL;
}

static void* await_signal(void* fine) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  ++started;
  int signal = 0;
  return sigwait(&all, &signal) == 0 && signal == SIGUSR2 ? fine : NULL;
}

__attribute__((noinline)) void work(void) {
  for (volatile long round = 0; round < 50000000; round = round + 1) continue;
}

int main(void) {
  void* (*const jobs[])(void*) = {spin, read_pipe, poll_pipe, await_signal};
  pthread_t threads[4];
  signal(SIGUSR1, handle);
  if (pipe(ends) != 0) return 1;
  for (int index = 0; index < 4; ++index) pthread_create(&threads[index], NULL, jobs[index], ends);
  while (started < 4) usleep(10000);
  work();

  done = 1;
  close(ends[1]);
  pthread_kill(threads[3], SIGUSR2);
  for (int index = 0; index < 4; ++index) {
    void* fine = NULL;
    pthread_join(threads[index], &fine);
    if (fine == NULL) return 10 + index;
  }
  raise(SIGUSR1);
  puts(handled == SIGUSR1 ? "handled" : "missed");
  return 7;
}
