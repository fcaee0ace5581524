// These run in an empty folder.
#include <dirent.h>
#include <elf.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/user.h>

#include "scenario.h"

static void write_script(const char* path, const char* text) {
  write_file(path, text, strlen(text), 0755);
}

static void try_exec(const char* path) {
  IN_CHILD(path, execl(path, "zero", "one", NULL), printf("%s\n", strerrorname_np(errno)));
}

UNLISTED(show_arguments) {
  for (char** word = arguments; *word != NULL; ++word) printf("<%s>", *word);
  char name[16];
  pthread_getname_np(pthread_self(), name, sizeof name);
  printf(" from %s as %s\n", (const char*)getauxval(AT_EXECFN), name);
}

SCENARIO(nested_scripts) {
  CHECK(symlink(self, "program") == 0);
  write_script("s0", "#! \t./program \tshow_arguments \t\nrest");
  for (int depth = 1; depth < 7; ++depth) {
    char name[8], text[64];
    sprintf(name, "s%d", depth);
    sprintf(text, "#!./s%d two words%s", depth - 1, depth % 2 ? "\n" : "");
    write_script(name, text);
    try_exec(name);
  }
  char long_line[400] = "#!./s0 ";
  memset(long_line + 7, 'x', 300);
  write_script("long", long_line);
  try_exec("long");
}

// A copy of this program, in which `size` bytes at `offset` are replaced.
static void write_altered_self(const char* path, size_t offset, const void* bytes, size_t size) {
  static char image[1 << 20];
  const ssize_t length = read(open(self, O_RDONLY | O_CLOEXEC), image, sizeof image);
  if (offset == 0) offset = (char*)memmem(image, length, "/lib64/ld-", 10) - image;
  memcpy(image + offset, bytes, size);
  write_file(path, image, length, 0755);
}

SCENARIO(exec_errors) {
  write_file("plain", "#!/bin/sh\n", 10, 0644);
  write_script("text", "echo\n");
  write_script("empty", "");
  write_script("bare", "#!\n");
  write_script("orphan", "#!/no/such/file\n");
  write_script("by_folder", "#!/\n");
  write_script("by_plain", "#!./plain\n");
  write_script("stub", "\177ELF\2\1\1");
  write_altered_self("no_interpreter", 0, "/no/such", 9);
  write_altered_self("bad_interpreter", 0, "./text", 7);
  write_altered_self("object", offsetof(Elf64_Ehdr, e_type), &(uint16_t){ET_REL}, 2);
  write_altered_self("foreign", offsetof(Elf64_Ehdr, e_machine), &(uint16_t){EM_VAX}, 2);
  write_altered_self("busy", 1, "E", 1);
  CHECK(open("busy", O_WRONLY) >= 0 && symlink("loop", "loop") == 0 && mkfifo("fifo", 0755) == 0);
  const char* paths[] = {
      "",       "missing", "plain/x",   "/",        "plain", "text",           "empty",
      "bare",   "orphan",  "by_folder", "by_plain", "stub",  "no_interpreter", "bad_interpreter",
      "object", "foreign", "busy",      "loop",     "fifo"};
  for (size_t at = 0; at < sizeof paths / sizeof *paths; ++at) try_exec(paths[at]);

  static char huge[200000];
  memset(huge, 'x', sizeof huge - 1);
  SHOW(execl(self, self, huge, NULL) == -1 && errno == E2BIG);
  SHOW(execl(huge, self, NULL) == -1 && errno == ENAMETOOLONG);
  SHOW(execl(self, self, (char*)8, NULL) == -1 && errno == EFAULT);
  SHOW(syscall(SYS_execve, self, 8, NULL) == -1 && errno == EFAULT);
  SHOW(syscall(SYS_execve, 8, NULL, NULL) == -1 && errno == EFAULT);
  pid_t child;
  SHOW(posix_spawn(&child, "orphan", NULL, NULL, (char*[]){"x", NULL}, NULL) == ENOENT);
}

static void try_execveat(const char* label, int directory, const char* path, int flags) {
  char* words[] = {"zero", "show_arguments", "two", NULL};
  IN_CHILD(label, syscall(SYS_execveat, directory, path, words, NULL, flags),
           printf("%s\n", strerrorname_np(errno)));
}

SCENARIO(exec_by_descriptor) {
  CHECK(symlink(self, "program") == 0);
  write_script("script", "#!./program show_arguments\n");
  try_execveat("in folder", open(".", O_PATH), "program", 0);
  try_execveat("no follow", AT_FDCWD, "program", AT_SYMLINK_NOFOLLOW);
  try_execveat("open file", open(self, O_RDONLY | O_CLOEXEC), "", AT_EMPTY_PATH);
  try_execveat("path only", open(self, O_PATH), "", AT_EMPTY_PATH);
  try_execveat("script", open("script", O_RDONLY), "", AT_EMPTY_PATH);
  try_execveat("closing script", open("script", O_RDONLY | O_CLOEXEC), "", AT_EMPTY_PATH);
  try_execveat("bad descriptor", 99, "program", 0);
  try_execveat("bad flags", AT_FDCWD, "program", 1);

  static char image[1 << 20];
  const int memory = memfd_create("image", MFD_CLOEXEC);
  CHECK(write(memory, image, read(open(self, O_RDONLY), image, sizeof image)) > 0);
  try_execveat("memfd", memory, "", AT_EMPTY_PATH);
}

