#include "runtime/loader/own_image.h"

#include <fcntl.h>
#include <link.h>
#include <sys/rseq.h>
#include <unistd.h>

#include <algorithm>

#include "runtime/support/cpu.h"
#include "runtime/support/library_call.h"
#include "runtime/support/system.h"

namespace perfslice::runtime {

void step_aside_for_program() {
  LibraryCall::remember_thread_storage();
  if (__rseq_size != 0) {
    constexpr unsigned kLeastRegistered = 32;
    sys(SYS_rseq, read_fs_base() + __rseq_offset, std::max(__rseq_size, kLeastRegistered),
        RSEQ_FLAG_UNREGISTER, RSEQ_SIG);
  }
  constexpr size_t kRobustListHeadSize = 24;
  sys(SYS_set_robust_list, nullptr, kRobustListHeadSize);
  sys(SYS_set_tid_address, nullptr);
}

bool own_libraries_reachable() {
  for (const link_map* library = _r_debug.r_map; library != nullptr; library = library->l_next) {
    if (library->l_name[0] == '/' && failed(sys(SYS_faccessat, AT_FDCWD, library->l_name, R_OK))) {
      return false;
    }
  }
  return true;
}

}  // namespace perfslice::runtime
