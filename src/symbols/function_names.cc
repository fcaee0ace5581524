#include "symbols/function_names.h"

// Otherwise libiberty's header declares basename, in conflict with glibc's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <memory>
#include "core/text.h"

namespace perfslice {
namespace {

constexpr std::string_view kOperator = "operator";
constexpr std::string_view kAnonymous = "(anonymous namespace)::";

bool is_mangled(const std::string& symbol) {
  return symbol.starts_with("_Z") || symbol.starts_with("_R");
}

bool is_identifier_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

void erase_all(std::string& text, std::string_view opening, std::string_view closing = {}) {
  for (size_t at = 0; (at = text.find(opening, at)) != std::string::npos;) {
    const size_t end = text.find(closing, at + opening.size());
    text.erase(at, end == std::string::npos ? end : end + closing.size() - at);
  }
}

// Removes what users never type from a demangled name: ABI tags and anonymous namespaces.
std::string tidied(std::string name) {
  erase_all(name, "[abi:", "]");
  erase_all(name, kAnonymous);
  return name;
}

std::string squeezed(std::string text) {
  std::erase_if(text, [](unsigned char letter) { return std::isspace(letter) != 0; });
  return text;
}

// `options` are libiberty's. A Rust name has no parameters, and loses its hash.
std::string demangled_with(const std::string& symbol, int options) {
  using Text = std::unique_ptr<char, void (*)(void*)>;
  if (!is_mangled(symbol)) return symbol;
  Text name(rust_demangle(symbol.c_str(), DMGL_NO_OPTS), std::free);
  if (!name) name.reset(cplus_demangle_v3(symbol.c_str(), options));
  return name ? name.get() : symbol;
}

// "ns::f<char>" gives "ns::f".
std::string without_template_arguments(const std::string& name) {
  std::string plain;
  int depth = 0;
  for (size_t at = 0; at < name.size(); ++at) {
    const bool starts_word = at == 0 || !is_identifier_letter(name[at - 1]);
    if (depth == 0 && starts_word && name.compare(at, kOperator.size(), kOperator) == 0 &&
        !is_identifier_letter(name[at + kOperator.size()])) {
      // An operator's own name may hold any bracket.
      return plain + name.substr(at, name.find(" <", at + kOperator.size() + 1) - at);
    }
    if (name[at] == '<') ++depth;
    if (depth == 0) plain += name[at];
    if (name[at] == '>' && depth != 0) --depth;
  }
  return plain;
}

// Strips a clone's suffix. Pieces (.cold, .part.) keep theirs, as the function itself enters them.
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
  return demangled_with(symbol.substr(0, symbol.find(".llvm.")), DMGL_PARAMS | DMGL_ANSI);
}

std::string without_clone_marks(std::string name) {
  erase_all(name, " [clone ", "]");
  for (const char* suffix :
       {".constprop.", ".isra.", ".part.", ".cold", ".lto_priv.", ".specialized.", ".__uniq."}) {
    name.resize(std::min(name.size(), name.find(suffix)));
  }
  return name;
}

bool names_function(std::string_view typed, const std::string& name) {
  const std::string wanted = squeezed(tidied(demangled(std::string(trimmed(typed)))));
  if (wanted == squeezed(tidied(name))) return true;
  const std::string whole = tidied(without_clone_marks(name));
  const std::string unqualified = whole.substr(0, whole.rfind(')') + 1);
  // The parameters open at the bracket that matches the last one.
  size_t open = unqualified.size();
  for (int depth = 0; open != 0;) {
    const char letter = unqualified[--open];
    depth += letter == ')' ? 1 : letter == '(' ? -1 : 0;
    if (depth == 0) break;
  }
  const std::string instance = open != 0 ? whole.substr(0, open) : whole;
  const std::string plain = without_template_arguments(instance);
  // A template's name begins with its return type.
  const size_t space = plain != instance && plain.find(kOperator) == std::string::npos
                           ? plain.rfind(' ')
                           : std::string::npos;
  return std::ranges::any_of(
      std::array{whole, whole + "()", unqualified, instance, plain, plain.substr(space + 1),
                 instance.substr(space + 1)},
      [&](const std::string& form) { return !form.empty() && squeezed(form) == wanted; });
}

std::string short_name(const std::string& symbol) {
  return without_template_arguments(tidied(demangled_with(symbol, DMGL_NO_OPTS)));
}

FunctionPattern::FunctionPattern(std::string_view typed)
    : typed_(typed), squeezed_(squeezed(tidied(typed_))) {
  // The standard library's names are abbreviated when mangled.
  std::string plain = without_template_arguments(tidied(typed_));
  if (plain.find(kOperator) != std::string::npos) return;
  plain.resize(std::min(plain.find('('), plain.size()));
  if (plain.find("std::") != std::string::npos) return;
  identifier_.assign(std::find_if_not(plain.rbegin(), plain.rend(), is_identifier_letter).base(),
                     plain.end());
}

bool FunctionPattern::matches(const std::string& symbol) const {
  if (symbol == typed_) return true;
  if (symbol.find(identifier_) == std::string::npos) return false;
  const std::string original = without_copy_suffix(symbol);
  if (original == typed_ || original + "()" == squeezed_) return true;
  if (!is_mangled(original)) return false;
  const std::string whole = tidied(demangled(original));
  if (squeezed(whole) == squeezed_) return true;
  if (whole.find("[clone ") != std::string::npos) return false;
  const std::string signature =
      tidied(demangled_with(original, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP));
  const std::string instance = tidied(demangled_with(original, DMGL_NO_OPTS));
  const std::string plain = without_template_arguments(instance);
  const std::string unqualified = signature.substr(0, signature.rfind(')') + 1);
  return std::ranges::any_of(std::array{signature, unqualified, instance, plain},
                             [&](const std::string& part) { return squeezed(part) == squeezed_; });
}

}  // namespace perfslice
