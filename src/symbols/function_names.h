// From the names that people give functions to the symbols of a binary.
#pragma once

#include <string>
#include <string_view>

namespace perfslice {

// The same text if it is not mangled.
std::string demangled(const std::string& symbol);

// Demangled, with no return type, template arguments or parameters: "ns::Parser::next".
std::string short_name(const std::string& symbol);

// A function's name as typed: mangled, or demangled with any spacing. Without parameters or
// template arguments it stands for all overloads and instances. It also stands for the copies that
// a compiler specialises, such as "f.constprop.0".
class FunctionPattern {
 public:
  explicit FunctionPattern(std::string_view typed);

  bool matches(const std::string& symbol) const;

 private:
  std::string typed_;
  std::string squeezed_;
  std::string identifier_;  // A matching symbol has it, however it is mangled. It may be empty.
};

}  // namespace perfslice
