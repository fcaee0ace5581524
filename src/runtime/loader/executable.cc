#include "runtime/loader/executable.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "runtime/loader/elf_file.h"
#include "runtime/support/text.h"

namespace perfslice::runtime {
namespace {

using wire::Departure;

bool is_blank(char character) { return character == ' ' || character == '\t'; }

// Returns 0 or a negated errno.
int64_t check_permission(int directory, const char* path) {
  // Linux 6.14 can apply all of execve's rules, such as that nobody is writing the file.
  constexpr int kExecveCheck = 0x10000;
  const std::array<const char*, 2> arguments = {"", nullptr};
  const int64_t verdict =
      sys(SYS_execveat, directory, path, arguments.data(), &arguments[1], kExecveCheck);
  if (verdict == 0 || verdict == -EACCES || verdict == -ETXTBSY) return verdict;
  const int64_t access = sys(SYS_faccessat2, directory, path, X_OK, AT_EACCESS);
  return access == -ENOSYS || access == -EPERM ? sys(SYS_faccessat, directory, path, X_OK) : access;
}

bool gains_privileges(const UniqueFd& file) {
  struct stat status = {};
  sys(SYS_fstat, file.fd(), &status);
  const int64_t user = sys(SYS_geteuid);
  constexpr mode_t kSetGroup = S_ISGID | S_IXGRP;
  const bool gains =
      ((status.st_mode & S_ISUID) != 0 && status.st_uid != user) ||
      ((status.st_mode & kSetGroup) == kSetGroup && status.st_gid != sys(SYS_getegid)) ||
      (user != 0 && sys(SYS_fgetxattr, file.fd(), "security.capability", nullptr, 0) > 0);
  if (!gains) return false;
  struct statfs mount = {};
  sys(SYS_fstatfs, file.fd(), &mount);
  return (mount.f_flags & ST_NOSUID) == 0 && sys(SYS_prctl, PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1;
}

}  // namespace

Executable::Executable(int directory, const char* path, int flags, const char* file_name) {
  const bool by_descriptor = directory != AT_FDCWD && path[0] != '/';
  if (path[0] == '\0' && (flags & AT_EMPTY_PATH) != 0) {
    program_ = open(AT_FDCWD, Message("/proc/thread-self/fd/", directory).c_str(), 0);
  } else {
    program_ = open(directory, path, flags & AT_SYMLINK_NOFOLLOW);
    missing_ = error_ == ENOENT || error_ == ENOTDIR;
  }
  follow_scripts(file_name, !by_descriptor || sys(SYS_fcntl, directory, F_GETFD) != FD_CLOEXEC);
}

void Executable::follow_scripts(const char* file_name, bool name_survives_exec) {
  for (ScriptLine& line : lines_) {
    if (!program_) return;
    sys(SYS_pread64, program_.fd(), line.data(), line.size(), 0);
    if (line[0] != '#' || line[1] != '!') return examine_elf();
    if (&line == &lines_.back()) return refuse(Departure::kOtherFormat, ELOOP);
    if (!name_survives_exec) return refuse(Departure::kOtherFormat, ENOENT);

    if (script_arguments().empty()) arguments_[--first_argument_] = file_name;
    const char* interpreter = parse_line(line);
    if (interpreter == nullptr) return refuse(Departure::kOtherFormat, ENOEXEC);
    program_ = open(AT_FDCWD, interpreter, 0);
  }
}

UniqueFd Executable::open(int directory, const char* path, int flags) {
  // Opening a device or a pipe would have effects of its own.
  struct stat status = {};
  int64_t verdict = sys(SYS_newfstatat, directory, path, &status, flags);
  if (verdict == 0) verdict = S_ISREG(status.st_mode) ? check_permission(directory, path) : -EACCES;
  if (failed(verdict)) {
    refuse(Departure::kUnreadable, static_cast<int>(-verdict));
    return {};
  }
  UniqueFd file(sys(SYS_openat, directory, path, O_RDONLY | O_CLOEXEC));
  if (!file) {
    refuse(file.error() == EACCES ? Departure::kUnreadable : Departure::kRuntimeUnavailable, 0);
  }
  return file;
}

// Splits the line as the kernel does: an interpreter, and the rest as one argument.
const char* Executable::parse_line(ScriptLine& line) {
  char* const limit = &line.back();
  char* end = std::find(line.data(), limit, '\n');
  char* name = std::find_if_not(&line[2], end, is_blank);
  char* name_end =
      std::find_if(name, end, [](char next) { return next == '\0' || is_blank(next); });
  const bool cut_off = name_end == limit && *limit != '\n' && *limit != '\0' && !is_blank(*limit);
  if (name == name_end || cut_off) return nullptr;

  while (is_blank(end[-1])) --end;
  *end = '\0';
  if (*name_end != '\0') {
    *name_end = '\0';
    arguments_[--first_argument_] = std::find_if_not(name_end + 1, end, is_blank);
  }
  return arguments_[--first_argument_] = name;
}

void Executable::examine_elf() {
  std::array<char, PATH_MAX> path = {};
  {
    const ElfFile elf(program_);
    if (elf.kind() == ElfFile::Kind::kNotElf) return refuse(Departure::kOtherFormat, ENOEXEC);
    if (elf.kind() != ElfFile::Kind::kUsable) return refuse(Departure::kOtherArchitecture, 0);
    if (gains_privileges(program_)) return refuse(Departure::kPrivileged, 0);

    const Elf64_Phdr* wanted = elf.find_segment(PT_INTERP);
    if (wanted == nullptr) return;
    if (wanted->p_filesz < 2 || wanted->p_filesz > path.size() ||
        !program_.read_at(wanted->p_offset, path.data(), wanted->p_filesz) ||
        path[wanted->p_filesz - 1] != '\0') {
      return refuse(Departure::kOtherFormat, ENOEXEC);
    }
  }
  interpreter_ = open(AT_FDCWD, path.data(), 0);
  if (interpreter_ && ElfFile(interpreter_).kind() != ElfFile::Kind::kUsable) {
    refuse(Departure::kOtherFormat, ELIBBAD);
  }
}

void Executable::refuse(Departure why, int error) {
  refusal_ = why;
  error_ = error;
}

}  // namespace perfslice::runtime
