#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/trace.h"
#include "engine/translate/path_reader.h"

namespace perfslice {

// Turns one thread's packets into Passages and TracePieces. It renumbers passages, since a passage
// that was cut short, and an instruction that the runtime executed itself, each need a number too.
class TraceAssembler final : public PathReader {
 public:
  void take(wire::Packet kind, PacketFields fields, const Context& context) override;
  void thread_ending(std::span<const uint64_t> counts, const Context& context) override;

 private:
  static constexpr uint32_t kUndescribed = ~uint32_t{0};

  struct Described {
    wire::PassageHeader header;
    std::vector<wire::PathInstruction> instructions;
    std::vector<wire::PathAccess> accesses;
    std::string code;
  };
  struct Numbered {
    uint32_t number = kUndescribed;
    uint32_t accesses = 0;
  };

  void learn(PacketFields fields);
  void follow(PacketFields fields, const Context& context);
  Numbered describe(const Described& passage, size_t instructions, const Context& context);
  void take_values(const wire::PathAccess& access, PacketFields& fields);
  void finish_instruction(std::optional<uint64_t> result, const Context& context);

  // Indexed by the runtime's passage number.
  std::vector<Described> described_;
  std::vector<Numbered> numbers_;
  std::map<std::pair<uint32_t, size_t>, Numbered> cut_short_;
  std::map<std::pair<uint64_t, std::string>, uint32_t> runtime_instructions_;
  uint32_t next_number_ = 0;

  std::optional<wire::RuntimeInstruction> begun_;  // It may still be undone, or return a result.
  std::vector<uint32_t> passages_;
  std::vector<uint64_t> values_;
};

}  // namespace perfslice
