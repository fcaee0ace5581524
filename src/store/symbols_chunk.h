#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/code.h"

namespace perfslice {

// The payloads of the table's `syms` chunks; a large table takes several.
std::vector<std::string> encode_symbols(const SymbolTable& table);
// Throws Malformed.
SymbolTable decode_symbols(std::string_view payload);

}  // namespace perfslice
