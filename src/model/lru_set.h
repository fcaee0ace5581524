// A set of a cache, as its tags in order of last use.
#pragma once

#include <cstddef>
#include <cstdint>

namespace perfslice::model {

// `set` is aligned to 16 bytes if `ways` is a multiple of four. Puts `tag` first. Returns its
// former rank, or `ways` if it has pushed out the last.
size_t move_to_front(uint32_t tag, uint32_t* set, size_t ways);

}  // namespace perfslice::model
