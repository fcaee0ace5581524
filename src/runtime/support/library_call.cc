#include "runtime/support/library_call.h"

#include "runtime/support/cpu.h"

namespace perfslice::runtime {
namespace {

uint64_t runtime_fs_base;
VectorArea<4096> saved_vectors;

}  // namespace

void LibraryCall::remember_thread_storage() { runtime_fs_base = read_fs_base(); }

LibraryCall::LibraryCall() : program_fs_base_(read_fs_base()) {
  save_vectors(&saved_vectors, kOrdinaryVectorState);
  write_fs_base(runtime_fs_base);
}

LibraryCall::~LibraryCall() {
  write_fs_base(program_fs_base_);
  restore_vectors(&saved_vectors, kOrdinaryVectorState);
}

}  // namespace perfslice::runtime
