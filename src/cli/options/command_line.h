#pragma once

#include <cstdint>
#include <functional>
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

// A subcommand's options. It wraps CLI11, which is slow to compile.
//
// Each option is declared once, with what it sets or the action that reads it. parse() sets the
// plain flags, then runs the actions of the options that were given, in the order of declaration.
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

  using Take = std::function<void(const std::string&)>;
  using TakeAll = std::function<void(const Arguments&)>;

  // `names` is like "-o,--output". A second, different value is an error.
  void value(const char* names, const char* kind, const char* help, Take take);
  void value(const char* names, const char* kind, const char* help,
             std::optional<std::string>& target);
  // An option that may be repeated.
  void values(const char* names, const char* kind, const char* help, TakeAll take);
  void values(const char* names, const char* kind, const char* help, Arguments& target);
  void flag(const char* names, const char* help, bool& target, bool value = true);
  void flag(const char* names, const char* help, std::function<void()> action);
  // A flag that may be repeated, as -dd.
  void counted_flag(const char* names, const char* help, int& target);
  // An action that always runs, after those that were declared before it.
  void then(std::function<void()> action);
  // Makes it an error to give more than one of these options; `reason` is the message.
  void exclusive(std::vector<std::string> names, std::string reason);
  // Options of other subcommands, which this one refuses with `remedy`.
  void refuse(std::vector<std::string> names, std::string remedy);

  // Returns false if help was asked for, and printed. Throws Error.
  bool parse(const Arguments& arguments);

  bool has(const std::string& name) const;  // Whether the option is declared, and was given.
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
  std::vector<std::function<void()>> checks_;
  std::vector<std::function<void()>> actions_;
  std::vector<std::string> refused_;
  std::string refusal_remedy_;
};

// The index of `text` in `names`, ignoring case. Throws an Error about `option` if it is not there.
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
