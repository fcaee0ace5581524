perfslice(1)

# NAME

perfslice - perf stat -I, with the interval in any event

# SYNOPSIS

*perfslice* _SUBCOMMAND_ [_OPTIONS_] ...

*perfslice* *help* [_SUBCOMMAND_] | *--help* | *--version*

# DESCRIPTION

perfslice cuts a run into rows of counts: one every 10,000 cycles, every million instructions, or
every page fault. It uses hardware counters where they exist. Where they do not, as on most virtual
machines, it runs the program under its own binary translator.

# SUBCOMMANDS

@SUBCOMMANDS@

# ENGINES

*perf*
	The kernel's counters, through *perf_event_open*(2).

*translate*
	Exact counts of user code on x86-64, time-stamp-counter ticks, and simulated CPUs.

*step*
	Single steps with *ptrace*(2). It is very slow, and the reference for the translator.

The default takes *perf* if the kernel can count all that is asked for, and otherwise *translate*.

# WHAT A NUMBER MEANS

A number's name says where it came from.

*cycles*, *instructions:u*
	Measured by the kernel, or counted exactly. *:u* is user code only.

*tsc/cycles/*
	Real time under the translator, inflated by the cost of counting.

*translated/task-clock/*, *translated/page-faults/*
	The kernel's counts under the translator, whose own time and faults are in them.

*model/cycles/*, *model/branch-misses/*
	Simulated.

Rows sum to the totals. One that is *partial*, *late*, *lost*, *throttled* or *estimated* says so.

# EXAMPLES

```
perfslice stat -I 10k:cycles -e instructions,branches -- bzip2 -9 -k corpus.txt
perfslice record -I 1M:instructions -e cycles -- python3 job.py
perfslice report --by-function
```

# SEE ALSO

*libperfslice*(3), *perf-stat*(1)

The full manual is in _share/doc/perfslice_, under the prefix that perfslice is installed in.
