#pragma once

#include <sys/types.h>

// The kernel withholds the privileges of a setuid program from a traced process, unless the tracer
// is root. Call the functions below while the thread is in its exec stop.
namespace perfslice {

bool was_denied_privileges(pid_t tid);

// Makes the thread repeat its execve as soon as it resumes; the caller should then detach from it.
// Returns whether that succeeded. x86-64 only.
bool repeat_exec(pid_t tid);

// Whether the thread's executable is unreadable, so that we can neither count it nor tell whether
// it is setuid.
bool runs_unreadable_program(pid_t tid);

}  // namespace perfslice
