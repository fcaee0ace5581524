#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace perfslice {

// Where a function's code lies.
struct FunctionSite {
  std::string path;
  uint64_t offset = 0;  // In that file.
  uint64_t size = 0;
  bool resolver = false;  // It only returns the address of the real one: an IFUNC.

  bool operator==(const FunctionSite&) const = default;
};

// A function whose calls are watched.
struct Callee {
  std::string name;  // As the user gave it.
  std::vector<FunctionSite> sites;

  bool operator==(const Callee&) const = default;
};

}  // namespace perfslice
