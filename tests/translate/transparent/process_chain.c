// build: -O2 -D_GNU_SOURCE
// threads: 6
// Checks a chain of fork, vfork, posix_spawn and exec, with failed execs, an empty environment
// and the memory that a vfork child shares with its parent.
#include <errno.h>
#include <spawn.h>
#include <stdlib.h>

#include "check.h"

enum { LAST_STAGE = 4 };

static volatile int written_by_child;

int main(int argc, char** argv) {
  const int stage = argc > 1 ? atoi(argv[1]) : 0;
  printf("stage %d\n", stage);
  if (stage == LAST_STAGE) return 40;

  char digit[] = {'1' + stage, '\0'};
  char* next[] = {argv[0], digit, NULL};
  char* no_environment[] = {NULL};
  pid_t pid;
  if (stage == 0) {
    if ((pid = fork()) == 0) {
      written_by_child = 1;
      execv(next[0], next);
      _exit(127);
    }
    report_child("fork", pid);
  } else if (stage == 1) {
    if ((pid = vfork()) == 0) {
      written_by_child = 1;
      execv(next[0], next);
      _exit(127);
    }
    report_child("vfork", pid);
  } else if (stage == 2) {
    const int error = posix_spawn(&pid, "/no/such/program", NULL, NULL, next, environ);
    printf("failed spawn reports ENOENT: %d\n", error == ENOENT);
    CHECK(posix_spawn(&pid, next[0], NULL, NULL, next, environ) == 0);
    report_child("spawn", pid);
  } else {
    CHECK(execv("/no/such/program", next) == -1 && errno == ENOENT);
    printf("shell: exit %d\n", WEXITSTATUS(system("echo from the shell; exit 5")));
    execve(next[0], next, no_environment);
    return 127;
  }
  printf("stage %d sees the child's write: %d\n", stage, written_by_child);
  return 10 * stage;
}
