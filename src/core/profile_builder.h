// What the makers of profiles share: the translator's exact one, and the one from samples.
#pragma once

#include <tsl/robin_map.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/code.h"
#include "core/profile.h"
#include "core/random.h"

namespace perfslice {

struct ScrambledHash {
  size_t operator()(uint64_t key) const { return scrambled(key); }
};
template <typename Value>
using WordTable = tsl::robin_map<uint64_t, Value, ScrambledHash>;

constexpr uint64_t pair_key(uint32_t first, uint32_t second) {
  return uint64_t{first} << 32 | second;
}

// Adds to a ProfiledCode what it does not have yet, and returns the numbers.
class CodeCatalogue {
 public:
  // What following the stack needs to know of an instruction.
  struct Role {
    uint32_t inlining = 0;  // See context_in(); 0 for none.
    bool is_entry = false;
    bool is_stub = false;
    bool is_cold = false;
  };

  explicit CodeCatalogue(std::vector<size_t> columns);

  const ProfiledCode& code() const { return *code_; }
  std::shared_ptr<const ProfiledCode> shared_code() const { return code_; }
  const Role& role_of(uint32_t instruction) const { return roles_[instruction]; }

  // `describe` gives the CodeOrigin, and is called only if the instruction is new.
  template <typename Describe>
  uint32_t instruction(uint32_t module, uint64_t offset, std::string_view bytes,
                       Describe describe) {
    const uint64_t key =
        scrambled(scrambled(offset) + module) ^ std::hash<std::string_view>()(bytes);
    if (const auto known = instructions_.find(key); known != instructions_.end())
      return known->second;
    return instructions_[key] = add_instruction(describe(), bytes);
  }
  uint32_t block(std::span<const uint32_t> instructions, std::span<const uint8_t> weights);
  // If the function is among the parent's callers already, this is that context.
  uint32_t context(uint32_t parent, uint32_t function);
  // The context of code that lies in a Role::inlining, in the function of `parent`.
  uint32_t context_in(uint32_t parent, uint32_t inlining);
  uint32_t call(uint32_t instruction, uint32_t callee);

 private:
  uint32_t text(std::string_view text);
  uint32_t function(const Function& function, bool inlined);
  uint32_t inlining(const Inlining* inlining, const Function& holder);
  uint32_t add_instruction(const CodeOrigin& origin, std::string_view bytes);

  std::shared_ptr<ProfiledCode> code_;
  std::vector<Role> roles_;
  std::vector<ProfiledCode::Context> inlinings_;  // A parent is an outer inlining.
  std::unordered_map<std::string, uint32_t> texts_;
  std::unordered_map<const Function*, uint32_t> real_functions_;
  WordTable<uint32_t> functions_, instructions_, blocks_, contexts_, known_inlinings_, calls_;
};

// Accumulates the counts of one row for numbered things. Each gets a *slot* when it is first seen.
class Tally {
 public:
  explicit Tally(size_t width) : width_(width) {}

  uint32_t slot_of(uint32_t id);
  uint32_t id_of(uint32_t slot) const { return ids_[slot]; }
  // The pointer is valid until the next new slot.
  template <size_t kWidth = 0>  // If it is known.
  uint64_t* at(uint32_t slot) {
    touched_[slot / 64] |= uint64_t{1} << slot % 64;
    return &counts_[slot * (kWidth != 0 ? kWidth : width_)];
  }
  // Returns what has any count, and starts again from 0.
  CountList take();

 private:
  size_t width_;
  WordTable<uint32_t> slots_;
  std::vector<uint32_t> ids_;
  std::vector<uint64_t> counts_;
  std::vector<uint64_t> touched_;  // A bit for each slot.
};

}  // namespace perfslice
