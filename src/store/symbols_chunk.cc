#include "store/symbols_chunk.h"

#include <utility>

#include "store/blocks.h"

namespace perfslice {
namespace {

constexpr size_t kMostSymbols = 65'536;

}  // namespace

std::vector<std::string> encode_symbols(const SymbolTable& table) {
  constexpr size_t kEnoughBytes = size_t{4} << 20;
  std::vector<std::string> payloads;
  BlockWriter blocks;
  for (auto next = table.symbols.begin(); next != table.symbols.end();) {
    std::string list;
    uint64_t previous = 0;
    for (size_t count = 0;
         next != table.symbols.end() && count < kMostSymbols && list.size() < kEnoughBytes;
         ++count, ++next) {
      put_varint(list, next->offset - std::exchange(previous, next->offset));
      put_varint(list, next->size);
      put_text(list, std::string_view(next->name).substr(0, kEnoughBytes));
    }
    std::string& payload = payloads.emplace_back();
    put_text(payload, table.path);
    put_text(payload, table.identity);
    blocks.put(payload, list);
  }
  return payloads;
}

SymbolTable decode_symbols(std::string_view payload) {
  ByteReader chunk(payload);
  SymbolTable table{std::string(chunk.text()), std::string(chunk.text())};
  BlockReader blocks;
  uint64_t offset = 0;
  for (ByteReader list = blocks.read(chunk); !list.empty();) {
    within(table.symbols.size() + 1, kMostSymbols, "the number of symbols");
    offset += list.varint();
    table.symbols.push_back({offset, list.varint(), std::string(list.text())});
  }
  return table;
}

}  // namespace perfslice
