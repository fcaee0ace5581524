#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "store/perf_data/attribute.h"

namespace perfslice {

inline constexpr size_t kMostPerfEvents = 1024;
inline constexpr size_t kMostPerfIds = size_t{1} << 20;

// perf.data's description of its events and its machine: sections around the data in a file, or
// records before the first sample in a pipe. Every function may throw Malformed.
struct Preamble {
  std::vector<Attribute> events;
  std::vector<std::string> command;  // perf's own command line.
  std::map<std::string, std::string> facts;
  std::map<std::string, std::string> build_ids;  // By path.
  bool from_perf_stat = false;
  bool has_data_beside = false;  // `perf record --threads` put the data in other files.

  static bool wants_feature(uint64_t feature);

  void add_event(ByteReader attribute, ByteReader ids);
  void add_feature(uint64_t feature, ByteReader contents);
  void add_build_id(uint16_t misc, ByteReader body);
  void name_event(uint64_t id, const std::string& name);

 private:
  void add_event_names(ByteReader contents);

  size_t ids_ = 0;
};

// Up to the first NUL.
std::string c_string(std::string_view bytes);
std::string hex_digits(std::string_view bytes);

}  // namespace perfslice
