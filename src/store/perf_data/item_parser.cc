#include "store/perf_data/item_parser.h"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <bit>

namespace perfslice {
namespace {

constexpr size_t kWord = sizeof(uint64_t);

// Each of these fields is one word.
size_t bytes_of(uint64_t present, uint64_t fields) {
  return kWord * static_cast<size_t>(std::popcount(present & fields));
}

std::optional<size_t> id_offset(uint64_t sample_type) {
  if ((sample_type & PERF_SAMPLE_IDENTIFIER) != 0) return 0;
  if ((sample_type & PERF_SAMPLE_ID) == 0) return std::nullopt;
  return bytes_of(sample_type,
                  PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR);
}

uint64_t word_at(ByteReader bytes, size_t offset) {
  bytes.bytes(offset);
  return bytes.u64();
}

}  // namespace

ItemParser::ItemParser(const Preamble& preamble) : preamble_(preamble) {
  const std::vector<Attribute>& events = preamble.events;
  if (events.size() > 1) id_offset_ = id_offset(events[0].sample_type);
  for (uint32_t event = 0; event < events.size(); ++event) {
    for (const uint64_t id : events[event].ids) events_by_id_[id] = event;
    if (events.size() > 1 && (!id_offset_ || id_offset(events[event].sample_type) != id_offset_)) {
      throw Malformed("its samples do not say which event they are of");
    }
  }
}

std::optional<uint32_t> ItemParser::event_of(uint64_t id) const {
  // The records that perf synthesizes have the id 0.
  if (id == 0 || preamble_.events.size() == 1) return 0;
  const auto found = events_by_id_.find(id);
  return found == events_by_id_.end() ? std::nullopt : std::optional(found->second);
}

void ItemParser::parse_sample(ByteReader body, std::vector<Item>& items) {
  const std::optional<uint32_t> event = id_offset_ ? event_of(word_at(body, *id_offset_)) : 0;
  if (!event) {
    ++strays_;
    return;
  }
  const Attribute& attribute = preamble_.events[*event];
  const uint64_t type = attribute.sample_type;
  Item item{.event = *event, .value = attribute.period};
  body.bytes(bytes_of(type, PERF_SAMPLE_IDENTIFIER));
  if ((type & PERF_SAMPLE_IP) != 0) item.address = body.u64();
  if ((type & PERF_SAMPLE_TID) != 0) {
    item.pid = body.i32();
    item.tid = body.i32();
  }
  if ((type & PERF_SAMPLE_TIME) != 0) item.time = body.u64();
  body.bytes(bytes_of(type, PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
  const int32_t ring = (type & PERF_SAMPLE_CPU) != 0 ? body.part(kWord).i32() : item.tid;
  if ((type & PERF_SAMPLE_PERIOD) != 0) item.value = body.u64();
  if ((type & PERF_SAMPLE_READ) != 0) {
    item.detail = std::make_unique<Item::Detail>(parse_readings(body, *event));
  }
  if ((type & PERF_SAMPLE_CALLCHAIN) != 0) {
    item.chain = std::make_unique<std::vector<uint64_t>>();
    for (size_t left = within(body.u64(), UINT16_MAX / kWord, "a call chain's length"); left != 0;
         --left) {
      // The highest values only tell where the kernel's part ends.
      if (const uint64_t address = body.u64(); address < PERF_CONTEXT_MAX)
        item.chain->push_back(address);
    }
  }
  latest_time_ = std::max(latest_time_, item.time);
  last_sample_times_[ring] = item.time;
  items.push_back(std::move(item));
}

std::vector<CounterReading> ItemParser::parse_readings(ByteReader& body, uint32_t event) const {
  constexpr uint64_t kFormatLost = 1 << 4;  // Since Linux 6.0.
  const uint64_t format = preamble_.events[event].read_format;
  const size_t times =
      bytes_of(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
  const bool is_group = (format & PERF_FORMAT_GROUP) != 0;
  const size_t count = is_group ? within(body.u64(), kMostPerfEvents, "the size of a group") : 1;
  const auto read_times = [&] {
    ByteReader words = body.part(times);
    return times == 2 * kWord ? CounterTime{words.u64(), words.u64()} : CounterTime();
  };
  const CounterTime of_group = is_group ? read_times() : CounterTime();

  std::vector<CounterReading> readings;
  readings.reserve(count);
  for (uint32_t member = 0; member < count; ++member) {
    // Without ids, the members follow their leader.
    CounterReading reading = {event + member, event + member, body.u64()};
    reading.time = is_group ? of_group : read_times();
    if ((format & PERF_FORMAT_ID) != 0) {
      reading.id = body.u64();
      reading.event = event_of(reading.id).value_or(UINT32_MAX);
    }
    body.bytes(bytes_of(format, kFormatLost));
    if (reading.event < preamble_.events.size()) readings.push_back(reading);
  }
  return readings;
}

// Parses the sample_id at the end of the record, and removes it from `body`.
ItemParser::Stamp ItemParser::take_stamp(ByteReader& body) const {
  const Attribute* event = preamble_.events.data();
  if (!event->has_sample_id()) return {.time = latest_time_};
  if ((event->sample_type & PERF_SAMPLE_IDENTIFIER) != 0) {
    event += event_of(word_at(body, body.size() - kWord)).value_or(0);
  }
  const uint64_t type = event->sample_type;
  constexpr uint64_t kIds = PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID;
  const size_t size = bytes_of(
      type, PERF_SAMPLE_TID | PERF_SAMPLE_TIME | kIds | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER);
  ByteReader fields = body;
  body = fields.part(fields.size() - size);

  Stamp stamp;
  if ((type & PERF_SAMPLE_TID) != 0) {
    stamp.pid = fields.i32();
    stamp.tid = fields.i32();
  }
  if ((type & PERF_SAMPLE_TIME) != 0) stamp.time = fields.u64();
  fields.bytes(bytes_of(type, kIds));
  stamp.ring = (type & PERF_SAMPLE_CPU) != 0 ? fields.i32() : stamp.tid;
  return stamp;
}

std::optional<CodeMapping> ItemParser::parse_mapping(PerfRecord record) const {
  ByteReader& body = record.body;
  CodeMapping mapping;
  mapping.pid = body.i32();
  body.i32();
  mapping.start = body.u64();
  mapping.end = mapping.start + body.u64();
  mapping.offset = body.u64();
  if ((record.misc & PERF_RECORD_MISC_MMAP_DATA) != 0) return std::nullopt;
  if (record.type == PERF_RECORD_MMAP2) {
    ByteReader file = body.part(3 * kWord);
    if ((record.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) != 0) {
      const uint8_t size = file.part(4).u8();
      mapping.identity = hex_digits(file.bytes(size));
    }
    body.bytes(kWord);  // The protection and the flags.
  }
  mapping.path = c_string(body.rest());
  if (mapping.pid == -1) mapping.path = "[kernel]";
  if (mapping.path == "//anon") mapping.path.clear();
  const auto known = preamble_.build_ids.find(mapping.path);
  if (mapping.identity.empty() && known != preamble_.build_ids.end()) {
    mapping.identity = known->second;
  }
  return mapping;
}

void ItemParser::parse_gap(PerfRecord record, const Stamp& stamp, std::vector<Item>& items) {
  // perf adds its counts of lost samples at the end, without a time.
  const uint64_t now = stamp.time != 0 ? stamp.time : latest_time_;
  // Events share a ring buffer, so a loss may affect any of them.
  uint32_t event = Item::kAnyEvent;
  const auto add = [&](uint8_t note, uint64_t since) {
    items.push_back(
        {Item::Kind::kGap, note, event, stamp.pid, stamp.tid, std::min(since, now), now});
  };
  if (record.type == PERF_RECORD_LOST_SAMPLES) {
    lost_samples_ += record.body.u64();
    // The counts at the end repeat the LOST records, which have already marked the right rows.
    if (stamp.time != 0 || lost_records_ == 0) add(kNoteLost, now);
  } else if (record.type == PERF_RECORD_LOST) {
    lost_records_ += word_at(record.body, kWord);
    // LOST is written once the ring has room again, so the gap began after the last sample.
    const auto last = last_sample_times_.find(stamp.ring);
    add(kNoteLost, last == last_sample_times_.end() ? now : last->second + 1);
  } else {
    event = event_of(word_at(record.body, kWord)).value_or(Item::kAnyEvent);
    const uint64_t stream = word_at(record.body, 2 * kWord);
    if (const auto earlier = throttle_times_.extract(stream)) add(kNoteThrottled, earlier.mapped());
    add(kNoteThrottled, now);
    if (record.type == PERF_RECORD_UNTHROTTLE) return;
    throttle_times_[stream] = now;
    ++throttles_;
  }
}

void ItemParser::parse(PerfRecord record, std::vector<Item>& items) {
  ByteReader& body = record.body;
  switch (record.type) {
    case PERF_RECORD_SAMPLE:
      return parse_sample(body, items);
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE: {
      const Stamp stamp = take_stamp(body);
      return parse_gap(record, stamp, items);
    }
    case PERF_RECORD_COMM: {
      Item item{.kind = Item::Kind::kName, .time = take_stamp(body).time};
      item.pid = body.i32();
      item.tid = body.i32();
      item.detail = std::make_unique<Item::Detail>(c_string(body.rest()));
      return items.push_back(std::move(item));
    }
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT: {
      Item item{.kind = record.type == PERF_RECORD_FORK ? Item::Kind::kFork : Item::Kind::kExit,
                .time = take_stamp(body).time};
      item.pid = body.i32();
      item.address = body.u32();
      item.tid = body.i32();
      item.value = body.u32();
      return items.push_back(std::move(item));
    }
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2: {
      Item item{.kind = Item::Kind::kMapping, .time = take_stamp(body).time};
      if (std::optional<CodeMapping> mapping = parse_mapping(record)) {
        item.detail = std::make_unique<Item::Detail>(std::move(*mapping));
        items.push_back(std::move(item));
      }
      return;
    }
    default:
      return;
  }
}

std::vector<std::string> ItemParser::notices() const {
  std::vector<std::string> lines;
  if (const uint64_t lost = std::max(lost_records_, lost_samples_)) {
    lines.push_back(
        fmt::format("samples lost by the kernel: {}; perf record -m gives it more room", lost));
  }
  if (throttles_ != 0) {
    lines.push_back(fmt::format(
        "times that the kernel throttled sampling: {}; a longer period avoids it", throttles_));
  }
  return lines;
}

std::vector<std::string> ItemParser::omissions() const {
  if (strays_ == 0) return {};
  return {
      fmt::format("samples left out, since the file does not describe their event: {}", strays_)};
}

}  // namespace perfslice
