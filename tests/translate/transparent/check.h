// Shared by the transparent programs: an assertion and a wait status printer.
#pragma once

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition)                  \
  do {                                    \
    if (!(condition)) {                   \
      printf("FAILED: %s\n", #condition); \
      fflush(stdout);                     \
      _exit(1);                           \
    }                                     \
  } while (0)

// Unbuffered, so that output is neither repeated by fork nor lost by exec or a fatal signal.
__attribute__((constructor)) static void unbuffer_stdout(void) { setvbuf(stdout, NULL, _IONBF, 0); }

static inline void report_child(const char* label, pid_t pid) {
  int status;
  CHECK(pid > 0 && waitpid(pid, &status, 0) == pid);
  if (WIFEXITED(status)) {
    printf("%s: exit %d\n", label, WEXITSTATUS(status));
  } else {
    printf("%s: signal %d\n", label, WTERMSIG(status));
  }
}
