// Regions with workers, on coroutines, and in code that has been moved. Each call of burn() is
// 2,000,002 instructions, against which all the rest is small.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

KEPT void burn(void) { __asm__ volatile("mov $1000000, %%ecx; 1: dec %%ecx; jnz 1b" ::: "rcx"); }

static void (*body)(void);
static volatile int calls;

KEPT void job(void) {
  body();
  ++calls;
}

static void run_job(void (*what)(void)) {
  body = what;
  job();
}

static pthread_t start(void* (*function)(void*)) {
  pthread_t thread;
  pthread_create(&thread, NULL, function, NULL);
  return thread;
}

static void* burn_once(void* unused) { return burn(), unused; }
static void* start_another(void* unused) {
  return pthread_join(start(burn_once), NULL), burn(), unused;
}
static void start_workers(void) { pthread_join(start(start_another), NULL); }

// A pool of one thread, which sleeps between tasks, or spins.
static sem_t task, done;
static int spins;
static void take(sem_t* semaphore) {
  while ((spins ? sem_trywait(semaphore) : sem_wait(semaphore)) != 0) {
  }
}
static void* serve(void* unused) {
  for (;;) take(&task), burn(), sem_post(&done);
  return unused;
}
static void use_pool(void) {
  static pthread_t pool;
  if (pool == 0) pool = start(serve);
  sem_post(&task);
  sem_wait(&done);
}

static char* self;
static void run_child(void) {
  if (vfork() == 0) _exit(execl(self, self, "burn", NULL));
  wait(NULL);
}
static void exec_burn(void) { execl(self, self, "burn", NULL); }

enum { kStack = 64 << 10 };
static ucontext_t home, coroutines[2];
static int running;

static void yield_thrice(void) {
  for (int round = 0; round < 3; ++round) {
    burn();
    swapcontext(&coroutines[running], &home);
  }
}
static void job_that_yields(void) { run_job(yield_thrice), burn(); }
static void prepare(int which, char* stack, void (*function)(void)) {
  getcontext(&coroutines[which]);
  coroutines[which].uc_stack = (stack_t){stack, 0, kStack};
  coroutines[which].uc_link = &home;
  makecontext(&coroutines[which], function, 0);
}
static void* resume(void* unused) {
  return swapcontext(&home, &coroutines[running]), burn(), unused;
}
static void take_turns(char* stacks, void (*first)(void), void (*second)(void), int on_threads) {
  prepare(0, stacks, first);
  prepare(1, stacks + kStack, second);
  for (int turn = 0; turn < 8; ++turn) {
    running = turn % 2;
    on_threads ? (void)pthread_join(start(resume), NULL) : (void)resume(NULL);
  }
}
static void resume_and_burn(void) { swapcontext(&home, &coroutines[0]), burn(); }

static sigjmp_buf inside;
static void jump_back(int signal) { siglongjmp(inside, signal); }
KEPT static void use_arrays(int size) {
  for (int round = 0; round < 2; ++round) {
    volatile char array[size];
    array[0] = 0;
    if (sigsetjmp(inside, 1) == 0) raise(SIGUSR1);
    burn();
  }
}
static void odd_frames(void) { use_arrays(1 << 20), burn(); }

static jmp_buf outside;
static void start_pool_and_escape(void) { use_pool(), longjmp(outside, 1); }

extern char __executable_start[], _init[], etext[];

static void move_text(const char* way) {
  char* text = (char*)((long)_init & -4096);
  const long size = (etext - text + 4095) & -4096;
  const int file = memfd_create("text", 0);
  char* copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(copy, text, size);
  if (strcmp(way, "changed") == 0) memcpy(copy + ((char*)burn - text), "\x90\xc3", 2);
  mprotect(copy, size, PROT_READ | PROT_EXEC);
  if (strcmp(way, "executable") == 0) {
    const int original = open(self, O_RDONLY);
    while (sendfile(file, original, NULL, 1 << 20) > 0) continue;
    mmap(text, size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, file,
         text - __executable_start);
  } else if (strcmp(way, "file") != 0) {
    if (strcmp(way, "unreadable") == 0) mprotect(text, size, PROT_EXEC);
    mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, text);
  } else if (write(file, copy, size) == size) {
    mmap(text, size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, file, 0);
  }
}

int main(int argc, char** argv) {
  static char stacks[2 * kStack];
  char local_stacks[2 * kStack];
  const char* way = argv[1];
  self = argv[0];
  sem_init(&task, 0, 0);
  sem_init(&done, 0, 0);
#define WAY(name) if (strcmp(way, name) == 0)
  WAY("burn") burn();
  WAY("workers") run_job(start_workers), start_workers();
  WAY("pool") spins = argc > 2, run_job(use_pool), use_pool(), use_pool(), run_job(use_pool);
  WAY("old-pool") use_pool(), run_job(use_pool);
  WAY("child") run_job(run_child), run_child();
  WAY("exec") run_job(exec_burn);
  WAY("escape") setjmp(outside) == 0 ? run_job(start_pool_and_escape) : use_pool();
  WAY("below") take_turns(stacks, job_that_yields, yield_thrice, 0);
  WAY("above") take_turns(stacks, yield_thrice, job_that_yields, 0);
  WAY("both") take_turns(local_stacks, job_that_yields, job_that_yields, 0);
  WAY("migrating") take_turns(stacks, job_that_yields, yield_thrice, 1);
  WAY("scheduler") prepare(0, local_stacks, yield_thrice), run_job(resume_and_burn), burn();
  WAY("frames") {
    sigaltstack(&(stack_t){local_stacks, 0, kStack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = jump_back, .sa_flags = SA_ONSTACK}, NULL);
    run_job(odd_frames), burn();
  }
  WAY("moved") burn(), move_text(argv[2]), burn(), run_job(burn);
}
