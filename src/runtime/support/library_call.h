#pragma once

#include <cstdint>

#include "runtime/support/cpu.h"

namespace perfslice::runtime {

// While it lives, ordinary library code may run: FS points to the runtime's thread-local storage,
// and the program's vector registers are saved. All threads share both, so hold the runtime lock.
class LibraryCall {
 public:
  // Call once, before the program starts.
  static void remember_thread_storage() { runtime_fs_base_ = read_fs_base(); }

  LibraryCall() : program_fs_base_(read_fs_base()) {
    save_vectors(&saved_vectors_, kOrdinaryVectorState);
    write_fs_base(runtime_fs_base_);
  }
  LibraryCall(const LibraryCall&) = delete;
  LibraryCall& operator=(const LibraryCall&) = delete;
  ~LibraryCall() {
    write_fs_base(program_fs_base_);
    restore_vectors(&saved_vectors_, kOrdinaryVectorState);
  }

 private:
  static inline uint64_t runtime_fs_base_;
  static inline VectorArea<4096> saved_vectors_;

  uint64_t program_fs_base_;
};

}  // namespace perfslice::runtime
