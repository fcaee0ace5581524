libperfslice(3)

# NAME

libperfslice - count a piece of a program, act after N events, and read recordings

# SYNOPSIS

```
#include <perfslice/perfslice.h>

int  perfslice_open(perfslice_counters** counters, const char* events);
void perfslice_start(perfslice_counters* counters);
void perfslice_stop(perfslice_counters* counters);
void perfslice_resume(perfslice_counters* counters);
int  perfslice_read(perfslice_counters* counters,
                    perfslice_value* values, size_t capacity);
int  perfslice_close(perfslice_counters* counters);

int  perfslice_call_after(uint64_t count, const char* event, int repetition,
                          perfslice_callback* callback, void* data);
int  perfslice_signal_after(uint64_t count, const char* event,
                            int repetition, int signal_number);
void perfslice_cancel(int alarm_number);

void perfslice_mark(const char* name);
void perfslice_region_begin(const char* name);
void perfslice_region_end(void);

int  perfslice_replay(const char* path, perfslice_visitor* visitor,
                      void* data);

const char* perfslice_error(void);
const char* perfslice_origin_name(uint32_t origin);
const char* perfslice_version(void);
```

Compile with *pkg-config --cflags --libs perfslice*, or link with the CMake target
*perfslice::perfslice*. _perfslice/perfslice.hpp_ has RAII wrappers for C++.

# DESCRIPTION

The library uses the kernel's counters where they exist. Where they do not, run the same program
under *perfslice-run*(1). The library's own instructions are not counted.

*perfslice_open* takes a list of events, as *perfslice-stat*(1) does. The counters count the thread
that opened them. *perfslice_start* counts from 0, and *perfslice_resume* from the last
*perfslice_stop*. *perfslice_read* gives each event's count, name, origin (how it was counted) and
notes (flags such as *PERFSLICE_ESTIMATED*), and returns the number of events.

*perfslice_call_after* and *perfslice_signal_after* set an alarm, which calls _callback_ or raises a
signal when the calling thread has counted _count_ more of _event_. _repetition_ is *PERFSLICE_ONCE*
or *PERFSLICE_REPEAT*. Both functions return a number for *perfslice_cancel*. A thread may have four
alarms. A callback runs in the handler of *SIGSTKFLT*, uncounted, and must return.

*perfslice_mark* names a point in the run, and *perfslice_region_begin* and *perfslice_region_end*
name a stretch. The names appear in the rows (the counts of each interval) of *perfslice-stat*(1)
and *perfslice-record*(1). Without perfslice, these calls do nothing.

*perfslice_replay* calls _visitor_ for each row, mark and total of a recording or a perf.data file,
until _visitor_ returns a value other than 0.

The functions from *perfslice_open* to *perfslice_region_end* in the synopsis are also macros, which
pause counting before their arguments are evaluated. Arguments must not block, throw or jump away.

# ERRORS

A function that fails returns a negated error number. *perfslice_error* gives the cause and remedy.

*EINVAL*
	An unknown event, a bad argument, or a file that is not a recording.

*ENODEV*
	Neither the kernel nor a perfslice that runs the program can count the event.

*EPERM*
	The counters belong to another thread, or to the parent process.

*ENOSPC*
	The thread already has four alarms, or 32 sets of kernel counters running.

*ENODATA*
	The recording is truncated or damaged. Its intact part has been visited.

# SEE ALSO

*perfslice*(1), and _library.md_ and _examples_ in _share/doc/perfslice_.
