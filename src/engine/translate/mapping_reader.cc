#include "engine/translate/mapping_reader.h"

#include <algorithm>
#include <utility>

#include "wire/channel.h"

namespace perfslice {

using wire::MappingHeader;

void MappingReader::take(uint64_t word, Sink& sink) {
  words_.push_back(word);
  if (words_.size() < MappingHeader::kWords) return;
  MappingHeader header = MappingHeader::at(words_.data());
  header.path_bytes = std::min(header.path_bytes, MappingHeader::kLongestPath);
  if (words_.size() < header.words()) return;

  // After an exec the thread's mappings differ from those of the log, and replace the rest.
  const std::vector<uint64_t> words = std::exchange(words_, {});
  const size_t place = std::min(next_++, log_->size());
  if (place < log_->size() && (*log_)[place] == words) return;
  log_->resize(place);
  log_->push_back(words);
  const auto* path = reinterpret_cast<const char*>(words.data() + MappingHeader::kWords);
  sink.code_mapped({pid_, header.start, header.end, header.offset, {path, header.path_bytes}});
}

MappingReader KnownMappings::reader_for(int32_t pid) {
  std::erase_if(logs_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<MappingReader::Log> log = logs_[pid].lock();
  if (!log) logs_[pid] = log = std::make_shared<MappingReader::Log>();
  return {pid, log};
}

}  // namespace perfslice
