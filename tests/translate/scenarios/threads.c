#include <linux/futex.h>
#include <linux/sched.h>
#include <linux/userfaultfd.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "scenario.h"

static void* take_and_leave(void* mutex) { return (void*)(long)pthread_mutex_lock(mutex); }

SCENARIO(robust_mutex) {
  pthread_mutex_t* mutex = mmap(NULL, kPage, kReadWrite, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutex_init(mutex, &attributes);
  for (int way = 0; way < 3; ++way) {
    if (way == 0) join(start_thread(take_and_leave, mutex));
    if (way == 1) IN_CHILD("killed", take_and_leave(mutex), raise(SIGTERM));
    if (way == 2) IN_CHILD("execs", take_and_leave(mutex), exec_scenario("nothing"));
    SHOW(pthread_mutex_lock(mutex) == EOWNERDEAD);
    pthread_mutex_consistent(mutex);
    pthread_mutex_unlock(mutex);
  }
}

UNLISTED(nothing) {}

static atomic_int started;

static void say(void* text) { puts(text); }

static void* wait_to_be_cancelled(void* asynchronously) {
  pthread_cleanup_push(say, "cleaned up");
  if (asynchronously) {
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    spin_for_ever(&started);
  }
  ++started;
  sleep_for_ever(NULL);
  pthread_cleanup_pop(0);
  return NULL;
}

SCENARIO(cancellation) {
  for (long round = 0; round < 20; ++round) {
    const pthread_t thread = start_thread(wait_to_be_cancelled, (void*)(round % 2));
    while (started <= round) sched_yield();
    pthread_cancel(thread);
    SHOW(join(thread) == PTHREAD_CANCELED);
  }
}

static void* exec_from_here(void* unused) {
  exec_scenario("show_leader");
  return unused;
}

UNLISTED(show_leader) { SHOW(getpid() == gettid()); }

SCENARIO(exec_from_another_thread) {
  start_thread(spin_for_ever, NULL);
  start_thread(sleep_for_ever, NULL);
  start_thread(exec_from_here, NULL);
  spin_for_ever(NULL);
}

static void* outlive_leader(void* leader) {
  join((pthread_t)leader);
  IN_CHILD("forked", join(start_thread(exec_from_here, NULL)));
  return exec_from_here(NULL);
}

SCENARIO(exec_after_the_leader_has_gone) {
  start_thread(outlive_leader, (void*)pthread_self());
  pthread_exit(NULL);
}

// The kernel refuses to create a thread while another is in execve, so all must exist first.
static pthread_barrier_t racers;

static void* exec_nothing(void* unused) {
  pthread_barrier_wait(&racers);
  exec_scenario("nothing");
  return unused;
}

static void* exit_at_once(void* unused) {
  pthread_barrier_wait(&racers);
  _exit(0);
  return unused;
}

SCENARIO(racing_exec_and_exit) {
  pthread_barrier_init(&racers, NULL, 3);
  for (int round = 0; round < 20; ++round) {
    IN_CHILD("raced", start_thread(exec_nothing, NULL), start_thread(exec_nothing, NULL),
             start_thread(round % 2 ? exit_at_once : exec_nothing, NULL), sleep_for_ever(NULL));
  }
}

static void* fork_often(void* unused) {
  for (int round = 0; round < 50; ++round) {
    const pid_t child = round % 2 ? fork() : vfork();
    if (child == 0) _exit(7);
    int status;
    CHECK(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 7);
    munmap(map_pages(1, kAnyAccess), kPage);
  }
  return unused;
}

SCENARIO(forks_from_many_threads) {
  pthread_t threads[4];
  for (int at = 0; at < 4; ++at) threads[at] = start_thread(fork_often, NULL);
  for (int at = 0; at < 4; ++at) SHOW(join(threads[at]));
}

UNLISTED(spin_and_sleep) {
  start_thread(spin_for_ever, &started);
  while (started == 0) sched_yield();
  printf("%d\n", getpid());
  sleep_for_ever(NULL);
}

static pthread_barrier_t everyone;

static void* meet(void* unused) {
  pthread_barrier_wait(&everyone);
  return unused;
}

UNLISTED(thousand_live_threads) {
  static pthread_t threads[1000];
  pthread_barrier_init(&everyone, NULL, 1001);
  for (int at = 0; at < 1000; ++at) threads[at] = start_thread(meet, NULL);
  meet(NULL);
  for (int at = 0; at < 1000; ++at) join(threads[at]);
}

static void* change_user(void* unused) {
  SHOW(setuid(getuid()));
  return unused;
}

// libc has every thread make the call, from a signal handler.
SCENARIO(setuid_reaches_every_thread) {
  start_thread(spin_for_ever, NULL);
  start_thread(sleep_for_ever, NULL);
  join(start_thread(change_user, NULL));
}

static int set_to_five(void* word) {
  *(volatile int*)word = 5;
  return 9;
}

SCENARIO(raw_clone) {
  static int word;
  static atomic_int tid;
  uint8_t* stack_top = map_pages(16, kReadWrite) + 16 * kPage;
  report_child("own memory", clone(set_to_five, stack_top, SIGCHLD, &word));
  SHOW(word);
  report_child("our memory", clone(set_to_five, stack_top, CLONE_VM | SIGCHLD, &word));
  SHOW(word);
  report_child("our descriptors", clone(set_to_five, stack_top, CLONE_FILES | SIGCHLD, &word));

  word = 0;
  const int flags =
      CLONE_VM | CLONE_SIGHAND | CLONE_THREAD | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID;
  CHECK(clone(set_to_five, stack_top, flags, &word, &tid, NULL, &tid) > 0);
  for (int seen; (seen = tid) != 0;) syscall(SYS_futex, &tid, FUTEX_WAIT, seen, NULL);
  SHOW(word);
  SHOW(clone(set_to_five, stack_top, CLONE_THREAD, &word) == -1 ? errno : 0);
}

static int call_libc_for_ever(void* started) {
  for (char text[64];; ++*(atomic_int*)started) snprintf(text, sizeof text, "%f", 1.5);
  return 0;
}

// Writing to /proc/self/mem makes the translator wait for every thread to leave its code.
SCENARIO(killed_child_that_shared_our_memory) {
  uint8_t* stack = map_pages(16, kReadWrite);
  const pid_t child = clone(call_libc_for_ever, stack + 16 * kPage, CLONE_VM | SIGCHLD, &started);
  while (started < 1000) sched_yield();
  kill(child, SIGKILL);
  report_child("child", child);
  SHOW(pwrite(open("/proc/self/mem", O_RDWR), "x", 1, (off_t)stack));
}

static void* touch(void* page) { return (void*)(long)*(volatile char*)page; }

// Returns a userfaultfd that serves the page.
static int serve(uint8_t* page, uint64_t features) {
  const int faults = syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);
  if (faults < 0) exit(77);
  CHECK(ioctl(faults, UFFDIO_API, &(struct uffdio_api){UFFD_API, features}) == 0);
  struct uffdio_register watch = {{(uintptr_t)page, kPage}, UFFDIO_REGISTER_MODE_MISSING};
  CHECK(ioctl(faults, UFFDIO_REGISTER, &watch) == 0);
  return faults;
}

