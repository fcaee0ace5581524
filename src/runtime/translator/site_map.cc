#include "runtime/translator/site_map.h"

#include <algorithm>
#include <cstdlib>
#include <span>

#include "core/random.h"
#include "runtime/support/system.h"
#include "runtime/support/text.h"
#include "wire/channel.h"

namespace perfslice::runtime {

std::optional<SiteMap::File> SiteMap::add(Range memory, int fd, uint64_t offset) {
  if (!active() || (offset + memory.size()) >> 32 != 0) return std::nullopt;
  std::array<char, wire::MappingHeader::kLongestPath> path;
  const int64_t size =
      sys(SYS_readlink, Message("/proc/thread-self/fd/", fd).c_str(), path.data(), path.size());
  if (failed(size)) return std::nullopt;
  // The path, since a command that builds a program makes another inode in each pass.
  uint64_t hash = 0;
  for (const char letter : std::span(path).first(size)) hash = scrambled(hash + letter);
  const File file = {memory, (hash | 1) << 32 | offset};
  append(file);
  return file;
}

bool SiteMap::remove(Range memory) {
  const std::span files = std::span(files_).first(count_);
  const auto is_there = [&](const File& file) {
    return file.key != 0 && file.range.overlaps(memory);
  };
  if (std::ranges::none_of(files, is_there)) return false;
  append({memory, 0});
  return true;
}

void SiteMap::append(File file) {
  const auto is_hidden = [&](const File& old) {
    return file.range.begin <= old.range.begin && old.range.end <= file.range.end;
  };
  count_ = std::remove_if(files_.begin(), files_.begin() + count_, is_hidden) - files_.begin();
  if (count_ == files_.size()) count_ = 0;
  files_[count_++] = file;
}

std::optional<wire::Site> SiteMap::site_of(uint64_t end, const uint8_t* bytes,
                                           const InstructionForm& form) const {
  constexpr uint64_t kFieldBytes = sizeof(int32_t);
  const bool direct = form.flow == ControlFlow::kBranch || form.flow == ControlFlow::kJump ||
                      form.flow == ControlFlow::kCall;
  if (!direct || form.immediate_size != kFieldBytes) return std::nullopt;
  const uint8_t* field = bytes + form.length - kFieldBytes;
  wire::Site site = {.opcode = field[-1]};
  __builtin_memcpy(&site.displacement, field, kFieldBytes);

  const auto files = std::span(files_).first(count_);
  const auto file = std::find_if(files.rbegin(), files.rend(),
                                 [&](const File& each) { return each.range.contains(end - 1); });
  if (file == files.rend() || file->key == 0) return site;

  // A patch is taken back while other threads run, which is atomic only within a cache line.
  const uint64_t place = end - kFieldBytes;
  const bool straddles = place % 64 > 64 - kFieldBytes || place % kPageSize == 0;
  // A short jump may stay inside an rseq critical section, which a stub would leave.
  constexpr int64_t kLongestSection = 256;
  const bool is_short = !form.calls() && std::abs(int64_t{site.displacement}) < kLongestSection;
  if (straddles || is_short || !stubs_for(end, end + site.displacement)) return std::nullopt;
  site.key = file->key + (place - file->range.begin);
  return site;
}

std::optional<size_t> SiteMap::stubs_for(uint64_t branch, uint64_t target) const {
  for (size_t index = 0; index < stubs_.size(); ++index) {
    const auto reaches = [&](uint64_t address) {
      return fits_int32(static_cast<int64_t>(address - stubs_[index].begin + kPageSize)) &&
             fits_int32(static_cast<int64_t>(address - stubs_[index].end - kPageSize));
    };
    if (reaches(branch) && reaches(target)) return index;
  }
  return std::nullopt;
}

}  // namespace perfslice::runtime
