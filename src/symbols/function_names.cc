#include "symbols/function_names.h"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <memory>

namespace perfslice {
namespace {

constexpr std::string_view kOperator = "operator";
constexpr std::string_view kAnonymous = "(anonymous namespace)::";

bool is_identifier_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

void erase_all(std::string& text, std::string_view opening, std::string_view closing = {}) {
  for (size_t at = 0; (at = text.find(opening, at)) != std::string::npos;) {
    const size_t end = text.find(closing, at + opening.size());
    text.erase(at, end == std::string::npos ? end : end + closing.size() - at);
  }
}

// A demangled name without what people never type.
std::string tidied(std::string name) {
  erase_all(name, "[abi:", "]");
  erase_all(name, kAnonymous);
  constexpr std::string_view kRustHash = "::h0123456789abcdef";
  const size_t hash = name.size() - std::min(name.size(), kRustHash.size());
  if (name.compare(hash, 3, "::h") == 0 &&
      name.find_first_not_of("0123456789abcdef", hash + 3) == std::string::npos) {
    name.resize(hash);
  }
  return name;
}

std::string squeezed(std::string text) {
  std::erase_if(text, [](unsigned char letter) { return std::isspace(letter) != 0; });
  return text;
}

// The parts of "int ns::f<char>(long) const".
struct NameParts {
  std::string signature;  // "ns::f<char>(long) const".
  std::string instance;   // "ns::f<char>".
  std::string plain;      // "ns::f".
};

NameParts parts_of(const std::string& name) {
  NameParts parts;
  size_t begin = 0;
  size_t at = 0;
  for (int depth = 0; at < name.size() && (depth != 0 || name[at] != '('); ++at) {
    const bool starts_word = at == 0 || !is_identifier_letter(name[at - 1]);
    const size_t after = at + kOperator.size();
    if (depth == 0 && starts_word && name.compare(at, kOperator.size(), kOperator) == 0 &&
        after < name.size() && !is_identifier_letter(name[after])) {
      // The rest of its name may hold any bracket.
      const size_t end = std::min(name.find('(', after + 1), name.size());
      parts.plain += name.substr(at, std::min(name.find(" <", after + 1), end) - at);
      at = end;
      break;
    }
    if (name[at] == '<') ++depth;
    if (depth == 0 && name[at] == ' ') {
      begin = at + 1;
      parts.plain.clear();
    } else if (depth == 0) {
      parts.plain += name[at];
    }
    if (name[at] == '>' && depth != 0) --depth;
  }
  parts.signature = name.substr(begin);
  parts.instance = name.substr(begin, at - begin);
  // What is local to a function, such as a lambda, is not that function.
  if (name.find("::", name.rfind(')')) != std::string::npos ||
      name.find(")::", at) != std::string::npos || name.find(" const::", at) != std::string::npos ||
      name.find("thunk to ") != std::string::npos) {
    return {name, name, name};
  }
  return parts;
}

// Parts that a compiler splits off are entered from the function itself, so they keep their suffix.
std::string without_copy_suffix(const std::string& symbol) {
  if (symbol.find(".cold") != std::string::npos || symbol.find(".part.") != std::string::npos) {
    return symbol;
  }
  size_t end = symbol.size();
  for (const char* suffix : {".constprop.", ".isra.", ".lto_priv.", ".llvm.", ".specialized."}) {
    end = std::min(end, symbol.find(suffix));
  }
  return symbol.substr(0, end);
}

}  // namespace

std::string demangled(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, void (*)(void*)> plain(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return plain ? plain.get() : symbol;
}

std::string short_name(const std::string& symbol) {
  return symbol.starts_with("_Z") ? parts_of(tidied(demangled(symbol))).plain : symbol;
}

FunctionPattern::FunctionPattern(std::string_view typed)
    : typed_(typed), squeezed_(squeezed(tidied(typed_))) {
  // The standard library's names are abbreviated when mangled.
  const std::string plain = parts_of(tidied(typed_)).plain;
  if (plain.find(kOperator) != std::string::npos || plain.starts_with("std::")) return;
  identifier_.assign(std::find_if_not(plain.rbegin(), plain.rend(), is_identifier_letter).base(),
                     plain.end());
}

bool FunctionPattern::matches(const std::string& symbol) const {
  if (symbol == typed_) return true;
  if (symbol.find(identifier_) == std::string::npos) return false;
  const std::string original = without_copy_suffix(symbol);
  if (original == typed_ || original + "()" == squeezed_) return true;
  if (!original.starts_with("_Z")) return false;
  const std::string whole = tidied(demangled(original));
  if (squeezed(whole) == squeezed_) return true;
  if (whole.find("[clone ") != std::string::npos) return false;
  const auto [signature, instance, plain] = parts_of(whole);
  const std::string unqualified = signature.substr(0, signature.rfind(')') + 1);
  return std::ranges::any_of(std::array{signature, unqualified, instance, plain},
                             [&](const std::string& part) { return squeezed(part) == squeezed_; });
}

}  // namespace perfslice
