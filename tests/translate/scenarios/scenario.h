// A program of named scenarios: `PROGRAM NAME [ARGUMENT...]` runs one, and `PROGRAM` lists those
// whose output and status must be the same natively and translated.
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "../transparent/check.h"

enum { kPage = 4096, kReadWrite = PROT_READ | PROT_WRITE, kAnyAccess = kReadWrite | PROT_EXEC };
enum { kSysMseal = 462 };

static struct {
  const char* name;
  void (*run)(void);
  int listed;
} scenarios[64];
static int scenario_count;

static char* self;        // The program's own path.
static char** arguments;  // Those after the scenario's name.

#define DEFINE_SCENARIO(function, is_listed)                      \
  static void function(void);                                     \
  __attribute__((constructor)) static void add_##function(void) { \
    scenarios[scenario_count].name = #function;                   \
    scenarios[scenario_count].run = function;                     \
    scenarios[scenario_count++].listed = is_listed;               \
  }                                                               \
  static void function(void)

#define SCENARIO(function) DEFINE_SCENARIO(function, 1)
// One that is started by another, or by a test of its own.
#define UNLISTED(function) DEFINE_SCENARIO(function, 0)

#define SHOW(expression) printf("%s: %ld\n", #expression, (long)(expression))

// Runs the statements in a child, and prints how it ended.
#define IN_CHILD(label, ...)     \
  do {                           \
    const pid_t child_ = fork(); \
    if (child_ == 0) {           \
      __VA_ARGS__;               \
      _exit(0);                  \
    }                            \
    report_child(label, child_); \
  } while (0)

static inline pthread_t start_thread(void* (*function)(void*), void* argument) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, function, argument) == 0);
  return thread;
}

static inline void* join(pthread_t thread) {
  void* result;
  CHECK(pthread_join(thread, &result) == 0);
  return result;
}

static inline void* sleep_for_ever(void* unused) {
  for (;;) pause();
  return unused;
}

static inline void* spin_for_ever(void* started) {
  if (started != NULL) ++*(atomic_int*)started;
  for (;;) __asm__ volatile("");
  return NULL;
}

static inline void handle(int signal, void (*handler)(int, siginfo_t*, void*), int flags) {
  const struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};
  CHECK(sigaction(signal, &action, NULL) == 0);
}

static inline uint8_t* map_pages(size_t count, int protection) {
  void* pages = mmap(NULL, count * kPage, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(pages != MAP_FAILED);
  return pages;
}

static inline void exec_scenario(const char* name) {
  execl(self, self, name, NULL);
  CHECK(!"exec");
}

static inline void write_file(const char* path, const void* bytes, size_t size, int mode) {
  const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, mode);
  CHECK(write(fd, bytes, size) == (ssize_t)size && close(fd) == 0);
}

int main(int argc, char** argv) {
  struct rlimit core;
  getrlimit(RLIMIT_CORE, &core);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, core.rlim_max});
  self = argv[0];
  arguments = argv + 2;
  for (int at = 0; at < scenario_count; ++at) {
    if (argc < 2 && scenarios[at].listed) puts(scenarios[at].name);
    if (argc < 2 || strcmp(argv[1], scenarios[at].name) != 0) continue;
    scenarios[at].run();
    return 0;
  }
  return argc < 2 ? 0 : 2;
}
