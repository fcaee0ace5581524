#include "runtime/translator/disk_cache.h"

#include <algorithm>
#include <utility>

#include "runtime/support/guest_memory.h"

namespace perfslice::runtime {
namespace {

constexpr size_t kUsualFragmentBytes = 384;
constexpr size_t kChunkWithOverrun = CacheChunk::kBytes + 64;
constexpr size_t kMostFragmentsInChunk = CacheChunk::kBytes / sizeof(SavedFragment);
constexpr size_t kMostBranchesInChunk = CacheChunk::kBytes / sizeof(SavedBranch);

SavedFragment* fragment_at(CacheChunk& chunk, size_t offset) {
  return pointer_to<SavedFragment>(address_of(&chunk) + offset);
}

// The key only finds the cache file, and need not cover all the code: each fragment is checked
// against its own bytes.
uint64_t key_of(Range code, uint64_t flavour) {
  // Below this, addresses and their operands' are emitted in short forms that cannot be moved.
  constexpr uint64_t kMovable = uint64_t{8} << 30;
  std::array<uint64_t, 2 + kPageSize / sizeof(uint64_t)> words = {
      code.size(), code.begin < kMovable ? code.begin : kMovable};
  read_guest(code.begin, &words[2], kPageSize);
  return hash_of(words.data(), sizeof words, flavour);
}

Branch branch_of(const SavedBranch& saved, Range file, const CodeCache& cache) {
  return {Displacement(cache.space().base + saved.field), file.begin + saved.target, saved.entry,
          saved.deferred, saved.needs_target_check};
}

// Links the branches whose targets are there, while both are in the CPU's caches. It moves the rest
// to the front, and returns their end.
SavedBranch* link_known(std::span<SavedBranch> branches, Range file, CodeCache& cache) {
  constexpr size_t kAtOnce = 64;
  SavedBranch* left = branches.data();
  for (; !branches.empty(); branches = branches.subspan(std::min(kAtOnce, branches.size()))) {
    const std::span<SavedBranch> some = branches.first(std::min(kAtOnce, branches.size()));
    std::array<Fragment*, kAtOnce> targets;
    for (const SavedBranch& branch : some) cache.prefetch(file.begin + branch.target);
    for (size_t at = 0; at < some.size(); ++at) {
      targets[at] = cache.find(file.begin + some[at].target, some[at].entry);
      if (targets[at] == nullptr) continue;  // Prefetching from there would walk the page tables.
      __builtin_prefetch(targets[at], 1);
      __builtin_prefetch(pointer_to(address_of(targets[at]) + sizeof(Fragment) - 1));
    }
    for (size_t at = 0; at < some.size(); ++at) {
      if (targets[at] == nullptr) {
        *left++ = some[at];
      } else {
        cache.link(branch_of(some[at], file, cache), targets[at]);
      }
    }
  }
  return left;
}

void link_all(std::span<SavedBranch> branches, Range file, CodeCache& cache) {
  constexpr size_t kAhead = 16;
  branches = {branches.data(), link_known(branches, file, cache)};
  for (size_t at = 0; at < branches.size(); ++at) {
    __builtin_prefetch(
        cache.space().base + branches[std::min(at + kAhead, branches.size() - 1)].field, 1);
    cache.link(branch_of(branches[at], file, cache), nullptr);
  }
}

// Returns the number of fragments whose source has changed. Their branches go to `branches`.
size_t restore_chunk(CacheChunk& chunk, Range file, CodeCache& cache, SavedBranch*& branches,
                     uint32_t& restored) {
  const auto for_each_fragment = [&](auto visit) {
    for (size_t at = sizeof chunk; at < chunk.size; at += fragment_at(chunk, at)->size()) {
      visit(*fragment_at(chunk, at));
    }
  };
  for_each_fragment([&](const SavedFragment& saved) {
    cache.prefetch(saved.pc(file));
    __builtin_prefetch(pointer_to(saved.pc(file)));
    __builtin_prefetch(pointer_to(saved.pc(file) + 64));
  });
  SavedBranch* first = branches;
  size_t stale = 0;
  for_each_fragment([&](SavedFragment& saved) {
    if (!saved.matches(file)) {
      ++stale;
    } else if (saved.restore(file, cache, branches)) {
      ++restored;
    }
  });
  branches = link_known({first, branches}, file, cache);
  return stale;
}

}  // namespace

void DiskCache::start(wire::DiskCacheState& shared, Range memory, std::string_view program_name) {
  if (shared.folder[0] == '\0' || memory.size() < 4 * CacheChunk::kBytes) return;
  shared_ = &shared;
  arena_ = Arena(memory);
  buffer_ = reinterpret_cast<CacheChunk*>(arena_.take<uint8_t>(kChunkWithOverrun).data());
  name_hash_ = hash_of(program_name.data(), program_name.size(), 0);
}

void DiskCache::set_flavour(uint64_t flavour) {
  if (std::exchange(flavour_, flavour) == flavour) return;
  // What is unsaved still belongs to the old key.
  for (FileCode& code : codes()) {
    if (code.use == Use::kLoaded) note_mapped(std::exchange(code.range, {}));
  }
}

void DiskCache::note_mapped(Range code) {
  note_unmapped(code);
  if (shared_ == nullptr || code.size() == 0 || !fits_int32(static_cast<int64_t>(code.size())))
    return;
  const auto is_free = [](const FileCode& each) {
    return each.range.size() == 0 && each.unsaved == 0;
  };
  const size_t at = std::ranges::find_if(codes(), is_free) - codes().begin();
  if (at == codes_.size()) return;
  codes_[at] = {code};
  count_ = std::max(count_, at + 1);
}

void DiskCache::note_unmapped(Range memory) {
  // A dynamic linker may map a whole file as code, and then its data over the end.
  for (FileCode& code : codes()) {
    if (code.range.overlaps(memory)) code.range.end = std::max(code.range.begin, memory.begin);
  }
}

DiskCache::FileCode* DiskCache::code_at(uint64_t pc) {
  if (latest_ != nullptr && latest_->range.contains(pc)) return latest_;
  for (FileCode& code : codes()) {
    if (code.range.contains(pc)) return latest_ = &code;
  }
  return nullptr;
}

void DiskCache::load(uint64_t pc, const CodeMemory& memory, CodeCache& cache) {
  FileCode& code = *code_at(pc);
  const MemoryArea* area = memory.area_at(code.range.begin);
  if (area == nullptr || area->range.end < code.range.end || !area->executable() ||
      area->writable() || area->shared) {
    return pass_over(pc);
  }
  code.use = Use::kLoaded;
  // Branches whose targets may yet come wait until the end, in the arena's free room.
  std::span<SavedBranch> branches(reinterpret_cast<SavedBranch*>(arena_.next()), 0);
  const uint64_t key = key_of(code.range, flavour_);
  if (load_file(code, key, cache, branches)) load_file(code, key ^ name_hash_, cache, branches);
  link_all(branches, code.range, cache);
  fragments_loaded_ += code.loaded;
}

// Returns whether the file is whole and still of use, so that another may add to it.
bool DiskCache::load_file(FileCode& code, uint64_t key, CodeCache& cache,
                          std::span<SavedBranch>& branches) {
  code.file = {key};
  CacheFile file(*shared_, code.file, false);
  if (!file) return false;
  cache.expect(std::min(code.file.size, CacheFile::kMostBytes) / kUsualFragmentBytes);
  size_t all = 0;
  size_t stale = 0;
  while (file.read(*buffer_)) {
    const size_t most_branches = branches.size() + kMostBranchesInChunk;
    if (most_branches * sizeof(SavedBranch) > arena_.room() ||
        !cache.has_room_for_many(kMostFragmentsInChunk, 2 * CacheChunk::kBytes, most_branches)) {
      code.use = Use::kNever;
      return false;
    }
    SavedBranch* end = branches.data() + branches.size();
    stale += restore_chunk(*buffer_, code.range, cache, end, code.loaded);
    all += buffer_->fragments;
    branches = {branches.data(), end};
  }
  // The program has been rebuilt, so the file starts afresh.
  if (stale > all / 8) code.file.good = 0;
  return code.file.good != 0 && code.file.good == code.file.size;
}

void DiskCache::keep(const FreshFragment& fresh) {
  FileCode& code = *code_at(fresh.fragment.pc);
  // The record is made in the buffer, so that a chunk can be filled to its end.
  SavedFragment& saved = *fragment_at(*buffer_, 0);
  if (!saved.fill(fresh, code.range)) return;
  if (code.last == nullptr || code.last->chunk.size + saved.size() > CacheChunk::kBytes) {
    constexpr size_t kWords = (offsetof(Unsaved, chunk) + CacheChunk::kBytes) / sizeof(uint64_t);
    if (arena_.room() < 2 * CacheChunk::kBytes) return;
    auto* added = reinterpret_cast<Unsaved*>(arena_.take<uint64_t>(kWords).data());
    *added = {.chunk = {.size = sizeof(CacheChunk)}};
    (code.last == nullptr ? code.first : code.last->next) = added;
    code.last = added;
  }
  CacheChunk& chunk = code.last->chunk;
  __builtin_memcpy(fragment_at(chunk, chunk.size), &saved, saved.size());
  chunk.size += saved.size();
  ++chunk.fragments;
  ++code.unsaved;
}

bool DiskCache::has_unsaved() const {
  return shared_ != nullptr && shared_->room > 0 &&
         std::ranges::any_of(std::span(codes_).first(count_), &FileCode::worth_saving);
}

void DiskCache::save() {
  for (FileCode& code : codes()) {
    if (!code.worth_saving()) continue;
    CacheFile file(*shared_, code.file, true);
    for (Unsaved* at = code.first; file && at != nullptr && file.append(at->chunk);) at = at->next;
    code.first = code.last = nullptr;
    code.unsaved = 0;
  }
}

}  // namespace perfslice::runtime
