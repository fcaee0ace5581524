#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>

#include "core/code.h"
#include "core/range_map.h"

namespace perfslice {

struct SourcePlace {
  std::string_view file;  // Empty if it is not known.
  uint32_t line = 0;
  const Inlining* inlining = nullptr;
};

// Finds the source line and the inlined functions of an address. It reads each compilation unit
// when it is first needed.
class SourceIndex {
 public:
  // `dwarf` may be null. Its addresses are those of at() plus `shift`.
  SourceIndex(Dwarf* dwarf, uint64_t shift);

  // The result lives as long as this object.
  SourcePlace at(uint64_t address);

 private:
  struct Unit {
    Dwarf_Die die;
    Dwarf_Die contents;  // With split DWARF, in the .dwo file.
    bool read = false;
    RangeMap<const Inlining*> inlinings;
    std::unordered_map<const char*, std::string> paths;
  };

  void read_inlinings(Dwarf_Die& parent, const Inlining* outer, int depth, Unit& unit);

  uint64_t shift_;
  std::deque<Unit> units_;
  RangeMap<Unit*> by_address_;
  std::deque<Inlining> inlinings_;
};

}  // namespace perfslice