UNLISTED(list_descriptors) {
  DIR* folder = opendir("/proc/self/fd");
  for (struct dirent* entry; (entry = readdir(folder)) != NULL;) printf("%s ", entry->d_name);
  closedir(folder);
  int open_count = 0;
  for (int fd = 0; fd < 2000; ++fd) open_count += fcntl(fd, F_GETFD) >= 0;
  SHOW(open_count);
}

SCENARIO(close_every_descriptor) {
  int closed = 0;
  for (int fd = 3; fd < 2000; ++fd) closed += close(fd) == 0;
  SHOW(closed);
  SHOW(close_range(3, ~0U, 0));
  CHECK(chdir("/") == 0 && clearenv() == 0);
  exec_scenario("list_descriptors");
}

SCENARIO(duplicate_onto_every_descriptor) {
  struct rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  int made = 0;
  for (int fd = 1000; fd < 1100; ++fd) made += dup2(1, fd) == fd;
  SHOW(made);
  usleep(120000);  // perfslice looks meanwhile whether we are alive.
  exec_scenario("list_descriptors");
}

UNLISTED(open_until_refused) {
  int last = 0;
  for (int fd; (fd = dup(1)) >= 0;) last = fd;
  SHOW(last);
}

SCENARIO(use_every_descriptor) {
  struct rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = 64;
  CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0);
  exec_scenario("open_until_refused");
}

UNLISTED(allocate_under_limits) {
  struct rlimit limit;
  getrlimit(RLIMIT_AS, &limit);
  SHOW(limit.rlim_cur);
  SHOW(limit.rlim_max);
  void* volatile block = malloc(50 << 20);
  SHOW(block != NULL);
  free(block);
  block = malloc(200 << 20);
  SHOW(block != NULL);
}

SCENARIO(memory_limits) {
  for (int round = 0; round < 2; ++round) {
    IN_CHILD("limited", CHECK(setrlimit(round ? RLIMIT_DATA : RLIMIT_AS,
                                        &(struct rlimit){100 << 20, 150 << 20}) == 0);
             allocate_under_limits(), exec_scenario("allocate_under_limits"));
  }
}

UNLISTED(show_signal_state) {
  sigset_t blocked, pending;
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  sigpending(&pending);
  for (int signal = 1; signal < 32; ++signal) {
    struct sigaction action;
    sigaction(signal, NULL, &action);
    printf("%d%d%ld ", sigismember(&blocked, signal), sigismember(&pending, signal),
           (long)action.sa_handler);
  }
  stack_t stack;
  sigaltstack(NULL, &stack);
  SHOW(stack.ss_flags);
}

SCENARIO(signal_state_crosses_exec) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGUSR1);
  sigaddset(&set, SIGBUS);
  sigaddset(&set, SIGFPE);
  sigprocmask(SIG_BLOCK, &set, NULL);
  raise(SIGUSR1);
  raise(SIGBUS);
  raise(SIGFPE);
  signal(SIGSEGV, SIG_IGN);
  signal(SIGHUP, SIG_IGN);
  signal(SIGINT, exit);
  sigaltstack(&(stack_t){map_pages(16, kReadWrite), 0, 16 * kPage}, NULL);
  exec_scenario("show_signal_state");
}

UNLISTED(become_nobody) {
  const int program = open(self, O_RDONLY);
  CHECK(setgid(65534) == 0 && setuid(65534) == 0);
  fexecve(program, (char*[]){"x", "show_arguments", NULL}, (char*[]){NULL});
  CHECK(!"exec");
}

// The child's first instruction is replaced with a breakpoint.
UNLISTED(debug_a_child) {
  const pid_t child = strcmp(arguments[0], "fork") == 0 ? fork() : vfork();
  if (child == 0) {
    if (ptrace(PTRACE_TRACEME, 0, 0, 0) != 0) _exit(77);
    execl(arguments[1], arguments[1], NULL);
    _exit(1);
  }
  int status;
  CHECK(waitpid(child, &status, 0) == child);
  if (WIFEXITED(status)) exit(WEXITSTATUS(status));
  struct user_regs_struct registers;
  ptrace(PTRACE_GETREGS, child, 0, &registers);
  SHOW(registers.rip);
  ptrace(PTRACE_POKETEXT, child, registers.rip, 0xcc);
  ptrace(PTRACE_CONT, child, 0, 0);
  CHECK(waitpid(child, &status, 0) == child);
  ptrace(PTRACE_GETREGS, child, 0, &registers);
  SHOW(registers.rip);
  kill(child, SIGKILL);
  report_child("debugged", child);
}
