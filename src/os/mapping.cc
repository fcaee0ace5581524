#include "os/mapping.h"

#include <sys/mman.h>
#include <sys/shm.h>

namespace perfslice {

Mapping::Mapping(int fd, size_t size, size_t offset) {
  void* start =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, static_cast<off_t>(offset));
  if (start != MAP_FAILED) bytes_ = {static_cast<std::byte*>(start), size};
}

Mapping Mapping::of_new_segment(size_t size, int& id) {
  Mapping mapping;
  id = shmget(IPC_PRIVATE, size, IPC_CREAT | SHM_NORESERVE | 0600);
  if (id < 0) return mapping;
  void* start = shmat(id, nullptr, 0);
  shmctl(id, IPC_RMID, nullptr);
  if (start != MAP_FAILED) mapping.bytes_ = {static_cast<std::byte*>(start), size};
  return mapping;
}

Mapping::~Mapping() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

}  // namespace perfslice
