#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "runtime/support/address.h"
#include "runtime/translator/decoder.h"
#include "wire/landmarks.h"

namespace perfslice::runtime {

// For --passes: which branches the native pass could patch. They lie in files whose mappings the
// program has left alone. Hold the runtime lock.
class SiteMap {
 public:
  // An executable mapping, and the Site::key of its first byte.
  struct File {
    Range range;
    uint64_t key;
  };

  constexpr SiteMap() = default;
  // The two places for stubs: near the libraries, and near a program at a fixed address.
  void start(Range high_stubs, Range low_stubs) { stubs_ = {high_stubs, low_stubs}; }
  bool active() const { return stubs_[0].size() != 0; }

  std::optional<File> add(Range memory, int fd, uint64_t offset);
  // Returns whether any file was there.
  bool remove(Range memory);

  // The site of a taken branch; nullopt if it has no displacement to patch. The key is 0 if the
  // branch is not in a file.
  std::optional<wire::Site> site_of(uint64_t end, const uint8_t* bytes,
                                    const InstructionForm& form) const;
  // The index of the stubs that both addresses can reach.
  std::optional<size_t> stubs_for(uint64_t branch, uint64_t target) const;
  Range stubs(size_t index) const { return stubs_[index]; }

 private:
  void append(File file);

  std::array<Range, 2> stubs_ = {};
  // A later entry hides earlier ones. One with a key of 0 is a hole.
  std::array<File, 2048> files_ = {};
  size_t count_ = 0;
};

inline constinit SiteMap site_map;

}  // namespace perfslice::runtime
