#pragma once

#include <sys/types.h>

// The kernel withholds the privileges of a setuid program from a process that is traced, unless by
// root. All of these are for a thread at its stop after exec.
namespace perfslice {

bool was_denied_privileges(pid_t tid);

// Has the thread make the same exec again as soon as it goes on, which it should do untraced.
// Returns whether that could be arranged. x86-64 only.
bool repeat_exec(pid_t tid);

// Whether we may not read its program, and so can neither count it nor tell if it is setuid.
bool runs_unreadable_program(pid_t tid);

}  // namespace perfslice
