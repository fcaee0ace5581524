#include "core/snapshot.h"

namespace perfslice {

Batch::Batch(size_t columns)
    : counts_(columns * kCapacity), notes_(kCapacity), times_(kCapacity), addresses_(kCapacity) {}

void Batch::resize(size_t size) {
  for (size_t index = size_; index < size; ++index) {
    notes_[index] = 0;
    times_[index] = {};
    addresses_[index] = 0;
  }
  size_ = size;
}

}  // namespace perfslice
