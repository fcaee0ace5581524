// build: -O2 -D_GNU_SOURCE
// Checks which blocking calls fail with EINTR and which restart, with and without SA_RESTART.
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/time.h>
#include <time.h>

#include "check.h"

static int channel[2];
static volatile sig_atomic_t ticks, feed_at;

static void tick(int signal) {
  (void)signal;
  if (++ticks == feed_at) CHECK(write(channel[1], "x", 1) == 1);
}

// Starts a periodic timer whose handler writes to the pipe on tick number `feed`, if not zero.
static void arm(int flags, int feed) {
  ticks = 0;
  feed_at = feed;
  CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick, .sa_flags = flags}, NULL) == 0);
  CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL) == 0);
}

static void report(const char* call, long result) {
  const int interrupted = result < 0 && errno == EINTR;
  CHECK(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL) == 0);
  printf("%s: %ld%s\n", call, result, interrupted ? " EINTR" : "");
}

int main(void) {
  char byte;
  CHECK(pipe(channel) == 0);
  arm(0, 0);
  report("read", read(channel[0], &byte, 1));
  arm(SA_RESTART, 3);
  report("read with SA_RESTART", read(channel[0], &byte, 1));
  arm(SA_RESTART, 0);
  report("poll with SA_RESTART", poll(&(struct pollfd){channel[0], POLLIN, 0}, 1, -1));

  struct timespec left = {0};
  arm(SA_RESTART, 0);
  report("nanosleep with SA_RESTART", nanosleep(&(struct timespec){100, 0}, &left));
  CHECK(left.tv_sec > 50);

  sigset_t alarm_only, none, after;
  sigemptyset(&none);
  sigemptyset(&alarm_only);
  sigaddset(&alarm_only, SIGALRM);
  sigprocmask(SIG_BLOCK, &alarm_only, NULL);
  arm(0, 0);
  report("blocked signal, usleep", usleep(30000));
  ticks = 0;
  raise(SIGALRM);
  CHECK(ticks == 0);
  report("sigsuspend", sigsuspend(&none));
  sigprocmask(SIG_BLOCK, NULL, &after);
  printf("handled %d, blocked again %d\n", ticks > 0, sigismember(&after, SIGALRM));
}
