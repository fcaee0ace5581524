#pragma once

#include <array>
#include <cstdint>

#include "runtime/support/address.h"
#include "runtime/support/cpu.h"

namespace perfslice::runtime {

// While it lives, ordinary library code may run: FS points to storage of the runtime's,
// and the program's vector registers are saved. All threads share both, so hold the runtime lock.
class LibraryCall {
 public:
  LibraryCall() : program_fs_base_(read_fs_base()) {
    save_vectors(&saved_vectors_, kOrdinaryVectorState);
    write_fs_base(address_of(&thread_storage_));
  }
  LibraryCall(const LibraryCall&) = delete;
  LibraryCall& operator=(const LibraryCall&) = delete;
  ~LibraryCall() {
    write_fs_base(program_fs_base_);
    restore_vectors(&saved_vectors_, kOrdinaryVectorState);
  }

 private:
  static inline std::array<uint64_t, 8>
      thread_storage_;  // The stack protector reads its canary here.
  static inline VectorArea<4096> saved_vectors_;

  uint64_t program_fs_base_;
};

}  // namespace perfslice::runtime
