#include "output/trace/trace_lines.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "core/text.h"
#include "output/fields.h"

namespace perfslice {

struct TraceLines::Field {
  std::string_view name;
  size_t width;  // In the table.
};

namespace {

namespace trace_field {
using Field = TraceLines::Field;
constexpr size_t kIndexWidth = 12;
constexpr Field kAddress = {"address", 14};
constexpr Field kTarget = {"target", 14};
constexpr Field kBranchKind = {"kind", 13};
constexpr Field kTaken = {"taken", 5};
constexpr Field kData = {"data", 14};
constexpr Field kAccessKind = {"kind", 6};
constexpr Field kSize = {"size", 5};
constexpr Field kNumber = {"number", 6};
constexpr Field kCallName = {"name", 16};
constexpr std::array<Field, 6> kArguments = {
    {{"arg0", 14}, {"arg1", 14}, {"arg2", 14}, {"arg3", 14}, {"arg4", 14}, {"arg5", 14}}};
constexpr Field kResult = {"result", 15};
constexpr Field kInstruction = {"instruction", 40};
constexpr Field kFunction = {"function", 24};
constexpr Field kFile = {"file", 24};
constexpr Field kOffset = {"offset", 0};
}  // namespace trace_field

// In the order of their enums.
constexpr std::array kBranchKindNames = {
    "", "conditional", "jump", "call", "indirect-jump", "indirect-call", "return", ""};
constexpr std::array kAccessKindNames = {"load", "store", "modify"};

void drop_padding(TextBuffer& out) {
  while (out.since(out.mark() - 1) == " ") out.rewind(out.mark() - 1);
}

}  // namespace

template <typename Put>
void TraceLines::put_field(const Field& field, TextBuffer& out, Put put) const {
  if (style_.format == TraceFormat::kTable) {
    out.put("  ");
    const size_t start = out.mark();
    put();
    return out.align_left(start, field.width);
  }
  out.put(',');
  if (style_.format == TraceFormat::kJsonLines) {
    out.put('"');
    out.put(field.name);
    out.put("\":");
  }
  put();
}

// JSON's numbers cannot hold 64 bits, so in JSON an address is a string.
void TraceLines::put_address(const Field& field, uint64_t address, TextBuffer& out) const {
  put_field(field, out, [&] {
    if (style_.format == TraceFormat::kJsonLines) out.put('"');
    out.put_address(address);
    if (style_.format == TraceFormat::kJsonLines) out.put('"');
  });
}

// For our own words, which need no escaping.
void TraceLines::put_word(const Field& field, std::string_view word, TextBuffer& out) const {
  put_field(field, out, [&] {
    if (style_.format == TraceFormat::kJsonLines) out.put('"');
    out.put(word);
    if (style_.format == TraceFormat::kJsonLines) out.put('"');
  });
}

void TraceLines::put_text(const Field& field, std::string_view text, TextBuffer& out) const {
  put_field(field, out, [&] {
    out.put(style_.format == TraceFormat::kTable ? printable(text)
            : style_.format == TraceFormat::kCsv ? separated_field(text, ",")
                                                 : json_string(text));
  });
}

void TraceLines::put_header(TextBuffer& out) const {
  using namespace trace_field;
  if (style_.format == TraceFormat::kJsonLines) return;
  std::vector<Field> fields;
  fields.reserve(16);  // Avoids a false out-of-bounds warning in GCC 12.
  fields.push_back(kAddress);
  if (of_branches()) fields.insert(fields.end(), {kTarget, kBranchKind, kTaken});
  if (what_ == Traced::kMemory) fields.insert(fields.end(), {kData, kAccessKind, kSize});
  if (what_ == Traced::kSyscalls) {
    fields.insert(fields.end(), {kNumber, kCallName});
    fields.insert(fields.end(), kArguments.begin(), kArguments.end());
    fields.push_back(kResult);
  }
  if (style_.disassemble) fields.push_back(kInstruction);
  if (style_.symbols) fields.insert(fields.end(), {kFunction, kFile, kOffset});

  out.put(style_.format == TraceFormat::kCsv
              ? "pid,tid,index"
              : fmt::format("#{:>7} {:>7} {:>{}}", "pid", "tid", "index", kIndexWidth));
  for (const Field& field : fields) put_word(field, field.name, out);
  drop_padding(out);
  out.put('\n');
}

void TraceLines::put_place(const Passage& passage, size_t instruction, uint64_t address,
                           TextBuffer& out) const {
  static const Function unknown = {kUnknownCode, kUnknownCode};
  CodeName name = {.function = &unknown};
  for (const CodeName& each : passage.names) {
    if (each.instruction <= instruction) name = each;
  }
  uint64_t named_address = passage.address;
  for (size_t at = 0; at < name.instruction; ++at) named_address += passage.instructions[at].length;

  const std::string& file = name.function->file;
  put_text(trace_field::kFunction, name.function->name, out);
  put_text(trace_field::kFile, style_.format == TraceFormat::kTable ? base_name(file) : file, out);
  if (name.offset != 0) {
    put_address(trace_field::kOffset, name.offset + (address - named_address), out);
  } else {
    put_word(trace_field::kOffset, "", out);
  }
}

std::vector<TraceLines::Prepared> TraceLines::prepare(const Passage& passage) {
  using namespace trace_field;
  std::vector<Prepared> lines;
  TextBuffer& out = scratch_;
  uint64_t address = passage.address;
  for (size_t at = 0; at < passage.instructions.size();
       address += passage.instructions[at++].length) {
    const TracedInstruction& instruction = passage.instructions[at];
    if (instruction.items(what_) == 0) continue;
    out.rewind(0);
    put_address(kAddress, address, out);
    const auto gap = static_cast<uint16_t>(out.mark());
    if (of_branches()) {
      const bool taken = passage.taken && at + 1 == passage.instructions.size();
      if (instruction.direct()) {
        put_address(kTarget, address + instruction.length + instruction.displacement, out);
      }
      put_word(kBranchKind, kBranchKindNames[static_cast<size_t>(instruction.kind)], out);
      put_field(kTaken, out, [&] { out.put(taken ? '1' : '0'); });
    }
    if (style_.disassemble) {
      const std::string_view code = passage.code;
      put_text(
          kInstruction,
          style_.disassemble(address, code.substr(address - passage.address, instruction.length)),
          out);
    }
    if (style_.symbols) put_place(passage, at, address, out);
    lines.push_back({std::string(out.since(0)), gap, static_cast<uint8_t>(at),
                     of_branches() && !instruction.direct()});
  }
  return lines;
}

void TraceLines::set_thread(const Thread& thread) {
  if (thread.tid == thread_.tid && thread.pid == thread_.pid && !thread_text_.empty()) return;
  thread_ = thread;
  thread_text_ = style_.format == TraceFormat::kTable
                     ? fmt::format("{:>8} {:>7} ", thread.pid, thread.tid)
                 : style_.format == TraceFormat::kCsv
                     ? fmt::format("{},{},", thread.pid, thread.tid)
                     : fmt::format(R"({{"pid":{},"tid":{},"index":)", thread.pid, thread.tid);
}

void TraceLines::put_start(uint64_t index, const Prepared& line, TextBuffer& out) const {
  out.put(thread_text_);
  const size_t start = out.mark();
  out.put_integer(index);
  if (style_.format == TraceFormat::kTable) out.align_right(start, trace_field::kIndexWidth);
  out.put({line.text.data(), line.gap});
}

void TraceLines::put_end(const Prepared& line, TextBuffer& out) const {
  out.put({line.text.data() + line.gap, line.text.size() - line.gap});
  if (style_.format == TraceFormat::kTable) drop_padding(out);
  if (style_.format == TraceFormat::kJsonLines) out.put('}');
  out.put('\n');
}

void TraceLines::put_instruction(uint64_t index, const Prepared& line, uint64_t next_address,
                                 TextBuffer& out) const {
  put_start(index, line, out);
  if (line.needs_target) put_address(trace_field::kTarget, next_address, out);
  put_end(line, out);
}

void TraceLines::put_access(uint64_t index, const Prepared& line, const TracedAccess& access,
                            const uint64_t* values, TextBuffer& out) const {
  using namespace trace_field;
  const auto put = [&](uint64_t address, uint64_t size) {
    put_start(index, line, out);
    put_address(kData, address, out);
    put_word(kAccessKind, kAccessKindNames[static_cast<size_t>(access.kind)], out);
    put_field(kSize, out, [&] { out.put_integer(size); });
    put_end(line, out);
  };
  if (access.form == TracedAccess::Form::kScalar) return put(values[0], access.bytes);
  if (access.form == TracedAccess::Form::kString) return put(values[0], values[1]);
  for (size_t lane = 0; lane < access.lanes; ++lane) {
    if ((values[0] >> lane & 1) != 0) put(values[1 + lane], access.bytes);
  }
}

void TraceLines::put_call(uint64_t index, const Prepared& line, const uint64_t* values,
                          TextBuffer& out) const {
  using namespace trace_field;
  TracedCall call;
  std::memcpy(&call, values, sizeof call);
  // The kernel ignores the upper half of the number.
  const auto number = static_cast<int32_t>(call.number);
  put_start(index, line, out);
  put_field(kNumber, out, [&] { out.put_signed(number); });
  put_word(kCallName, style_.name_call ? style_.name_call(number) : "", out);
  for (size_t at = 0; at < kArguments.size(); ++at)
    put_address(kArguments[at], call.arguments[at], out);
  put_field(kResult, out, [&] {
    if (call.returned != 0) return out.put_signed(static_cast<int64_t>(call.result));
    out.put(style_.format == TraceFormat::kTable ? "?"
            : style_.format == TraceFormat::kCsv ? ""
                                                 : "null");
  });
  put_end(line, out);
}

}  // namespace perfslice
