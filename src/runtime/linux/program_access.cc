#include "runtime/linux/program_access.h"

#include "runtime/support/guest_memory.h"
#include "runtime/threads/registry.h"
#include "runtime/translator/translator.h"

namespace perfslice::runtime {

void prepare_for_write(uint64_t address, uint64_t size, CodeMemory::Writer writer) {
  const Range pages = pages_of(address, size);
  if (size == 0 || !translator.memory().might_be_watchable(pages)) return;
  const RuntimeLock lock(runtime_lock);
  translator.release(pages, writer);
}

bool write_guest(uint64_t address, const void* buffer, size_t size) {
  prepare_for_write(address, size, CodeMemory::Writer::kProgram);
  return perfslice_guarded_copy(pointer_to(address), buffer, size) == 0;
}

}  // namespace perfslice::runtime
