#include "cli/options/command_line.h"

#include <fmt/core.h>
#include <unistd.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "cli/options/perf_advice.h"
#include "core/error.h"
#include "core/text.h"
#include "os/descriptor.h"

namespace perfslice {

CommandLine::CommandLine(const Help& help, Operands operands)
    : app_(std::make_unique<CLI::App>(help.description, "perfslice " + help.subcommand)),
      subcommand_(help.subcommand),
      kind_(operands) {
  operands == Operands::kCommand ? app_->prefix_command() : app_->allow_extras();
  app_->footer(help.footer);
  // Puts the operands in the usage line by relabelling [OPTIONS]; CLI11 adds the last bracket.
  if (help.operands.ends_with(']')) {
    app_->get_formatter()->label("OPTIONS",
                                 "OPTIONS] " + help.operands.substr(0, help.operands.size() - 1));
  } else if (!help.operands.empty()) {
    app_->get_formatter()->label("OPTIONS", "OPTIONS] " + help.operands + " [OPTIONS");
  }
}

CommandLine::~CommandLine() = default;

void CommandLine::value(const char* names, const char* kind, const char* help, Take take) {
  const CLI::Option* option =
      app_->add_option(names)->description(help)->type_name(kind)->take_last();
  checks_.emplace_back([option, all = std::string_view(names)] {
    for (const std::string& text : option->results()) {
      if (text == option->results()[0]) continue;
      throw Error(
          fmt::format("{} takes one value, and is given {} and {}", all.substr(0, all.find(',')),
                      in_quotes(option->results()[0]), in_quotes(text)),
          "give only one of them");
    }
  });
  then([option, take = std::move(take)] {
    if (!option->empty()) take(option->results()[0]);
  });
}

void CommandLine::value(const char* names, const char* kind, const char* help,
                        std::optional<std::string>& target) {
  value(names, kind, help, [&target](const std::string& text) { target = text; });
}

void CommandLine::values(const char* names, const char* kind, const char* help, TakeAll take) {
  const auto given = std::make_shared<Arguments>();
  values(names, kind, help, *given);
  then([given, take = std::move(take)] {
    if (!given->empty()) take(*given);
  });
}

void CommandLine::values(const char* names, const char* kind, const char* help, Arguments& target) {
  app_->add_option(names, target, help)->type_name(kind)->allow_extra_args(false);
}

void CommandLine::flag(const char* names, const char* help, bool& target, bool value) {
  app_->add_flag_callback(
      names, [&target, value] { target = value; }, help);
}

void CommandLine::flag(const char* names, const char* help, std::function<void()> action) {
  const auto given = std::make_shared<bool>();
  flag(names, help, *given);
  then([given, action = std::move(action)] {
    if (*given) action();
  });
}

void CommandLine::counted_flag(const char* names, const char* help, int& target) {
  app_->add_flag(names, target, help);
}

void CommandLine::then(std::function<void()> action) { actions_.push_back(std::move(action)); }

void CommandLine::exclusive(std::vector<std::string> names, std::string reason) {
  checks_.emplace_back([this, names = std::move(names), reason = std::move(reason)] {
    if (std::ranges::count_if(names, [&](const std::string& name) { return has(name); }) > 1) {
      throw Error(reason, "give only one of them");
    }
  });
}

bool CommandLine::has(const std::string& name) const {
  const CLI::Option* option = app_->get_option_no_throw(name);
  return option != nullptr && !option->empty();
}

void CommandLine::refuse(std::vector<std::string> names, std::string remedy) {
  refused_ = std::move(names);
  refusal_remedy_ = std::move(remedy);
}

bool CommandLine::parse(const Arguments& arguments) {
  try {
    app_->parse(Arguments(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForHelp&) {
    print(app_->help());
    return false;
  } catch (const CLI::ParseError& error) {
    throw Error(error.what(), see_help());
  }
  take_operands();
  for (const auto& check : checks_) check();
  for (const auto& action : actions_) action();
  return true;
}

void CommandLine::take_operands() {
  bool may_be_option = true;
  for (const std::string& word : app_->remaining()) {
    if (may_be_option && word == "--") {
      may_be_option = false;
      continue;
    }
    if (may_be_option && word.starts_with('-') && word != "-") refuse_option(word);
    operands_.push_back(word);
    if (kind_ == Operands::kCommand) may_be_option = false;
  }
}

void CommandLine::refuse_option(const std::string& word) const {
  const std::string typed = word.substr(0, word.find('='));
  // A short option may be followed by its value or by other options, as in -ofile.
  const std::string option = typed.starts_with("--") ? typed : typed.substr(0, 2);
  std::vector<std::string> names;
  for (const CLI::Option* each : app_->get_options()) names.push_back(each->get_name());
  if (std::ranges::count(refused_, option) != 0) {
    throw Error(name() + " has no " + option, refusal_remedy_);
  }
  if (option.starts_with("--no-") && std::ranges::count(names, "--" + option.substr(5)) != 0) {
    throw Error("perf's " + option + " is not an option of `" + name() + "`",
                "leave out --" + option.substr(5));
  }
  if (option.starts_with("--") && std::ranges::count(names, "--no-" + option.substr(2)) != 0) {
    throw Error("perf's " + option + " is not an option of `" + name() + "`",
                "that is the default, so leave it out");
  }
  if (const auto advice = advice_on_perf_option(subcommand_, option)) {
    throw Error("perf's " + option + " is not an option of `" + name() + "`", *advice);
  }
  throw Error("unknown option " + in_quotes(typed), suggestion(typed, names, see_help()));
}

const std::string& CommandLine::name() const { return app_->get_name(); }

std::string CommandLine::see_help() const { return "see `" + name() + " --help`"; }

size_t choice_index(const std::string& option, const std::string& text,
                    const std::vector<std::string>& names) {
  std::string all;
  for (size_t index = 0; index < names.size(); ++index) {
    if (lowercase(names[index]) == lowercase(trimmed(text))) return index;
    all.append(all.empty() ? "choose from " : ", ") += names[index];
  }
  throw Error(option + ": " + in_quotes(text) + " is unknown", suggestion(text, names, all));
}

void print(const std::string& text) {
  if (const int error_number = write_all(STDOUT_FILENO, text)) {
    throw Error::from_errno("cannot write stdout", error_number);
  }
}

}  // namespace perfslice
