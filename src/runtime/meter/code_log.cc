#include "runtime/meter/code_log.h"

#include <sys/mman.h>

#include <algorithm>

#include "runtime/meter/tool_link.h"
#include "runtime/support/system.h"
#include "runtime/support/text.h"

namespace perfslice::runtime {

constinit CodeLog code_log;

bool CodeLog::start(uint64_t memory_limit) {
  // It is reserved even if unused, so that the program's mappings are the same in `stat` and
  // `record`.
  const uint64_t bytes = page_end(std::clamp<uint64_t>(memory_limit / 128, 256 << 10, 16 << 20));
  const uint64_t begin = reserve_memory(bytes, PROT_READ | PROT_WRITE);
  if (begin == 0) return false;
  sys(SYS_madvise, begin, bytes, MADV_DONTDUMP);
  own_memory.add(memory_, {begin, begin + bytes});
  arena_ = Arena(memory_.range);
  words_ = arena_.take<uint64_t>(bytes * 3 / 4 / sizeof(uint64_t));
  if (session->config.addresses) append({0, wire::MappingHeader::kEverything}, {}, 0);
  return true;
}

void CodeLog::add_file(Range memory, int fd, uint64_t offset) {
  if (!session->config.addresses) return;
  std::array<char, wire::MappingHeader::kLongestPath> path;
  const int64_t size =
      sys(SYS_readlink, Message("/proc/thread-self/fd/", fd).c_str(), path.data(), path.size());
  add(memory, {path.data(), failed(size) ? 0 : static_cast<size_t>(size)}, offset);
}

void CodeLog::add(Range memory, std::string_view path, uint64_t offset) {
  if (!session->config.addresses || overflowed_) return;
  if (!pool_.has(2, arena_)) return overflow();
  const auto note_file = [&](Range range) {
    if (range.size() != 0) files_.insert(pool_.take(arena_) = {range});
  };
  files_.for_each_in(memory, [&](MappedFile& file, Range replaced) {
    const Range old = file.range;
    files_.erase(file);
    pool_.give_back(file);
    note_file({old.begin, replaced.begin});
    note_file({replaced.end, old.end});
  });
  if (!path.empty()) note_file(memory);
  append(memory, path, offset);
}

void CodeLog::remove(Range memory) {
  if (files_.first_in(memory) != nullptr) add(memory, {});
}

void CodeLog::append(Range memory, std::string_view path, uint64_t offset) {
  const wire::MappingHeader header = {memory.begin, memory.end, offset, path.size()};
  if (size_ + header.words() > words_.size()) return overflow();
  auto* bytes = reinterpret_cast<char*>(&words_[size_]);
  __builtin_memcpy(bytes, &header, sizeof header);
  std::ranges::copy(path, bytes + sizeof header);
  size_ += header.words();
}

void CodeLog::overflow() {
  overflowed_ = true;
  notify("a process mapped code too often, so its later rows have no addresses");
}

}  // namespace perfslice::runtime
