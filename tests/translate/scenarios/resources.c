// Limits on resources, and programs that take all of the address space for their own.
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/auxv.h>
#include <sys/prctl.h>

#include "scenario.h"

enum { kMegabyte = 1 << 20 };

static void limit(int resource, rlim_t value) {
  CHECK(setrlimit(resource, &(struct rlimit){value, value}) == 0);
}

static void drop_capabilities(void) {
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
  struct __user_cap_data_struct none[2] = {0};
  CHECK(syscall(SYS_capset, &header, none) == 0);
}

static pthread_barrier_t all_started;

static void* work(void* rounds) {
  pthread_barrier_wait(&all_started);
  for (volatile long round = 0; round < (long)rounds; ++round) {
  }
  return NULL;
}

static void run_threads(int count, long rounds) {
  pthread_t threads[count];
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 64 << 10);
  pthread_barrier_init(&all_started, NULL, count);
  for (int at = 0; at < count; ++at)
    CHECK(pthread_create(&threads[at], &small, work, (void*)rounds) == 0);
  for (int at = 0; at < count; ++at) join(threads[at]);
  SHOW(count);
}

UNLISTED(threads) { run_threads(atoi(arguments[0]), 10000); }

// Megabytes, taken while another thread sleeps.
UNLISTED(allocate) {
  start_thread(sleep_for_ever, NULL);
  void* volatile block = malloc((size_t)atoi(arguments[0]) * kMegabyte);
  SHOW(block != NULL);
}

UNLISTED(open_all) {
  int count = 0;
  while (dup(1) >= 0) ++count;
  SHOW(count);
}

SCENARIO(many_threads_under_own_memory_limit) {
  limit(RLIMIT_AS, 64 * kMegabyte);
  run_threads(300, 1000);
  SHOW(malloc(64 * kMegabyte) != NULL);
}

UNLISTED(show_limits_and_open_all) {
  struct rlimit now;
  getrlimit(RLIMIT_NOFILE, &now);
  SHOW(now.rlim_max);
  drop_capabilities();
  SHOW(setrlimit(RLIMIT_NOFILE, &(struct rlimit){5, 6}) == 0 ? 0 : errno);
  SHOW(setrlimit(RLIMIT_NOFILE, &(struct rlimit){5, 4}) == 0 ? 0 : errno);
  open_all();
}

SCENARIO(exec_under_own_descriptor_limit) {
  limit(RLIMIT_NOFILE, 5);
  exec_scenario("show_limits_and_open_all");
}

static int is_resident(void* page) {
  unsigned char resident = 0;
  CHECK(mincore(page, kPage, &resident) == 0);
  return resident & 1;
}

SCENARIO(locking_all_memory) {
  drop_capabilities();
  struct rlimit allowed;
  getrlimit(RLIMIT_MEMLOCK, &allowed);
  if (allowed.rlim_max > 6 * kMegabyte) limit(RLIMIT_MEMLOCK, 6 * kMegabyte);
  uint8_t* before = map_pages(1, kReadWrite);
  SHOW(mlockall(MCL_CURRENT | MCL_FUTURE));
  SHOW(is_resident(before));
  SHOW(is_resident(map_pages(1, kReadWrite)));
  if (allowed.rlim_max >= 6 * kMegabyte) run_threads(16, 1000);
  SHOW(malloc(16 * kMegabyte) != NULL);
  SHOW(munlockall());
  map_pages(4096, kReadWrite);
  SHOW(mlockall(MCL_CURRENT) == 0 ? 0 : errno);
}

