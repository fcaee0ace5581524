// Threads, cancellation, a timer and a child, for any libc or sanitizer. With an argument it
// leaks memory or overflows a buffer.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

static volatile sig_atomic_t rang;

static void ring(int signal) { rang = signal; }

static void* add_up(void* sum) {
  for (int i = 0; i < 100000; ++i) {
    char* text = malloc(16);
    *(long*)sum += snprintf(text, 16, "%d", i);
    free(text);
  }
  return NULL;
}

static void* sleep_for_ever(void* unused) {
  while (pause() != 0) continue;
  return unused;
}

static void* leak(void* unused) {
  char* volatile block = malloc(1234);
  block[0] = 1;
  return unused;
}

int main(int argc, char** argv) {
  pthread_t threads[4];
  long sums[4] = {0};
  for (int i = 0; i < 4; ++i) pthread_create(&threads[i], NULL, add_up, &sums[i]);
  for (int i = 0; i < 4; ++i) pthread_join(threads[i], NULL);
  printf("%ld\n", sums[0] + sums[1] + sums[2] + sums[3]);

  void* result = NULL;
  pthread_create(&threads[0], NULL, sleep_for_ever, NULL);
  pthread_cancel(threads[0]);
  pthread_join(threads[0], &result);
  printf("cancelled: %d\n", result == PTHREAD_CANCELED);

  signal(SIGALRM, ring);
  setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 10000}, NULL);
  while (!rang) usleep(1000);
  printf("child: %d\n", system("exit 2"));
  fflush(stdout);

  // LeakSanitizer has to stop this thread.
  pthread_create(&threads[0], NULL, sleep_for_ever, NULL);
  if (argc > 1 && strcmp(argv[1], "leak") == 0) {
    pthread_create(&threads[1], NULL, leak, NULL);
    pthread_join(threads[1], NULL);
  } else if (argc > 1) {
    volatile char* block = malloc(4);
    block[argc + 2] = 1;
  }
  return 0;
}
