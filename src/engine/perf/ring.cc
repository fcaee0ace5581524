#include "engine/perf/ring.h"

#include <linux/perf_event.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>

namespace perfslice {

size_t Ring::drain(std::vector<uint64_t>& words) {
  auto& control = *reinterpret_cast<perf_event_mmap_page*>(mapping_.data());
  const std::span<std::byte> data = mapping_.subspan(control.data_offset, control.data_size);
  // Acquire, so that the records up to the head are seen whole.
  const uint64_t head = std::atomic_ref(control.data_head).load(std::memory_order_acquire);
  const size_t size = head - control.data_tail;
  if (size == 0) return data.size();

  const size_t start = control.data_tail % data.size();
  const size_t before_wrap = std::min(size, data.size() - start);
  const size_t old_words = words.size();
  words.resize(old_words + size / sizeof(uint64_t));
  auto* out = reinterpret_cast<std::byte*>(&words[old_words]);
  std::memcpy(out, &data[start], before_wrap);
  std::memcpy(out + before_wrap, data.data(), size - before_wrap);
  // Release, so that the kernel overwrites nothing before it is copied.
  std::atomic_ref(control.data_tail).store(head, std::memory_order_release);
  return data.size() - size;
}

std::optional<Record> take_record(std::span<const uint64_t>& words) {
  if (words.empty()) return std::nullopt;
  const auto header = std::bit_cast<perf_event_header>(words.front());
  const size_t size = header.size / sizeof(uint64_t);
  if (size == 0 || size > words.size()) return std::nullopt;
  const Record record{header.type, words.subspan(1, size - 1)};
  words = words.subspan(size);
  return record;
}

}  // namespace perfslice
