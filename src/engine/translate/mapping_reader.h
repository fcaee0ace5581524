// Each thread sends all the mappings of its process, so that they come before its addresses. Only
// the first to send one is passed on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "core/source.h"

namespace perfslice {

class MappingReader {
 public:
  // The words of each mapping that a process has sent, in order.
  using Log = std::vector<std::vector<uint64_t>>;

  MappingReader(int32_t pid, std::shared_ptr<Log> log) : pid_(pid), log_(std::move(log)) {}

  void take(uint64_t word, Sink& sink);

 private:
  int32_t pid_;
  std::shared_ptr<Log> log_;
  size_t next_ = 0;
  std::vector<uint64_t> words_;
};

class KnownMappings {
 public:
  MappingReader reader_for(int32_t pid);

 private:
  std::map<int32_t, std::weak_ptr<MappingReader::Log>> logs_;
};

}  // namespace perfslice
