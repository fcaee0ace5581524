#include "os/mapping.h"

#include <sys/mman.h>

namespace perfslice {

Mapping::Mapping(int fd, size_t size, size_t offset) {
  void* start =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, static_cast<off_t>(offset));
  if (start != MAP_FAILED) bytes_ = {static_cast<std::byte*>(start), size};
}

Mapping::~Mapping() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

}  // namespace perfslice
