#include "runtime/meter/code_log.h"

#include <algorithm>

#include "runtime/meter/tool_link.h"
#include "runtime/support/system.h"
#include "runtime/support/text.h"

namespace perfslice::runtime {

constinit CodeLog code_log;

void CodeLog::add_file(Range memory, int fd, uint64_t offset) {
  if (!session->config.addresses) return;
  std::array<char, wire::MappingHeader::kLongestPath> path;
  const int64_t size =
      sys(SYS_readlink, Message("/proc/thread-self/fd/", fd).c_str(), path.data(), path.size());
  add(memory, {path.data(), failed(size) ? 0 : static_cast<size_t>(size)}, offset);
}

void CodeLog::add(Range memory, std::string_view path, uint64_t offset) {
  if (!session->config.addresses || overflowed_) return;
  constexpr uint64_t kEverything = wire::MappingHeader::kEverything;
  if (size_ == 0 && memory.end != kEverything) add({0, kEverything}, {});
  const wire::MappingHeader header = {memory.begin, memory.end, offset, path.size()};
  if (size_ + header.words() > words_.size()) {
    overflowed_ = true;
    return notify("a process mapped code too often, so its later rows have no addresses");
  }
  auto* bytes = reinterpret_cast<char*>(&words_[size_]);
  __builtin_memcpy(bytes, &header, sizeof header);
  std::ranges::copy(path, bytes + sizeof header);
  size_ += header.words();
}

void CodeLog::remove(Range memory) {
  bool file_there = false;
  for (size_t at = 0; at < size_;) {
    const wire::MappingHeader header = wire::MappingHeader::at(&words_[at]);
    if (memory.overlaps({header.start, header.end})) {
      const bool covers = header.start <= memory.begin && header.end >= memory.end;
      file_there = header.path_bytes != 0 || (file_there && !covers);
    }
    at += header.words();
  }
  if (file_there) add(memory, {});
}

}  // namespace perfslice::runtime
