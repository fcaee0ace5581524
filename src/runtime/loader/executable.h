#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "runtime/support/system.h"
#include "wire/channel.h"

namespace perfslice::runtime {

// What execve would run for a path: it follows `#!` lines, and opens the ELF program and its
// interpreter.
class Executable {
 public:
  // `flags` are execveat's. `file_name` is what a script's interpreter is told, and must outlive
  // this.
  Executable(int directory, const char* path, int flags, const char* file_name);
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;

  // Why we cannot translate it, if we cannot. The kernel may still be able to run it.
  wire::Departure refusal() const { return refusal_; }
  // The errno with which the kernel will most likely fail, or 0.
  int error() const { return error_; }
  // The path itself does not exist, as opposed to an interpreter.
  bool missing() const { return missing_; }

  const UniqueFd& program() const { return program_; }
  const UniqueFd& interpreter() const { return interpreter_; }
  UniqueFd take_program() { return std::move(program_); }
  UniqueFd take_interpreter() { return std::move(interpreter_); }

  // For a script, what takes the place of argv[0].
  std::span<const char* const> script_arguments() const {
    return std::span(arguments_).subspan(first_argument_);
  }

 private:
  static constexpr size_t kMaxScripts = 5;
  using ScriptLine = std::array<char, 256>;

  UniqueFd open(int directory, const char* path, int flags);
  void follow_scripts(const char* file_name, bool name_survives_exec);
  const char* parse_line(ScriptLine& line);
  void examine_elf();
  void refuse(wire::Departure why, int error);

  wire::Departure refusal_ = wire::Departure::kNone;
  int error_ = 0;
  bool missing_ = false;
  UniqueFd program_;
  UniqueFd interpreter_;
  std::array<ScriptLine, kMaxScripts + 1> lines_ = {};
  std::array<const char*, 2 * kMaxScripts + 1> arguments_ = {};  // Filled from the end.
  size_t first_argument_ = arguments_.size();
};

}  // namespace perfslice::runtime
