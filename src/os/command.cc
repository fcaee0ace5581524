#include "os/command.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string_view>

#include "core/text.h"
#include "os/descriptor.h"

namespace perfslice {
namespace {

constexpr const char* kShell = "/bin/sh";
constexpr const char* kDefaultSearchPath = "/bin:/usr/bin";

// 0, or the reason that `path` cannot be executed.
int check_executable(const std::string& path) {
  struct stat info {};
  if (stat(path.c_str(), &info) != 0) return errno;
  if (S_ISDIR(info.st_mode)) return EISDIR;
  if (!S_ISREG(info.st_mode)) return EACCES;
  return faccessat(AT_FDCWD, path.c_str(), X_OK, AT_EACCESS) == 0 ? 0 : errno;
}

std::string search_path(const std::string& name) {
  const char* variable = std::getenv("PATH");
  const std::string_view folders = variable != nullptr ? variable : kDefaultSearchPath;
  std::string denied;
  for (size_t start = 0; start <= folders.size();) {
    const size_t end = std::min(folders.find(':', start), folders.size());
    std::string path(end == start ? "." : folders.substr(start, end - start));
    path.append("/").append(name);
    const int error = check_executable(path);
    if (error == 0) return path;
    if (error == EACCES && denied.empty() && access(path.c_str(), F_OK) == 0) denied = path;
    start = end + 1;
  }
  if (!denied.empty()) throw exec_error(denied, EACCES);
  throw Error(in_quotes(name) + ": command not found",
              check_executable(name) == 0 ? "for the file in this folder, write ./" + name
                                          : "check its spelling and PATH, or give its path",
              kStatusNotFound);
}

// Shells take a NUL in the first line as the mark of a binary file.
bool needs_shell(std::string_view head) {
  if (head.starts_with("#!") || head.starts_with(ELFMAG)) return false;
  return head.substr(0, head.find('\n')).find('\0') == std::string_view::npos;
}

}  // namespace

Program resolve_command(const std::vector<std::string>& argv) {
  const std::string& name = argv.at(0);
  Program program{name.find('/') == std::string::npos ? search_path(name) : name, argv};
  if (const int error = check_executable(program.path)) throw exec_error(program.path, error);

  const auto head = read_file(program.path, 256);
  if (head && needs_shell(*head)) {
    program.argv[0] = program.path;
    program.argv.insert(program.argv.begin(), kShell);
    program.path = kShell;
  }
  return program;
}

bool gains_privileges(const std::string& path) {
  struct stat info {};
  if (stat(path.c_str(), &info) != 0) return false;
  const bool other_user = (info.st_mode & S_ISUID) != 0 && info.st_uid != geteuid();
  const bool other_group = (info.st_mode & S_ISGID) != 0 && info.st_gid != getegid();
  const bool capabilities =
      geteuid() != 0 && getxattr(path.c_str(), "security.capability", nullptr, 0) > 0;
  if (!other_user && !other_group && !capabilities) return false;

  struct statvfs mount {};
  const bool nosuid = statvfs(path.c_str(), &mount) == 0 && (mount.f_flag & ST_NOSUID) != 0;
  const bool script = read_file(path, 2) == "#!";
  return !nosuid && !script && prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1;
}

Error exec_error(const std::string& path, int error_number) {
  const std::string operation = "cannot execute " + in_quotes(path);
  const bool missing = error_number == ENOENT || error_number == ENOTDIR;
  if (missing && access(path.c_str(), F_OK) == 0) {
    return Error(operation + ": its interpreter is missing",
                 "check its #! line (a DOS line ending too) or its dynamic loader",
                 kStatusNotFound);
  }
  const char* remedy = "check the path";
  if (error_number == EACCES) remedy = "check its permissions (chmod +x) and the mount's noexec";
  if (error_number == EISDIR) remedy = "name a program inside it";
  if (error_number == ENOEXEC) remedy = "give a program built for this machine, or a script";
  if (error_number == ETXTBSY) remedy = "wait until nothing has it open for writing";
  if (error_number == E2BIG) remedy = "shorten the arguments or the environment";
  return Error::from_errno(operation, error_number, remedy,
                           missing ? kStatusNotFound : kStatusCannotExecute);
}

}  // namespace perfslice
