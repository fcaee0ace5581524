/* libperfslice: counts a piece of the calling thread, calls back or raises a signal after N events,
 * names places for perfslice's rows, and reads recordings. See libperfslice(3).
 *
 * It counts with the kernel's counters, or without any under `perfslice run`.
 *
 * A function that can fail returns minus an errno, and perfslice_error() gives cause and remedy. */
#ifndef PERFSLICE_PERFSLICE_H
#define PERFSLICE_PERFSLICE_H

#include <stddef.h>
#include <stdint.h>

#define PERFSLICE_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* Why the calling thread's latest failure happened. Valid until its next failure. */
PERFSLICE_API const char* perfslice_error(void);
PERFSLICE_API const char* perfslice_version(void);

/* Values */

enum perfslice_origin {
  PERFSLICE_MEASURED,  /* By the kernel. */
  PERFSLICE_COUNTED,   /* Exactly, instruction by instruction. */
  PERFSLICE_PERTURBED, /* Really measured, but inflated by the cost of counting. */
  PERFSLICE_MODELLED   /* Simulated. */
};

enum perfslice_note {
  PERFSLICE_PARTIAL = 1,
  PERFSLICE_LATE = 2,
  PERFSLICE_LOST = 4,
  PERFSLICE_THROTTLED = 8,
  PERFSLICE_ESTIMATED = 16,   /* Scaled up, or shared out between rows. */
  PERFSLICE_NOT_COUNTED = 256 /* The count means nothing. */
};

typedef struct perfslice_value {
  uint64_t count;
  const char* name; /* As perfslice prints it: "instructions:u", "tsc/cycles/". */
  uint32_t origin;  /* A perfslice_origin. */
  uint32_t notes;   /* A set of perfslice_note. */
} perfslice_value;

/* "measured", "counted", "perturbed" or "modelled". */
PERFSLICE_API const char* perfslice_origin_name(uint32_t origin);

/* Counting. Counters count the thread that opened them; any number may run at once. */

typedef struct perfslice_counters perfslice_counters;

/* `events` is a list as for -e: "instructions,cycles". Returns 0, -EINVAL for a bad list, or
 * -ENODEV if nothing here can count one of them. After a failure, *counters is NULL. */
PERFSLICE_API int perfslice_open(perfslice_counters** counters, const char* events);

/* perfslice_start counts from 0, and perfslice_resume goes on from the last stop. A misuse of these
 * is reported by the next perfslice_read. */
PERFSLICE_API void perfslice_start(perfslice_counters* counters);
PERFSLICE_API void perfslice_stop(perfslice_counters* counters);
PERFSLICE_API void perfslice_resume(perfslice_counters* counters);

/* Fills at most `capacity` values, in the order of the list, and returns how many events there are.
 * The names last until the counters are closed. Stopped counters may be read and closed by any
 * thread. */
PERFSLICE_API int perfslice_read(perfslice_counters* counters, perfslice_value* values,
                                 size_t capacity);
PERFSLICE_API int perfslice_close(perfslice_counters* counters);

/* Alarms. Each belongs to the thread that set it, which may have four. */

enum perfslice_repetition { PERFSLICE_ONCE, PERFSLICE_REPEAT };

/* Runs in a signal handler, uncounted, and must return. `count` events have happened since the
 * alarm was set, and `address` is that of the thread's next instruction. */
typedef void perfslice_callback(uint64_t count, uintptr_t address, void* data);

/* These fire after `count` more of `event`. Both return the alarm's number, which is positive. */
PERFSLICE_API int perfslice_call_after(uint64_t count, const char* event, int repetition,
                                       perfslice_callback* callback, void* data);
PERFSLICE_API int perfslice_signal_after(uint64_t count, const char* event, int repetition,
                                         int signal_number);
/* Does nothing if the thread has no such alarm any more. */
PERFSLICE_API void perfslice_cancel(int alarm_number);

/* Marks, for the rows of `perfslice stat` and `record`. Names are cut at 255 bytes. Regions nest.
 */

PERFSLICE_API void perfslice_mark(const char* name);
PERFSLICE_API void perfslice_region_begin(const char* name);
PERFSLICE_API void perfslice_region_end(void);

/* Recordings */

enum perfslice_entry_kind {
  PERFSLICE_ROW,    /* The values are this row's counts alone. */
  PERFSLICE_TOTALS, /* The last entry of each run. */
  /* Each of these comes before the row that holds it. The values are the thread's counts so far. */
  PERFSLICE_MARK,
  PERFSLICE_REGION_BEGIN,
  PERFSLICE_REGION_END
};

