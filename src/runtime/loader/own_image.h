// The runtime is an ordinary dynamic executable, because Debian has Zydis only as a shared library.
#pragma once

namespace perfslice::runtime {

// Undoes what our libc has registered for the thread, so that the program's can. Call it first.
void unregister_own_libc();

// Adds the runtime and its libraries to `own_memory`.
void claim_own_image();
// For a process that detaches.
void unmap_own_libraries();
// Replaces the mappings of the runtime's file with anonymous copies. No other thread may be busy.
bool detach_from_own_file();

// Whether a fresh runtime would find its libraries. After a chroot it might not, and execve would
// have passed the point of no return.
bool own_libraries_reachable();

}  // namespace perfslice::runtime
