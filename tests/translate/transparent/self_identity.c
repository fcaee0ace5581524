// build: -O2 -D_GNU_SOURCE
// Checks what a program learns about itself from /proc/self, argv, environ and auxv, after
// executing /proc/self/exe with known arguments and environment.
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "check.h"

extern const Elf64_Ehdr __ehdr_start;
extern const char _start[];

static size_t slurp(const char* path, void* buffer, size_t capacity) {
  FILE* file = fopen(path, "r");
  CHECK(file != NULL);
  const size_t size = fread(buffer, 1, capacity, file);
  fclose(file);
  return size;
}

static void print_strings(const char* path) {
  char text[512];
  const size_t size = slurp(path, text, sizeof text);
  printf("%s: ", path);
  for (size_t i = 0; i < size; i++) putchar(text[i] == '\0' || text[i] == '\n' ? '|' : text[i]);
  putchar('\n');
}

static void print_executable(const char* invoked_as) {
  char link[4096] = "", *real = realpath(invoked_as, NULL);
  CHECK(real != NULL && readlink("/proc/self/exe", link, sizeof link - 1) > 0);
  printf("exe links to the program: %d\n", strcmp(link, real) == 0);
  Elf64_Ehdr header;
  CHECK(slurp("/proc/self/exe", &header, sizeof header) == sizeof header);
  printf("exe opens the program: %d\n", memcmp(&header, &__ehdr_start, sizeof header) == 0);
  free(real);
}

static void print_auxv(void) {
  const uintptr_t base = (uintptr_t)&__ehdr_start;
  printf("AT_PHDR: %d\n", getauxval(AT_PHDR) == base + __ehdr_start.e_phoff);
  printf("AT_PHNUM: %d\n", getauxval(AT_PHNUM) == __ehdr_start.e_phnum);
  printf("AT_ENTRY: %d\n", getauxval(AT_ENTRY) == (uintptr_t)_start);
  printf("AT_BASE: %d\n", getauxval(AT_BASE) == _r_debug.r_ldbase);
  printf("AT_RANDOM: %d\n", getauxval(AT_RANDOM) != 0);
  printf("AT_PAGESZ: %lu\n", getauxval(AT_PAGESZ));
  printf("AT_EXECFN: %s\n", (const char*)getauxval(AT_EXECFN));

  Elf64_auxv_t entries[64];
  const size_t count = slurp("/proc/self/auxv", entries, sizeof entries) / sizeof *entries;
  int agrees = 0;
  for (size_t i = 0; i < count; i++) {
    agrees |= entries[i].a_type == AT_ENTRY && entries[i].a_un.a_val == (uintptr_t)_start;
  }
  printf("/proc/self/auxv agrees: %d\n", agrees);
}

int main(int argc, char** argv) {
  if (argc == 1) {
    print_executable(argv[0]);
    print_strings("/proc/self/comm");
    execve("/proc/self/exe", (char*[]){"another name", "", "two words", NULL},
           (char*[]){"FIRST=1", "EMPTY=", NULL});
    return 127;
  }
  for (int i = 0; i < argc; i++) printf("argv[%d]: %s\n", i, argv[i]);
  for (char** entry = environ; *entry; entry++) printf("environ: %s\n", *entry);
  print_strings("/proc/self/cmdline");
  print_strings("/proc/self/environ");
  print_auxv();
}
