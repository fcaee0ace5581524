// Matches the function names that users type against the symbols of a binary.
#pragma once

#include <string>
#include <string_view>

namespace perfslice {

// Returns `symbol` unchanged if it is not mangled. The hashes of Rust and of LLVM's ThinLTO are
// dropped.
std::string demangled(const std::string& symbol);

// A demangled name without the suffixes that compilers give to copies and parts, which differ
// between builds.
std::string without_clone_marks(std::string name);

// As FunctionPattern, for a name that is already demangled.
bool names_function(std::string_view typed, const std::string& name);

// Demangled, with no return type, template arguments or parameters: "ns::Parser::next".
std::string short_name(const std::string& symbol);

// A function's name as typed: mangled, or demangled with any spacing. Without parameters or
// template arguments it matches all overloads and instantiations. It also matches the compiler's
// specialised clones, such as "f.constprop.0".
class FunctionPattern {
 public:
  explicit FunctionPattern(std::string_view typed);

  bool matches(const std::string& symbol) const;

 private:
  std::string typed_;
  std::string squeezed_;
  std::string identifier_;  // A substring of every matching symbol; may be empty.
};

}  // namespace perfslice
