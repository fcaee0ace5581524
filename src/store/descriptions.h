#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/symbol_table.h"
#include "store/blocks.h"
#include "store/header.h"

// The payloads of all chunks but ROWS. Decoders throw Malformed.
namespace perfslice {

std::string encode_header(const Header& header);
Header decode_header(std::string_view payload);

std::string encode_run_began(int32_t command_pid);
int32_t decode_run_began(std::string_view payload);

struct RunEnd {
  Outcome outcome;
  bool interrupted = false;
};
std::string encode_run_ended(const RunEnd& end);
RunEnd decode_run_ended(std::string_view payload, size_t columns);

// A large table takes several chunks.
std::vector<std::string> encode_symbols(const SymbolTable& table);
SymbolTable decode_symbols(std::string_view payload);

}  // namespace perfslice
