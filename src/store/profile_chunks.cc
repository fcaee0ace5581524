#include "store/profile_chunks.h"

#include <algorithm>
#include <utility>

namespace perfslice {
namespace {

// Each `code` chunk adds at most about so many bytes to each table.
constexpr size_t kEnoughCodeBytes = size_t{1} << 20;
constexpr size_t kLongestText = 65'536;
constexpr size_t kLargestTable = size_t{1} << 27;
constexpr size_t kLongestChain = 8192;

void put_thread(std::string& out, const Thread& thread) {
  put_id(out, thread.pid);
  put_id(out, thread.tid);
  put_id(out, thread.cpu);
}

Thread read_thread(ByteReader& from) {
  return {.pid = from.id(), .tid = from.id(), .cpu = from.id()};
}

uint32_t number_below(uint64_t number, size_t end) {
  if (number >= end) throw Malformed("its profile refers to something that it does not have");
  return number;
}

// Appends a block with the entries from `written` on, as far as there is room. Returns whether it
// got to the end.
template <typename Entry, typename Put>
bool put_table(std::string& out, BlockWriter& blocks, const std::vector<Entry>& table,
               size_t& written, bool may_write, Put put) {
  std::string bytes;
  for (Entry before = {}; may_write && written < table.size() && bytes.size() < kEnoughCodeBytes;
       before = table[written++]) {
    put(bytes, table[written], before);
  }
  blocks.put(out, bytes);
  return may_write && written == table.size();
}

template <typename Entry, typename Read>
void read_table(ByteReader& from, BlockReader& blocks, std::vector<Entry>& table, Read read) {
  Entry before = {};
  for (ByteReader entries = blocks.read(from); !entries.empty(); table.push_back(before)) {
    within(table.size(), kLargestTable, "the size of a profile's table");
    before = read(entries, before);
  }
}

}  // namespace

bool ProfileEncoder::full() const {
  constexpr size_t kEnoughBytes = size_t{1} << 20;
  return std::ranges::any_of(streams_,
                             [](const std::string& bytes) { return bytes.size() >= kEnoughBytes; });
}

void ProfileEncoder::add(const Thread& thread, const RowProfile& profile) {
  if (code_ != profile.code) {
    const ProfiledCode fresh({});
    written_ = {fresh.texts.size(),        fresh.functions.size(),
                fresh.instructions.size(), 0,
                fresh.contexts.size(),     0};
    code_ = profile.code;
  }
  ++rows_;
  put_thread(streams_[0], thread);
  std::string* stream = &streams_[1];
  for (const CountList* list :
       {&profile.blocks, &profile.instructions, &profile.contexts, &profile.calls}) {
    put_varint(streams_[0], list->ids.size());
    uint32_t before = 0;
    for (const uint32_t id : list->ids) put_difference(stream[0], id, std::exchange(before, id));
    for (const uint64_t count : list->counts) put_varint(stream[1], count);
    stream += 2;
  }
}

std::vector<std::string> ProfileEncoder::take_code() {
  using Code = ProfiledCode;
  const Code& code = *code_;
  std::vector<std::string> payloads;
  // A table waits until those that it refers to are whole.
  for (bool whole = false; !whole;) {
    std::string& out = payloads.emplace_back();
    put_varint(out, code.width());
    for (const size_t column : code.columns) put_varint(out, column);
    whole = put_table(out, blocks_, code.texts, written_.texts, true,
                      [](std::string& bytes, std::string_view text, const std::string&) {
                        put_text(bytes, text.substr(0, kLongestText));
                      });
    whole =
        put_table(out, blocks_, code.functions, written_.functions, whole,
                  [](std::string& bytes, const Code::Function& each, const Code::Function& before) {
                    put_difference(bytes, each.name, before.name);
                    put_varint(bytes, each.binary);
                    put_varint(bytes, (each.named ? 0 : 1) | (each.inlined ? 2 : 0));
                  });
    whole = put_table(
        out, blocks_, code.instructions, written_.instructions, whole,
        [](std::string& bytes, const Code::Instruction& each, const Code::Instruction& before) {
          put_difference(bytes, each.offset, before.offset + before.length);
          put_difference(bytes, each.function, before.function);
          put_difference(bytes, each.source, before.source);
          put_difference(bytes, each.line, before.line);
          put_text(bytes, {each.code.data(), each.length});
        });
    whole = put_table(
        out, blocks_, code.blocks, written_.blocks, whole,
        [&](std::string& bytes, Code::Block each, Code::Block before) {
          put_varint(bytes, each.end - each.begin);
          uint32_t previous = before.end != 0 ? code.members[before.end - 1] : 0;
          for (uint32_t at = each.begin; at < each.end; ++at)
            put_difference(bytes, code.members[at], std::exchange(previous, code.members[at]));
          bytes.append(reinterpret_cast<const char*>(&code.weights[each.begin * code.width()]),
                       (each.end - each.begin) * code.width());
        });
    whole = put_table(out, blocks_, code.contexts, written_.contexts, whole,
                      [](std::string& bytes, Code::Context each, Code::Context before) {
                        put_difference(bytes, each.parent, before.parent);
                        put_varint(bytes, each.function);
                      });
    whole = put_table(out, blocks_, code.calls, written_.calls, whole,
                      [](std::string& bytes, Code::Call each, Code::Call before) {
                        put_difference(bytes, each.instruction, before.instruction);
                        put_varint(bytes, each.callee);
                      });
  }
  return payloads;
}

std::string ProfileEncoder::take() {
  std::string payload;
  for (std::string& stream : streams_) {
    blocks_.put(payload, stream);
    stream.clear();
  }
  rows_ = 0;
  return payload;
}

void ProfileDecoder::read_code(std::string_view payload, size_t columns) {
  using Code = ProfiledCode;
  ByteReader from(payload);
  std::vector<size_t> profiled(within(from.varint(), columns, "the number of a profile's columns"));
  for (size_t& column : profiled) column = number_below(from.varint(), columns);
  if (!code_) code_ = std::make_shared<Code>(profiled);
  Code& code = *code_;
  if (profiled.empty() || profiled != code.columns)
    throw Malformed("its profile has other columns");

  BlockReader& blocks = blocks_[0];
  read_table(from, blocks, code.texts,
             [](ByteReader& bytes, const std::string&) { return std::string(bytes.text()); });
  read_table(from, blocks, code.functions, [&](ByteReader& bytes, const Code::Function& before) {
    Code::Function each = {number_below(bytes.difference(before.name), code.texts.size()),
                           number_below(bytes.varint(), code.texts.size())};
    const uint64_t flags = bytes.varint();
    each.named = (flags & 1) == 0;
    each.inlined = (flags & 2) != 0;
    return each;
  });
  read_table(from, blocks, code.instructions,
             [&](ByteReader& bytes, const Code::Instruction& before) {
               Code::Instruction each = {
                   bytes.difference(before.offset + before.length),
                   number_below(bytes.difference(before.function), code.functions.size()),
                   number_below(bytes.difference(before.source), code.texts.size()),
                   static_cast<uint32_t>(bytes.difference(before.line))};
               each.length = bytes.text().copy(each.code.data(), each.code.size());
               return each;
             });
  read_table(from, blocks, code.blocks, [&](ByteReader& bytes, Code::Block before) {
    const size_t size = within(bytes.varint(), Passage::kMostInstructions, "the size of a block");
    const auto begin = static_cast<uint32_t>(
        within(code.members.size(), 8 * kLargestTable, "the size of a profile's blocks"));
    uint32_t previous = before.end != 0 ? code.members[before.end - 1] : 0;
    for (size_t at = 0; at < size; ++at)
      code.members.push_back(
          previous = number_below(bytes.difference(previous), code.instructions.size()));
    const std::string_view weights = bytes.bytes(size * code.width());
    code.weights.insert(code.weights.end(), weights.begin(), weights.end());
    return Code::Block{begin, static_cast<uint32_t>(code.members.size())};
  });
  read_table(from, blocks, code.contexts, [&](ByteReader& bytes, Code::Context before) {
    return Code::Context{number_below(bytes.difference(before.parent), code.contexts.size()),
                         number_below(bytes.varint(), code.functions.size())};
  });
  read_table(from, blocks, code.calls, [&](ByteReader& bytes, Code::Call before) {
    return Code::Call{number_below(bytes.difference(before.instruction), code.instructions.size()),
                      number_below(bytes.varint(), code.functions.size())};
  });
}

void ProfileDecoder::replay(std::string_view payload, Sink& sink) {
  if (!code_) throw Malformed("it is a profile without code");
  ByteReader from(payload);
  std::vector<ByteReader> streams;
  streams.reserve(blocks_.size());
  for (BlockReader& blocks : blocks_) streams.push_back(blocks.read(from));
  while (!streams[0].empty()) {
    const Thread thread = read_thread(streams[0]);
    ByteReader* stream = &streams[1];
    const auto read_list = [&](size_t entries, size_t width) {
      const size_t size =
          within(streams[0].varint(), std::min(stream[0].size(), stream[1].size() / width),
                 "the length of a profile");
      CountList list = {std::vector<uint32_t>(size), std::vector<uint64_t>(size * width)};
      uint32_t before = 0;
      for (uint32_t& id : list.ids)
        id = before = number_below(stream[0].difference(before), entries);
      for (uint64_t& count : list.counts) count = stream[1].varint();
      stream += 2;
      return list;
    };
    const size_t width = code_->width();
    sink.profiled(
        thread,
        {code_, read_list(code_->blocks.size(), 1), read_list(code_->instructions.size(), width),
         read_list(code_->contexts.size(), width), read_list(code_->calls.size(), 1 + width)});
  }
}

void ChainsEncoder::add(const Thread& thread, std::span<const uint64_t> chain) {
  chain = chain.first(std::min(chain.size(), kLongestChain));
  put_thread(chains_, thread);
  put_varint(chains_, chain.size());
  uint64_t before = 0;
  for (const uint64_t address : chain)
    put_difference(chains_, address, std::exchange(before, address));
}

std::string ChainsEncoder::take() {
  std::string payload;
  blocks_.put(payload, std::exchange(chains_, {}));
  return payload;
}

void replay_chains(std::string_view payload, Sink& sink) {
  ByteReader from(payload);
  BlockReader blocks;
  std::vector<uint64_t> chain;
  for (ByteReader chains = blocks.read(from); !chains.empty();) {
    const Thread thread = read_thread(chains);
    chain.resize(within(chains.varint(), kLongestChain, "a call chain's length"));
    uint64_t before = 0;
    for (uint64_t& address : chain) address = before = chains.difference(before);
    sink.stack_sampled(thread, chain);
  }
}

}  // namespace perfslice