static void await_event(int faults) {
  struct uffd_msg message;
  CHECK(read(faults, &message, sizeof message) > 0);
}

UNLISTED(exit_with_a_thread_stuck_in_a_fault) {
  uint8_t* page = map_pages(1, kReadWrite);
  const int faults = serve(page, 0);
  start_thread(touch, page);
  await_event(faults);
}

UNLISTED(code_on_demand) {
  static _Alignas(kPage) const char kCode[kPage] = "\xb8\x2a\0\0\0\xc3";  // mov eax, 42; ret
  uint8_t* page = map_pages(1, PROT_READ | PROT_EXEC);
  const int faults = serve(page, 0);
  const pthread_t thread = start_thread((void* (*)(void*))page, NULL);
  await_event(faults);
  CHECK(ioctl(faults, UFFDIO_COPY,
              &(struct uffdio_copy){(uintptr_t)page, (uintptr_t)kCode, kPage}) == 0);
  SHOW(join(thread));
}

static void* unmap(void* page) { return (void*)(long)munmap(page, kPage); }

UNLISTED(unmapping_waits_for_a_thread) {
  uint8_t* page = map_pages(1, arguments[0] != NULL ? kAnyAccess : kReadWrite);
  const int faults = serve(page, UFFD_FEATURE_EVENT_UNMAP);
  const pthread_t thread = start_thread(unmap, page);
  // The event is left unread until it has come.
  while (msync(page, kPage, MS_ASYNC) == 0) sched_yield();
  await_event(faults);
  SHOW(join(thread));
}

static long kilobytes(pid_t pid, const char* field) {
  char text[4096] = "";
  snprintf(text, sizeof text, "/proc/%d/status", pid);
  const int fd = open(text, O_RDONLY);
  CHECK(read(fd, text, sizeof text - 1) > 0 && close(fd) == 0);
  return atol(strstr(text, field) + strlen(field));
}

static void* return_at_once(void* unused) { return unused; }

// Prints by how many KB this process, its address space and its parent grow over 10,000 threads or
// forks.
UNLISTED(growth) {
  long own = 0, space = 0, parent = 0;
  for (int round = -500; round < 10000; ++round) {
    if (round == 0) {
      own = kilobytes(getpid(), "VmRSS:");
      space = kilobytes(getpid(), "VmSize:");
      parent = kilobytes(getppid(), "VmRSS:");
    }
    if (strcmp(arguments[0], "threads") == 0) {
      join(start_thread(return_at_once, NULL));
    } else {
      if ((round % 2 ? fork() : vfork()) == 0) _exit(0);
      CHECK(wait(NULL) > 0);
    }
  }
  printf("%ld %ld %ld\n", kilobytes(getpid(), "VmRSS:") - own,
         kilobytes(getpid(), "VmSize:") - space, kilobytes(getppid(), "VmRSS:") - parent);
}
