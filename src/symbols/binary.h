#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/symbol_table.h"

struct Dwfl;
struct Dwfl_Module;

namespace perfslice {

// An ELF file, with its separate debug file if that is installed under /usr/lib/debug. Nothing is
// fetched from the network.
class Binary {
 public:
  // Nothing unless `path` is a regular ELF file that can be read.
  static std::optional<Binary> open(const std::string& path);

  const std::string& identity() const { return identity_; }  // As in CodeMapping.
  // By offset, with one name for each.
  std::vector<Symbol> functions() const;
  // "file.c:12", or empty.
  std::string source_at(uint64_t offset) const;

 private:
  struct Segment {
    uint64_t offset;
    uint64_t size;
    uint64_t address;
  };

  Binary();
  void read_segments();

  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_;
  Dwfl_Module* module_ = nullptr;
  std::vector<Segment> segments_;
  std::string identity_;
};

}  // namespace perfslice
