#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace CLI {
class App;
}

namespace perfslice {

using Arguments = std::vector<std::string>;

// A subcommand's options. It wraps CLI11, which is slow to compile. Targets must outlive parse().
class CommandLine {
 public:
  enum class Operands : uint8_t {
    kCommand,  // Everything from the first word that is not an option, untouched.
    kWords,    // Anywhere among the options.
  };

  struct Help {
    std::string subcommand;
    std::string operands;  // For the usage line: "[FILE...]".
    std::string description;
    std::string footer;
  };

  CommandLine(const Help& help, Operands operands);
  ~CommandLine();

  // `names` is like "-o,--output". A second, different value is an error.
  void value(const char* names, std::optional<std::string>& target, const char* kind,
             const char* help);
  void values(const char* names, std::vector<std::string>& target, const char* kind,
              const char* help);
  void flag(const char* names, bool& target, const char* help, bool value = true);
  // A flag that may be repeated, as -dd.
  void counted_flag(const char* names, int& target, const char* help);

  // Options that other subcommands have, and this one answers with `remedy`.
  void refuse(std::vector<std::string> names, std::string remedy);

  // False if help was asked for, and printed. Throws Error.
  bool parse(const Arguments& arguments);

  const Arguments& operands() const { return operands_; }
  const std::string& name() const;  // "perfslice stat".

 private:
  void take_operands();
  [[noreturn]] void refuse_option(const std::string& word) const;
  std::string see_help() const;

  std::unique_ptr<CLI::App> app_;
  std::string subcommand_;
  Operands kind_;
  Arguments operands_;
  std::vector<std::string> refused_;
  std::string refusal_remedy_;
};

// The place of `text` in `names`, whatever its case. Otherwise throws an Error about `option`.
size_t choice_index(const std::string& option, const std::string& text,
                    const std::vector<std::string>& names);

template <typename Value>
Value choose(const std::string& option, const std::string& text,
             const std::vector<std::pair<std::string, Value>>& choices) {
  std::vector<std::string> names;
  for (const auto& choice : choices) names.push_back(choice.first);
  return choices[choice_index(option, text, names)].second;
}

// Writes to stdout, or throws Error.
void print(const std::string& text);

}  // namespace perfslice
