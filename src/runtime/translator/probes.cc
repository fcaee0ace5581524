#include "runtime/translator/probes.h"

#include <elf.h>
#include <sys/stat.h>

#include <algorithm>
#include <span>
#include <string_view>

#include "runtime/support/guest_memory.h"
#include "runtime/support/system.h"

namespace perfslice::runtime {

namespace {

// A hash of a function's first bytes, which `read` copies; 0 if it cannot. The size of a function
// that an IFUNC resolver chose is not known.
template <typename Read>
uint64_t fingerprint_by(uint32_t function_size, Read read) {
  constexpr size_t kIfUnknown = 16;
  std::array<uint8_t, 1024> code;
  const size_t size =
      function_size != 0 ? std::min<size_t>(function_size, code.size()) : kIfUnknown;
  if (!read(code.data(), size)) return 0;
  uint64_t hash = 0xcbf2'9ce4'8422'2325;  // FNV-1a
  for (const uint8_t byte : std::span(code).first(size)) hash = (hash ^ byte) * 0x100'0000'01b3;
  return hash;
}

uint64_t fingerprint_of(const Probes::Probe& probe) {
  return fingerprint_by(probe.size,
                        [&](void* code, size_t size) { return read_guest(probe.pc, code, size); });
}

uint64_t fingerprint_in_file(int fd, const wire::CalleeSite& site) {
  return fingerprint_by(site.size, [&](void* code, size_t size) {
    return as_word(sys(SYS_pread64, fd, code, size, site.offset)) == size;
  });
}

bool is_elf(int fd) {
  std::array<char, SELFMAG> magic = {};
  sys(SYS_pread64, fd, magic.data(), magic.size(), 0);
  return std::string_view(magic.data(), magic.size()) == ELFMAG;
}

}  // namespace

bool Probes::map(Range memory, int fd, uint64_t offset, bool fixed) {
  struct stat file;
  if (config_->site_count == 0 || failed(sys(SYS_fstat, fd, &file))) return true;
  // A library that is loaded where another was unloaded may have the same bytes there, so the old
  // probes go. A copy of the same file is mapped at a fixed address, and a new library is not.
  if (!fixed && any_in(memory) && S_ISREG(file.st_mode) && is_elf(fd)) {
    for (Probe& probe : used()) {
      if (probe.was_unmapped && memory.contains(probe.pc)) probe.pc = 0;
    }
  }
  return std::ranges::all_of(std::span(config_->sites).first(config_->site_count),
                             [&](const wire::CalleeSite& site) {
                               if (site.device != file.st_dev || site.inode != file.st_ino ||
                                   site.offset - offset >= memory.size()) {
                                 return true;
                               }
                               const uint64_t pc = memory.begin + site.offset - offset;
                               if (!add(pc, site.size, site.roles, site.resolver)) return false;
                               slot_for(pc)->fingerprint = fingerprint_in_file(fd, site);
                               return true;
                             });
}

// The probe at `pc`, or a free slot, or one whose code has been unmapped.
Probes::Probe* Probes::slot_for(uint64_t pc) {
  for (const uint64_t wanted : {pc, uint64_t{0}}) {
    const auto found =
        std::ranges::find_if(used(), [&](Probe& probe) { return probe.pc == wanted; });
    if (found != used().end()) return &*found;
  }
  if (count_ < probes_.size()) return &probes_[count_++];
  const auto stale = std::ranges::find(used(), true, &Probe::was_unmapped);
  return stale != used().end() ? &*stale : nullptr;
}

bool Probes::add(uint64_t pc, uint32_t size, wire::Roles roles, bool resolver) {
  Probe* probe = slot_for(pc);
  if (probe == nullptr) return false;
  if (probe->pc == pc && !probe->in_doubt) {
    probe->roles |= roles;
    return true;
  }
  probe->size = size;
  probe->roles = roles;
  probe->resolver = resolver;
  probe->in_doubt = probe->was_unmapped = false;
  probe->pc = pc;
  return true;
}

bool Probes::any_in(Range memory) const {
  return std::ranges::any_of(std::span(probes_).first(count_), [&](const Probe& probe) {
    return probe.pc != 0 && memory.contains(probe.pc);
  });
}

void Probes::doubt(Range memory, bool unmapping) {
  for (Probe& probe : used()) {
    if (probe.pc == 0 || !memory.contains(probe.pc)) continue;
    // The program may have patched the code, or made it unreadable.
    const uint64_t now = probe.in_doubt ? 0 : fingerprint_of(probe);
    if (now != 0) probe.fingerprint = now;
    probe.in_doubt = true;
    probe.was_unmapped |= unmapping;
  }
}

void Probes::follow_move(Range old, uint64_t begin) {
  if (begin == old.begin) return;
  for (const Probe& probe : used()) {
    if (probe.pc == 0 || !old.contains(probe.pc)) continue;
    const uint64_t pc = probe.pc - old.begin + begin;
    if (fingerprint_of({pc, probe.size}) == probe.fingerprint) {
      add(pc, probe.size, probe.roles, probe.resolver);
    }
  }
}

bool Probes::confirm(uint64_t pc) {
  if (at(pc) == nullptr) return false;
  Probe& probe = *slot_for(pc);
  if (probe.in_doubt && probe.fingerprint != fingerprint_of(probe)) probe.pc = 0;
  probe.in_doubt = probe.was_unmapped = false;
  return probe.pc != 0;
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
