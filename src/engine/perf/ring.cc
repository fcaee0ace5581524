#include "engine/perf/ring.h"

#include <linux/perf_event.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>

namespace perfslice {

size_t drain_ring(std::span<std::byte> mapping, std::vector<uint64_t>& words) {
  auto& control = *reinterpret_cast<perf_event_mmap_page*>(mapping.data());
  const std::span<std::byte> data = mapping.subspan(control.data_offset, control.data_size);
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

Ring::Ring(const Descriptor& event, size_t pages) {
  const auto page_size = static_cast<size_t>(getpagesize());
  for (; pages != 0 && !mapping_; pages /= 2) mapping_ = {event.get(), (1 + pages) * page_size};
  may_have_dropped_ = !mapping_;
}

bool Ring::collect() {
  // A sample of the most events that a run may have.
  constexpr size_t kLargestSampleBytes = 320;
  if (!mapping_) return false;
  const size_t before = backlog_.size();
  const size_t free_bytes = drain_ring(mapping_.bytes(), backlog_);
  if (backlog_.size() == before) return false;
  may_have_dropped_ = free_bytes <= kLargestSampleBytes;
  return true;
}

std::span<const uint64_t> Ring::take() {
  taken_.clear();
  taken_.swap(backlog_);
  return taken_;
}

}  // namespace perfslice
