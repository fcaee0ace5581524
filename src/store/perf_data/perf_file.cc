#include "store/perf_data/perf_file.h"

#include <linux/perf_event.h>

#include <utility>

#include "core/error.h"
#include "store/perf_data/perf_input.h"

namespace perfslice {
namespace {

constexpr size_t kPipeHeaderBytes = 16;
constexpr size_t kFileHeaderBytes = 104;
constexpr size_t kSectionBytes = 16;
constexpr size_t kLargestAttribute = 4096;
constexpr size_t kLargestFeature = size_t{64} << 20;

Error cut_in_header(const std::string& name) {
  return Error(name + " is incomplete: it ends within its header", "copy or record it again");
}

}  // namespace

PerfFile::PerfFile(BufferedSource source, const std::string& name) : source_(std::move(source)) {
  const std::string_view start = source_.peek(kPipeHeaderBytes);
  if (start.size() < kPipeHeaderBytes) throw cut_in_header(name);
  swapped_ = start.starts_with(kSwappedPerfMagic);
  const bool is_pipe =
      ByteReader(start.substr(kPerfMagic.size()), swapped_).u64() == kPipeHeaderBytes;
  if (is_pipe) {
    source_.take(kPipeHeaderBytes);
    read_pipe_preamble();
    if (ended_ && preamble_.events.empty()) throw cut_in_header(name);
  } else if (source_.size()) {
    read_file_header(name);
  } else {
    throw Error(name + " is perf.data in file form, which cannot be read from a pipe",
                "name the file, or pipe from `perf record -o -`");
  }
}

void PerfFile::read_file_header(const std::string& name) {
  ByteReader header(source_.take(kFileHeaderBytes), swapped_);
  if (header.size() < kFileHeaderBytes) throw cut_in_header(name);
  header.bytes(kPipeHeaderBytes);
  const uint64_t entry_size = header.u64();
  const Section attributes = {header.u64(), header.u64()};
  const Section data = {header.u64(), header.u64()};
  header.bytes(kSectionBytes);
  const std::string features(header.rest());

  read_events(attributes, entry_size, name);
  const uint64_t file_size = *source_.size();
  if (data.offset > file_size) throw cut_in_header(name);
  // perf writes the size, and the features after the data, only when it ends.
  incomplete_ = data.size == 0 || data.size > file_size - data.offset;
  if (!incomplete_) {
    data_end_ = data.offset + data.size;
    read_features(features);
  }
  source_.seek(data.offset);
}

std::optional<std::string> PerfFile::read_section(const Section& section, size_t limit,
                                                  const char* what) {
  within(section.size, limit, what);
  if (section.offset > *source_.size()) return std::nullopt;
  source_.seek(section.offset);
  const std::string_view bytes = source_.take(section.size);
  return bytes.size() == section.size ? std::optional(std::string(bytes)) : std::nullopt;
}

void PerfFile::read_events(const Section& attributes, uint64_t entry_size,
                           const std::string& name) {
  within(entry_size, kLargestAttribute, "the size of an event's attributes");
  if (entry_size <= kSectionBytes) throw Malformed("its events have no attributes");
  within(attributes.size / entry_size, kMostPerfEvents, "the number of events");
  const auto table =
      read_section(attributes, kMostPerfEvents * entry_size, "the size of its events");
  if (!table) throw cut_in_header(name);
  for (ByteReader entries(*table, swapped_); !entries.empty();) {
    const ByteReader attribute = entries.part(entry_size - kSectionBytes);
    const auto ids = read_section({entries.u64(), entries.u64()}, kMostPerfIds * sizeof(uint64_t),
                                  "the size of an event's ids");
    if (!ids) throw cut_in_header(name);
    preamble_.add_event(attribute, ByteReader(*ids, swapped_));
  }
}

void PerfFile::read_features(const std::string& bitmap) {
  // The features that we need are all in the first word. Each set bit has a section, in bit order.
  const uint64_t present = ByteReader(bitmap, swapped_).u64();
  Section entry = {*data_end_, kSectionBytes};
  for (uint64_t feature = 0; feature < 64; ++feature) {
    if ((present >> feature & 1) == 0) continue;
    std::optional<std::string> bytes = read_section(entry, kSectionBytes, "");
    entry.offset += kSectionBytes;
    if (bytes) {
      ByteReader fields(*bytes, swapped_);
      const Section section = {fields.u64(), fields.u64()};
      if (!Preamble::wants_feature(feature)) continue;
      bytes = read_section(section, kLargestFeature, "the size of a feature");
    }
    if (!bytes) {
      incomplete_ = true;
      return;
    }
    preamble_.add_feature(feature, ByteReader(*bytes, swapped_));
  }
}

void PerfFile::read_pipe_preamble() {
  while (std::optional<PerfRecord> record = next_stored()) {
    preamble_.from_perf_stat |= record->type == kRecordStatConfig;
    if (record->type < kRecordAttribute || record->type == kRecordStatConfig ||
        record->type == kRecordStat || record->type == kRecordCompressed ||
        record->type == kRecordCompressed2) {
      held_ = record;
      return;
    }
    absorb(*record);
  }
}

void PerfFile::absorb(PerfRecord record) {
  constexpr uint64_t kUpdateName = 2;
  ByteReader& body = record.body;
  if (record.type == kRecordAttribute) {
    ByteReader start = body;
    start.u32();
    const ByteReader attribute = body.part(std::max<uint32_t>(start.u32(), PERF_ATTR_SIZE_VER0));
    preamble_.add_event(attribute, body);
  } else if (record.type == kRecordFeature) {
    const uint64_t feature = body.u64();
    preamble_.add_feature(feature, body);
  } else if (record.type == kRecordEventUpdate && body.u64() == kUpdateName) {
    const uint64_t id = body.u64();
    preamble_.name_event(id, c_string(body.rest()));
  } else if (record.type == kRecordBuildId) {
    preamble_.add_build_id(record.misc, body);
  }
}

std::optional<PerfRecord> PerfFile::next_stored() {
  if (held_) return std::exchange(held_, std::nullopt);
  while (!ended_) {
    record_offset_ = source_.offset();
    const std::string_view header = source_.peek(kRecordHeaderBytes);
    if (header.empty() || record_offset_ == data_end_) break;
    const size_t size = header.size() < kRecordHeaderBytes ? kRecordHeaderBytes
                                                           : PerfRecord::size_in(header, swapped_);
    if (data_end_ && record_offset_ + size > *data_end_) {
      throw Malformed("a record passes the end of the data");
    }
    const std::string_view bytes = source_.take(size);
    if (bytes.size() == size) {
      PerfRecord record = PerfRecord::of(bytes, swapped_);
      if (record.type != kRecordAuxTrace && record.type != kRecordTracingData) return record;
      // These two records are followed by data that their size does not include.
      if (source_.skip(record.type == kRecordAuxTrace ? record.body.u64() : record.body.u32())) {
        continue;
      }
    }
    incomplete_ = true;
    break;
  }
  ended_ = true;
  return std::nullopt;
}

std::optional<PerfRecord> PerfFile::next() {
  for (;;) {
    if (std::optional<PerfRecord> record = unpacker_.next(swapped_)) return record;
    std::optional<PerfRecord> record = next_stored();
    if (!record) {
      incomplete_ |= unpacker_.is_within_record();
      return record;
    }
    ByteReader& body = record->body;
    if (record->type == kRecordBuildId) absorb(*record);
    if (record->type != kRecordCompressed && record->type != kRecordCompressed2) return record;
    // COMPRESSED2 is padded, so it starts with the length of its data.
    unpacker_.feed(record->type == kRecordCompressed2 ? body.bytes(body.u64()) : body.rest());
  }
}

}  // namespace perfslice
