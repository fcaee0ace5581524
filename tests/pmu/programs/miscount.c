// A planted fault, for LD_PRELOAD: events that should count only user code count the kernel too.
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>

long syscall(long number, ...) {
  va_list list;
  va_start(list, number);
  void* first = va_arg(list, void*);
  long rest[5];
  for (int at = 0; at < 5; ++at) rest[at] = va_arg(list, long);
  va_end(list);
  struct perf_event_attr changed;
  if (number == SYS_perf_event_open && ((struct perf_event_attr*)first)->sample_period == 0) {
    changed = *(struct perf_event_attr*)first;
    changed.exclude_kernel = 0;
    first = &changed;
  }
  long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
  return real(number, first, rest[0], rest[1], rest[2], rest[3], rest[4]);
}
