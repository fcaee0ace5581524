#include "os/privileged_exec.h"

#include <elf.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstring>
#include <filesystem>

#include "os/command.h"
#include "os/descriptor.h"
#include "os/tracee.h"

namespace perfslice {
namespace {

std::string program_link(pid_t tid) { return fmt::format("/proc/{}/exe", tid); }

#ifdef __x86_64__
// The path that was given to execve.
std::string exec_path(pid_t tid) {
  const std::string vector = read_file(fmt::format("/proc/{}/auxv", tid)).value_or("");
  std::array<char, PATH_MAX + 1> path{};
  Elf64_auxv_t entry{};
  for (size_t at = 0; at + sizeof entry <= vector.size(); at += sizeof entry) {
    std::memcpy(&entry, &vector[at], sizeof entry);
    if (entry.a_type != AT_EXECFN) continue;
    tracee::read(tid, entry.a_un.a_val, std::as_writable_bytes(std::span(path).first(PATH_MAX)));
  }
  return path.data();
}

// Prefers the path that execve was given, since it sets the process's name. But that path may be a
// script's, or a closed descriptor's.
std::string path_to_repeat(pid_t tid) {
  const std::string given = exec_path(tid);
  const std::string seen_from_here =
      fmt::format("/proc/{}/{}/{}", tid, given.starts_with('/') ? "root" : "cwd", given);
  std::error_code error;
  if (std::filesystem::equivalent(seen_from_here, program_link(tid), error)) return given;
  return std::filesystem::read_symlink(program_link(tid), error);
}
#endif

}  // namespace

bool was_denied_privileges(pid_t tid) {
  // A process with no_new_privs set would not have gained the privileges anyway.
  return geteuid() != 0 && gains_privileges(program_link(tid)) &&
         read_file(fmt::format("/proc/{}/status", tid), 1 << 16)
                 .value_or("")
                 .find("\nNoNewPrivs:\t1") == std::string::npos;
}

bool runs_unreadable_program(pid_t tid) {
  return access(program_link(tid).c_str(), F_OK) != 0 && errno == EACCES;
}

#ifdef __x86_64__

bool repeat_exec(pid_t tid) {
  constexpr std::array<uint8_t, 19> kCode = {
      0xb8, 59,  0, 0, 0, 0x0f, 0x05,  // execve, with the arguments that are set below.
      0xbf, 126, 0, 0, 0,              // Should that fail,
      0xb8, 231, 0, 0, 0, 0x0f, 0x05,  // exit_group(126).
  };
  auto state = tracee::registers(tid);
  if (!state || !tracee::is_64_bit(*state)) return false;
  const std::optional<uint64_t> argument_count = tracee::read_word(tid, state->rsp);
  const std::string path = path_to_repeat(tid);
  if (!argument_count || path.empty()) return false;

  state->rdi = state->rsp - (path.size() + 1);
  state->rsi = state->rsp + sizeof(uint64_t);
  state->rdx = state->rsi + (*argument_count + 1) * sizeof(uint64_t);
  if (!tracee::write(tid, state->rdi, std::as_bytes(std::span(path.c_str(), path.size() + 1))) ||
      !tracee::write(tid, state->rip, std::as_bytes(std::span(kCode)))) {
    return false;
  }
  tracee::set_registers(tid, *state);
  return true;
}

#else

bool repeat_exec(pid_t /*tid*/) { return false; }

#endif

}  // namespace perfslice
