#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/snapshot.h"
#include "core/trace.h"
#include "output/text_buffer.h"

namespace perfslice {

enum class TraceFormat : uint8_t { kTable, kCsv, kJsonLines };

struct TraceStyle {
  TraceFormat format = TraceFormat::kTable;
  bool symbols = false;
  // Takes an instruction's address and bytes; empty if there is no disassembly.
  std::function<std::string(uint64_t, std::string_view)> disassemble;
  std::function<std::string_view(uint64_t)> name_call;
};

// The text of a trace's lines.
class TraceLines {
 public:
  // The part of an instruction's line that is the same at every execution.
  struct Prepared {
    std::string text;
    uint16_t gap;  // Offset in `text` at which the varying fields go.
    uint8_t instruction;
    bool needs_target;
  };

  TraceLines(TraceStyle style, Traced what) : style_(std::move(style)), what_(what) {}

  void put_header(TextBuffer& out) const;
  // One entry for each of the passage's instructions that has items.
  std::vector<Prepared> prepare(const Passage& passage);

  void set_thread(const Thread& thread);
  void put_instruction(uint64_t index, const Prepared& line, uint64_t next_address,
                       TextBuffer& out) const;
  void put_access(uint64_t index, const Prepared& line, const TracedAccess& access,
                  const uint64_t* values, TextBuffer& out) const;
  void put_call(uint64_t index, const Prepared& line, const uint64_t* values,
                TextBuffer& out) const;

  struct Field;

 private:
  bool of_branches() const {
    return what_ >= Traced::kBranches && what_ <= Traced::kCallsAndReturns;
  }

  template <typename Put>
  void put_field(const Field& field, TextBuffer& out, Put put) const;
  void put_address(const Field& field, uint64_t address, TextBuffer& out) const;
  void put_word(const Field& field, std::string_view word, TextBuffer& out) const;
  void put_text(const Field& field, std::string_view text, TextBuffer& out) const;
  void put_place(const Passage& passage, size_t instruction, uint64_t address,
                 TextBuffer& out) const;
  void put_start(uint64_t index, const Prepared& line, TextBuffer& out) const;
  void put_end(const Prepared& line, TextBuffer& out) const;

  const TraceStyle style_;
  const Traced what_;
  Thread thread_ = {.tid = -1};
  std::string thread_text_;
  TextBuffer scratch_{nullptr};
};

}  // namespace perfslice