// Does that to each mapping of /proc/self/maps that no part of this program can be using.
static void on_strange_mappings(long (*act)(void* begin, size_t size)) {
  static char text[1 << 16];
  const int fd = open("/proc/self/maps", O_RDONLY);
  size_t size = 0;
  for (ssize_t more; (more = read(fd, text + size, sizeof text - 1 - size)) > 0;) size += more;
  text[size] = '\0';
  for (char* line = strtok(text, "\n"); line != NULL; line = strtok(NULL, "\n")) {
    char* rest;
    const uint64_t begin = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);
    const int holds_own = begin <= (uint64_t)text && (uint64_t)text < end;
    if (strchr(rest, '[') == NULL && strstr(rest, "/resources") == NULL && !holds_own) {
      CHECK(act((void*)begin, end - begin) == 0 || errno == ENOSYS);
    }
  }
  run_threads(2, 100000);
}

static long unmap(void* begin, size_t size) { return munmap(begin, size); }
static long forbid(void* begin, size_t size) { return mprotect(begin, size, PROT_NONE); }
static long discard(void* begin, size_t size) { return madvise(begin, size, MADV_DONTNEED); }
static long seal(void* begin, size_t size) { return syscall(kSysMseal, begin, size, 0); }

SCENARIO(tampering_with_strange_mappings) {
  long (*const acts[])(void*, size_t) = {unmap, forbid, discard, seal};
  for (int at = 0; at < 4; ++at)
    IN_CHILD("child", on_strange_mappings(acts[at]); exec_scenario("report"));
}

UNLISTED(report) { puts("executed"); }

// The translator has its tables in the low 2 GiB.
UNLISTED(take_low_addresses) {
  start_thread(sleep_for_ever, NULL);
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE |
                    (arguments[0] != NULL ? MAP_FIXED_NOREPLACE : MAP_FIXED);
  SHOW(mmap((void*)0x10000, 0x7fff0000, kReadWrite, flags, -1, 0));
}

// Prints /proc/self/FILE with line ends for its separators, and without empty lines.
static void show_proc(const char* path) {
  char text[8192];
  const ssize_t size = read(open(path, O_RDONLY), text, sizeof text);
  for (ssize_t at = 0; at < size; at += strlen(text + at) + 1) {
    if (text[at] != '\0') puts(text + at);
  }
}

UNLISTED(show_start) {
  show_proc("/proc/self/cmdline");
  for (char** variable = environ; *variable != NULL; ++variable) printf("[%s]\n", *variable);
  puts((char*)getauxval(AT_EXECFN));
}

static void start_with_odd_variables(void) {
  char* variables[] = {"TOKEN=secret", "", "#", "LD_SHOW_NOTHING=1", "=", "\xff=\xfe", NULL};
  execve(self, (char*[]){"another name", "show_start", "", "x y", NULL}, variables);
}

SCENARIO(odd_variables) { start_with_odd_variables(); }

// Runs the command as on a kernel that has no PR_SET_MM_MAP.
UNLISTED(without_memory_map) {
  struct sock_filter code[] = {BPF_STMT(BPF_LD | BPF_ABS, offsetof(struct seccomp_data, nr)),
                               BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_prctl, 0, 3),
                               BPF_STMT(BPF_LD | BPF_ABS, offsetof(struct seccomp_data, args)),
                               BPF_JUMP(BPF_JMP | BPF_JEQ, PR_SET_MM, 0, 1),
                               BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EINVAL),
                               BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){6, code}) == 0);
  execvp(arguments[0], arguments);
}

UNLISTED(exec_itself_after_a_loop) {
  for (volatile long round = 0; round < 1000000; ++round) {
  }
  execl("/proc/self/exe", "again", "report", NULL);
}

static atomic_int spinning;

__attribute__((noinline)) static void* crash_here(void* how) {
  if (strcmp(how, "abort") == 0) abort();
  return (void*)(long)*(volatile int*)8;
}

__attribute__((noinline)) static void* crash_later(void* how) {
  while (!spinning) usleep(1000);
  void* volatile result = crash_here(how);
  return result;
}

UNLISTED(dump_core) {
  struct rlimit allowed;
  getrlimit(RLIMIT_CORE, &allowed);
  limit(RLIMIT_CORE, allowed.rlim_max);
  start_thread(spin_for_ever, &spinning);
  join(start_thread(crash_later, arguments[0]));
}
