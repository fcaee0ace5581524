#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "core/job.h"
#include "core/source.h"
#include "engine/translate/mapping_reader.h"
#include "engine/translate/packet_fields.h"
#include "wire/path.h"

namespace perfslice {

// Passes on one thread's packets, as block vectors or as a trace. This one is for a job that has
// neither.
class PathReader {
 public:
  struct Origin {
    const Thread& thread;
    MappingReader& mappings;
    Sink& sink;
  };

  virtual ~PathReader() = default;

  virtual void take(wire::Packet /*kind*/, PacketFields /*fields*/, const Origin& /*origin*/) {}
  // Before the sink gets these rows.
  virtual void rows_coming(const Batch& /*batch*/, const Origin& /*origin*/) {}
  // Before the sink gets the thread's end.
  virtual void thread_ending(std::span<const uint64_t> /*counts*/, const Origin& /*origin*/) {}
};

wire::PathRequest path_request(const Job& job);

// Makes the readers of one run.
using PathReaders = std::function<std::unique_ptr<PathReader>()>;
PathReaders path_readers(const Job& job);

}  // namespace perfslice
