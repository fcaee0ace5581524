perfslice(1)

# NAME

perfslice - perf stat -I, with the interval in any event

# SYNOPSIS

*perfslice* _SUBCOMMAND_ [_OPTIONS_] ...

*perfslice* *help* [_SUBCOMMAND_] | *--help* | *--version*

# DESCRIPTION

perfslice runs a command and prints a _row_ of counts for each interval: every 10,000 cycles, every
million instructions, or every page fault. The event that sets the interval is the _clock_.

perfslice uses hardware counters where they exist. Where they do not, as on most virtual machines,
it runs the program under its own binary translator.

# SUBCOMMANDS

@SUBCOMMANDS@

# ENGINES

An engine is a way of counting. *--engine* chooses one.

*perf*
	The kernel's counters, through *perf_event_open*(2).

*translate*
	The binary translator, for x86-64. It gives exact counts of user code, cycles from the
	time-stamp counter, and the events of a simulated CPU.

*step*
	Single-stepping with *ptrace*(2). It is very slow, and is the reference for testing the
	translator.

The default is *perf* if the kernel can count every event that you name, and otherwise *translate*.

# WHAT A NUMBER MEANS

An event's printed name says how it was counted.

*cycles*, *instructions:u*
	Measured by the kernel, or counted exactly. *:u* is user code only.

*tsc/cycles/*, *tsc/ref-cycles/*
	The core's cycles, and ticks of the time-stamp counter, timed under the translator. The cost of
	counting inflates them.

*translated/task-clock/*, *translated/page-faults/*
	The kernel's counts, including the translator's own time and faults.

*model/cycles/*, *model/branch-misses/*
	Simulated.

Rows sum to the totals. An irregular row carries a one-word _note_: *partial*, *late*, *lost*,
*throttled* or *estimated*.

# FILES

_$XDG_CACHE_HOME/perfslice_, or else _~/.cache/perfslice_
	Translated code, for faster starts. It is safe to delete, and *--no-cache* does without it.

# EXAMPLES

```
perfslice stat -I 10k:cycles -e instructions,branches -- bzip2 -9 -k corpus.txt
perfslice record -I 1M:instructions -e cycles -- python3 job.py
perfslice report --by-function
```

# SEE ALSO

*libperfslice*(3), *perf-stat*(1)

The full manual is in _share/doc/perfslice_, under the prefix that perfslice is installed in.
