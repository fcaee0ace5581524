// Translations that other processes have left on disk; docs/translator.md has the design.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "runtime/support/arena.h"
#include "runtime/translator/cache_file.h"
#include "runtime/translator/code_cache.h"
#include "runtime/translator/code_memory.h"
#include "runtime/translator/saved_fragment.h"
#include "wire/disk_cache.h"

namespace perfslice::runtime {

// When code of a mapped file first runs, all the fragments that were saved for it are loaded. Those
// that this process adds are kept aside, and appended when it ends. Hold the runtime lock.
//
// A file's code has two cache files. The first process to use it writes the *common* one. Later
// ones write to one for programs of their own name, so that `true` does not load all of libc.
class DiskCache {
 public:
  constexpr DiskCache() = default;
  // Until this is called, nothing is loaded or saved. `memory` is for the fragments kept aside.
  void start(wire::DiskCacheState& shared, Range memory, std::string_view program_name);
  void stop() { *this = {}; }
  // `flavour` is a hash of all that the code depends on, other than the program's. Call it only
  // with an empty code cache.
  void set_flavour(uint64_t flavour);

  void note_mapped(Range code);  // A private, executable mapping of a file.
  void note_unmapped(Range memory);

  // Whether `pc` is in a file that has had no load() yet.
  bool awaits_load(uint64_t pc) { return code_at(pc) != nullptr && latest_->use == Use::kNotYet; }
  // No other thread may run in this address space, or share its descriptors.
  void load(uint64_t pc, const CodeMemory& memory, CodeCache& cache);
  void pass_over(uint64_t pc) { code_at(pc)->use = Use::kNever; }
  uint32_t fragments_loaded() const { return fragments_loaded_; }

  bool keeps(uint64_t pc) { return code_at(pc) != nullptr && latest_->use == Use::kLoaded; }
  void keep(const FreshFragment& fresh);
  bool has_unsaved() const;
  // No other thread may use the descriptors meanwhile.
  void save();

 private:
  enum class Use : uint8_t { kNotYet, kLoaded, kNever };

  struct Unsaved {
    Unsaved* next;
    CacheChunk chunk;
  };

  struct FileCode {
    Range range;  // Empty once it has been unmapped.
    Use use;
    CacheFileState file;  // The one to append to.
    uint32_t loaded;
    uint32_t unsaved;
    Unsaved* first;
    Unsaved* last;

    // Fewer take less time to translate than a file takes to open.
    bool worth_saving() const { return unsaved >= std::max(8U, loaded / 256); }
  };

  std::span<FileCode> codes() { return std::span(codes_).first(count_); }
  FileCode* code_at(uint64_t pc);
  bool load_file(FileCode& code, uint64_t key, CodeCache& cache, std::span<SavedBranch>& branches);

  wire::DiskCacheState* shared_ = nullptr;
  Arena arena_;
  CacheChunk* buffer_ = nullptr;
  uint64_t flavour_ = 0;
  uint64_t name_hash_ = 0;
  uint32_t fragments_loaded_ = 0;
  FileCode* latest_ = nullptr;
  size_t count_ = 0;
  std::array<FileCode, 512> codes_ = {};
};

}  // namespace perfslice::runtime
