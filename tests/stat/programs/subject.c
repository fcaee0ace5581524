// A program to measure: `subject MODE [ARGUMENT...]`. See the table at the end.
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

static void say(const char* line) {
  puts(line);
  fflush(stdout);
}

// Takes exactly `count` page faults.
static void* fault(void* count) {
  char* page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (intptr_t left = (intptr_t)count; left > 0; --left) {
    *(volatile char*)page = 1;
    madvise(page, 4096, MADV_DONTNEED);
  }
  munmap(page, 4096);
  return NULL;
}

static int faults(char** arguments) {
  fault((void*)atol(arguments[0]));
  say("done");
  return 0;
}

// The same while our parent, which should be emptying the ring, is stopped.
static int faults_unwatched(char** arguments) {
  kill(getppid(), SIGSTOP);
  fault((void*)atol(arguments[0]));
  return kill(getppid(), SIGCONT);
}

// Threads that run at once, one for each number of faults.
static int threads(char** arguments) {
  pthread_t started[16];
  int count = 0;
  for (; arguments[count] != NULL; ++count) {
    pthread_create(&started[count], NULL, fault, (void*)atol(arguments[count]));
  }
  while (count > 0) pthread_join(started[--count], NULL);
  return 0;
}

// Short threads, one after another.
static int churn(char** arguments) {
  for (long left = atol(arguments[0]); left > 0; --left) threads((char*[]){"1", NULL});
  return 0;
}

// One thread and one child, each with this many faults.
static int family(char** arguments) {
  if (fork() == 0) _exit(fault((void*)atol(arguments[0])) != NULL);
  wait(NULL);
  return threads(arguments);
}

static void* execute(void* arguments) {
  execv(*(char**)arguments, arguments);
  abort();
}

static int exec_from_thread(char** arguments) {
  pthread_t thread;
  pthread_create(&thread, NULL, execute, arguments);
  return pthread_join(thread, NULL) + 1;
}

// Runs until the file exists.
static int until(char** arguments) {
  say("ready");
  while (access(arguments[0], F_OK) != 0) usleep(1000);
  say("done");
  return 0;
}

static int daemon_until(char** arguments) { return fork() == 0 ? until(arguments) : 0; }

static volatile sig_atomic_t received;
static void receive(int number) { received += number != 0; }

// Waits for a signal, then long enough for a second one to show, and exits with their number.
static int count_signals(char** arguments) {
  signal(atoi(arguments[0]), receive);
  say("ready");
  while (received == 0) usleep(1000);
  usleep(200000);
  return received;
}

// Natively, the end of a child does not interrupt epoll_wait.
static int ignore_child(char** arguments) {
  if (fork() == 0) _exit(usleep(50000));
  struct epoll_event event;
  return epoll_wait(epoll_create1(0), &event, 1, atoi(arguments[0])) != 0;
}

static int stop_and_go(char** arguments) {
  const pid_t child = fork();
  if (child == 0) _exit(raise(SIGSTOP) + atoi(arguments[0]));
  int status = 0;
  if (waitpid(child, &status, WUNTRACED) != child || !WIFSTOPPED(status)) return 1;
  kill(child, SIGCONT);
  waitpid(child, &status, 0);
  return WEXITSTATUS(status);
}

static int rename_self(char** arguments) { return prctl(PR_SET_NAME, arguments[0]); }

static int show_randomness(char** arguments) {
  uint64_t bytes = 0;
  if (getrandom(&bytes, sizeof bytes, 0) != sizeof bytes) return 1;
  printf("%p %p %lx\n%lx\n", (void*)arguments, (void*)&bytes, *(uint64_t*)getauxval(AT_RANDOM),
         bytes);
  return 0;
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    int (*run)(char** arguments);
  } modes[] = {
      {"faults", faults},
      {"faults-unwatched", faults_unwatched},
      {"threads", threads},
      {"churn", churn},
      {"family", family},
      {"exec-from-thread", exec_from_thread},
      {"until", until},
      {"daemon-until", daemon_until},
      {"count-signals", count_signals},
      {"ignore-child", ignore_child},
      {"stop-and-go", stop_and_go},
      {"rename", rename_self},
      {"show-randomness", show_randomness},
  };
  for (size_t at = 0; argc > 1 && at < sizeof modes / sizeof *modes; ++at) {
    if (strcmp(argv[1], modes[at].name) == 0) return modes[at].run(argv + 2);
  }
  return 2;
}
