#pragma once

#include <cstdint>

namespace perfslice::runtime {

// While it lives, ordinary library code may run: it has the runtime's thread-local storage, and
// the program's vector registers are put aside. There is one such storage, so hold the runtime
// lock.
class LibraryCall {
 public:
  // Call once, before the program starts.
  static void remember_thread_storage();

  LibraryCall();
  LibraryCall(const LibraryCall&) = delete;
  LibraryCall& operator=(const LibraryCall&) = delete;
  ~LibraryCall();

 private:
  uint64_t program_fs_base_;
};

}  // namespace perfslice::runtime
