#include "engine/translate/mapping_reader.h"

#include <algorithm>
#include <utility>

#include "wire/channel.h"

namespace perfslice {

using wire::MappingHeader;

void MappingReader::take(uint64_t word) {
  words_.push_back(word);
  if (words_.size() < MappingHeader::kWords) return;
  MappingHeader header = MappingHeader::at(words_.data());
  header.path_bytes = std::min(header.path_bytes, MappingHeader::kLongestPath);
  if (words_.size() < header.words()) return;

  Code code;
  if (header.end == MappingHeader::kEverything) serial_ = 0;
  if (header.path_bytes != 0) {
    const auto* path = reinterpret_cast<const char*>(words_.data() + MappingHeader::kWords);
    code = {++serial_, &*process_->paths.emplace(path, header.path_bytes).first,
            header.start - header.offset};
  }
  own_.assign(header.start, header.end, code);
  words_.clear();
  changes_.push_back({header.start, header.end, code});
}

void MappingReader::announce(Sink& sink) {
  const auto tell = [&](uint64_t start, uint64_t end, const Code& code) {
    if (process_->told.holds(start, end, code)) return;
    process_->told.assign(start, end, code);
    ++process_->announcements;
    sink.code_mapped(code.path != nullptr
                         ? CodeMapping{pid_, start, end, start - code.bias, *code.path}
                         : CodeMapping{pid_, start, end});
  };
  if (announcements_seen_ != process_->announcements) {
    own_.for_each(tell);
  } else {
    for (const auto& [start, end, code] : changes_) tell(start, end, code);
  }
  changes_.clear();
  announcements_seen_ = process_->announcements;
}

MappingReader KnownMappings::reader_for(int32_t pid) {
  std::erase_if(processes_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<MappingReader::Process> process = processes_[pid].lock();
  if (!process) processes_[pid] = process = std::make_shared<MappingReader::Process>();
  return {pid, process};
}

}  // namespace perfslice
