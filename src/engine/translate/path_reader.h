#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "core/job.h"
#include "core/source.h"
#include "engine/translate/mapping_reader.h"
#include "wire/landmarks.h"
#include "wire/path.h"

namespace perfslice {

// Reads the fields of a packet in order. The program could have overwritten the packet, so missing
// data reads as zeros, or as fewer elements.
class PacketFields {
 public:
  explicit PacketFields(std::span<const std::byte> bytes) : rest_(bytes) {}

  bool empty() const { return rest_.empty(); }

  template <typename T>
  T take() {
    T value = {};
    if (rest_.size() >= sizeof value) std::memcpy(&value, rest_.data(), sizeof value);
    rest_ = rest_.subspan(std::min(sizeof value, rest_.size()));
    return value;
  }

  // The rest, as 32-bit words.
  std::span<const uint32_t> words() const {
    return {reinterpret_cast<const uint32_t*>(rest_.data()), rest_.size() / sizeof(uint32_t)};
  }

  // Appends at most `count` elements.
  template <typename Container>
  void take_into(Container& elements, size_t count = ~size_t{0}) {
    constexpr size_t kSize = sizeof(typename Container::value_type);
    count = std::min(count, rest_.size() / kSize);
    if (count == 0) return;
    elements.resize(elements.size() + count);
    std::memcpy(&elements[elements.size() - count], rest_.data(), count * kSize);
    rest_ = rest_.subspan(count * kSize);
  }

 private:
  std::span<const std::byte> rest_;
};

// Turns one thread's packets (wire/path.h) into block vectors, a trace or a profile. This base
// class ignores them, for a job that wants none.
class PathReader {
 public:
  struct Context {
    const Thread& thread;
    MappingReader& mappings;
    Sink& sink;
  };

  virtual ~PathReader() = default;

  virtual void take(wire::Packet /*kind*/, PacketFields /*fields*/, const Context& /*context*/) {}
  // Called before the sink gets these rows.
  virtual void rows_coming(const Batch& /*batch*/, const Context& /*context*/) {}
  // These two are called before the sink gets the thread's end.
  virtual void end_at(const wire::Moment& /*moment*/) {}
  virtual void thread_ending(std::span<const uint64_t> /*counts*/, const Context& /*context*/) {}
};

wire::PathRequest path_request(const Job& job);

// A factory for the PathReaders of one run.
using PathReaders = std::function<std::unique_ptr<PathReader>()>;
// A profile needs the `locator`, which must get the mappings that the sink does.
PathReaders path_readers(const Job& job, Locator* locator);

}  // namespace perfslice
