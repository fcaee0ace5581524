// phases FIRST SECOND [END]: spins so many times in each of two functions. END is `crash`, `wait`,
// `fork`, which runs the second in a child, or `jit`, which runs it as code made at run time.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile long sink;

__attribute__((noinline)) void first_phase(long rounds) {
  for (long round = 0; round < rounds; ++round) sink = round;
}

__attribute__((noinline)) void second_phase(long rounds) {
  for (long round = 0; round < rounds; ++round) sink += round % 3 == 0 ? sink / 7 : 1;
}

#ifdef __x86_64__
static void jitted_phase(long rounds) {
  // 1: dec %rdi; jnz 1b; ret
  static const unsigned char kLoop[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
  void* code =
      mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(code, kLoop, sizeof kLoop);
  char path[64];
  snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  FILE* map = fopen(path, "w");
  fprintf(map, "%lx 6 replaced\nnonsense\n%p 6 =LazyCompile:*\"hot\", <b>\r\n", (long)code, code);
  fclose(map);
  puts(path);
  ((void (*)(long))code)(rounds);
}
#endif

int main(int argc, char** argv) {
  const char* end = argc > 3 ? argv[3] : "";
  first_phase(atol(argv[1]));
  if (strcmp(end, "fork") == 0 && fork() != 0) return wait(NULL) < 0;
#ifdef __x86_64__
  if (strcmp(end, "jit") == 0) jitted_phase(atol(argv[2]));
#endif
  second_phase(atol(argv[2]));
  if (strcmp(end, "crash") == 0) raise(SIGKILL);
  if (strcmp(end, "wait") == 0) {
    puts("waiting");
    fflush(stdout);
    pause();
  }
  return 0;
}
