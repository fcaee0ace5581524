#include "runtime/translator/probes.h"

#include <sys/stat.h>

#include <algorithm>
#include <span>

#include "runtime/support/system.h"

namespace perfslice::runtime {

bool Probes::map(Range memory, int fd, uint64_t offset) {
  struct stat file;
  if (config_->site_count == 0 || failed(sys(SYS_fstat, fd, &file))) return true;
  return std::ranges::all_of(
      std::span(config_->sites).first(config_->site_count), [&](const wire::CalleeSite& site) {
        return site.device != file.st_dev || site.inode != file.st_ino ||
               site.offset - offset >= memory.size() ||
               add(memory.begin + site.offset - offset, site.size, site.roles, site.resolver);
      });
}

bool Probes::add(uint64_t pc, uint32_t size, wire::Roles roles, bool resolver) {
  size_t slot = count_;
  for (size_t index = 0; index < count_; ++index) {
    if (probes_[index].pc == 0) slot = index;
    if (probes_[index].pc != pc) continue;
    probes_[index].roles |= roles;
    return true;
  }
  if (slot == probes_.size()) return false;
  probes_[slot].size = size;
  probes_[slot].roles = roles;
  probes_[slot].resolver = resolver;
  probes_[slot].pc = pc;
  count_ = std::max<size_t>(count_, slot + 1);
  return true;
}

void Probes::forget(Range memory) {
  for (Probe& probe : std::span(probes_).first(count_)) {
    if (memory.contains(probe.pc)) probe.pc = 0;
  }
}

const Probes::Probe* Probes::at(uint64_t pc) const {
  for (const Probe& probe : std::span(probes_).first(count_)) {
    if (probe.pc == pc && pc != 0) return &probe;
  }
  return nullptr;
}

uint64_t Probes::next_after(uint64_t pc) const {
  uint64_t next = ~uint64_t{0};
  for (const Probe& probe : std::span(probes_).first(count_)) {
    if (probe.pc > pc) next = std::min<uint64_t>(next, probe.pc);
  }
  return next;
}

bool Probes::arrives(uint64_t from, uint64_t target, bool by_call) const {
  const Probe* probe = at(target);
  return probe != nullptr && (by_call || from - target >= probe->size);
}

}  // namespace perfslice::runtime