/* Valid during the visit. Later releases may add kinds, and fields at the end. */
typedef struct perfslice_entry {
  uint32_t kind;     /* A perfslice_entry_kind. */
  uint32_t run;      /* From 0; `record -r` makes several. */
  int32_t pid;       /* -1 where whole CPUs were counted. */
  int32_t tid;       /* 0 for a sum over threads. */
  int32_t cpu;       /* -1 unless whole CPUs were counted. */
  uint32_t notes;    /* A set of perfslice_note. */
  uint64_t interval; /* A row's number in its thread. */
  uint64_t position; /* The clock's count, in events or nanoseconds; for a row, at its end. */
  const char* name;  /* Of the mark or the region that begins; otherwise "". */
  const perfslice_value* values;
  size_t value_count;
} perfslice_entry;

/* Returns 0 to go on, or a positive number to end the replay. */
typedef int perfslice_visitor(const perfslice_entry* entry, void* data);

/* Visits what a recording or a perf.data file holds; "-" is stdin. Returns 0, or the visitor's
 * nonzero result. For a truncated or damaged file, visits the intact part and returns -ENODATA. */
PERFSLICE_API int perfslice_replay(const char* path, perfslice_visitor* visitor, void* data);

/* What follows keeps the library out of the counts. Each call above is a macro that stops counting
 * before its arguments are evaluated, so those must not block, throw or jump away. */

PERFSLICE_API void perfslice_enter(void);
PERFSLICE_API void perfslice_leave(void);

#ifdef __cplusplus
}
#endif

/* An 8-byte no-op, which the translator acts on. */
#ifdef __x86_64__
#define PERFSLICE_MARKER_(number) \
  __asm__ __volatile__(".byte 0x0f, 0x1f, 0x84, 0x00\n\t.long " #number : : : "memory")
#else
#define PERFSLICE_MARKER_(number) __asm__ __volatile__("" : : : "memory")
#endif

#define PERFSLICE_BETWEEN_MARKERS_(...) \
  PERFSLICE_MARKER_(0x70736c00);        \
  perfslice_enter();                    \
  __VA_ARGS__;                          \
  perfslice_leave();                    \
  PERFSLICE_MARKER_(0x70736c01)

/* Runs statements of your own uncounted. They too must not block, throw or jump away. */
#define PERFSLICE_UNCOUNTED(...) __extension__({ PERFSLICE_BETWEEN_MARKERS_(__VA_ARGS__); })

#define PERFSLICE_UNCOUNTED_INT_(call)                      \
  __extension__({                                           \
    int perfslice_result_;                                  \
    PERFSLICE_BETWEEN_MARKERS_(perfslice_result_ = (call)); \
    perfslice_result_;                                      \
  })

#ifndef PERFSLICE_NO_MACROS
#define perfslice_open(...) PERFSLICE_UNCOUNTED_INT_(perfslice_open(__VA_ARGS__))
#define perfslice_start(...) PERFSLICE_UNCOUNTED(perfslice_start(__VA_ARGS__))
#define perfslice_stop(...) PERFSLICE_UNCOUNTED(perfslice_stop(__VA_ARGS__))
#define perfslice_resume(...) PERFSLICE_UNCOUNTED(perfslice_resume(__VA_ARGS__))
#define perfslice_read(...) PERFSLICE_UNCOUNTED_INT_(perfslice_read(__VA_ARGS__))
#define perfslice_close(...) PERFSLICE_UNCOUNTED_INT_(perfslice_close(__VA_ARGS__))
#define perfslice_call_after(...) PERFSLICE_UNCOUNTED_INT_(perfslice_call_after(__VA_ARGS__))
#define perfslice_signal_after(...) PERFSLICE_UNCOUNTED_INT_(perfslice_signal_after(__VA_ARGS__))
#define perfslice_cancel(...) PERFSLICE_UNCOUNTED(perfslice_cancel(__VA_ARGS__))
#define perfslice_mark(...) PERFSLICE_UNCOUNTED(perfslice_mark(__VA_ARGS__))
#define perfslice_region_begin(...) PERFSLICE_UNCOUNTED(perfslice_region_begin(__VA_ARGS__))
#define perfslice_region_end() PERFSLICE_UNCOUNTED(perfslice_region_end())
#endif

#endif
