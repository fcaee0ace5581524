#include "os/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>

#include "core/text.h"
#include "os/clock.h"
#include "os/signals.h"

namespace perfslice {
namespace {

constexpr uint64_t kGlanceNs = 1'000'000;

bool is_regular(int fd) {
  struct stat info {};
  return fstat(fd, &info) == 0 && S_ISREG(info.st_mode);
}

bool has_inode(int fd, const struct stat& other) {
  struct stat info {};
  return fstat(fd, &info) == 0 && info.st_dev == other.st_dev && info.st_ino == other.st_ino;
}

const char* open_remedy(int error_number) {
  if (error_number == ENOENT) return "create its folder, or give -o another path";
  if (error_number == EISDIR) return "give -o the name of a file";
  return "give -o a path that you can write";
}

// A pipe with any room takes this much at once, and never mixes it with the program's own output.
std::string_view atomic_piece(std::string_view text) {
  if (text.size() <= PIPE_BUF) return text;
  const size_t newline = text.rfind('\n', PIPE_BUF - 1);
  return text.substr(0, newline == std::string_view::npos ? PIPE_BUF : newline + 1);
}

}  // namespace

OutputFile::OutputFile(const std::string& path, bool append, mode_t mode) : name_(in_quotes(path)) {
  const int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | (append ? O_APPEND : 0);
  owned_.reset(open(path.c_str(), flags | O_EXCL, mode));
  if (owned_) {
    created_path_ = path;
  } else if (errno == EEXIST) {
    owned_.reset(open(path.c_str(), flags, mode));
  }
  if (!owned_) throw Error::from_errno("cannot write " + name_, errno, open_remedy(errno));
  fd_ = owned_.get();
  regular_ = is_regular(fd_);
  // With `-o /dev/stdout >file`, a second offset would overwrite what the program writes.
  for (const int standard : {STDOUT_FILENO, STDERR_FILENO}) {
    if (regular_ && is_same_file(standard)) fd_ = standard;
  }
  truncate_ = regular_ && !append && fd_ == owned_.get();
}

OutputFile::OutputFile(int fd, const std::string& name)
    : name_(name), fd_(fd), regular_(is_regular(fd)) {
  const int flags = fcntl(fd, F_GETFL);
  // A closed stderr could not show the refusal, so the program runs and the status tells.
  if ((flags < 0 || (flags & O_ACCMODE) == O_RDONLY) && fd != STDERR_FILENO) {
    throw Error(name + " is not open for writing", "redirect it in the shell, or use -o FILE");
  }
}

OutputFile::~OutputFile() {
  if (!created_path_.empty()) unlink(created_path_.c_str());
}

bool OutputFile::claim() {
  // Unlike flock's, this lock does not pass to helper processes, which may outlive us.
  struct flock whole = {.l_type = F_WRLCK};
  // Some cluster file systems have no locks.
  if (fcntl(fd_, F_SETLK, &whole) == 0 || (errno != EAGAIN && errno != EACCES)) return true;
  created_path_.clear();
  return false;
}

void OutputFile::commit() {
  if (truncate_ && created_path_.empty() && ftruncate(fd_, 0) != 0) fail(errno);
  created_path_.clear();
  truncate_ = false;
}

void OutputFile::write(std::string_view text) {
  if (failure_) return;
  if (regular_) {
    if (const int error_number = write_all(fd_, text)) fail(error_number);
    return;
  }
  if (unsent_.empty()) earlier_requests_ = end_requests();
  unsent_ += text;
  waits_ ? drain() : static_cast<void>(send(0));
}

bool OutputFile::catch_up() {
  waits_ = false;
  if (send(kGlanceNs)) return true;
  give_up_if_interrupted();
  return false;
}

void OutputFile::drain() {
  waits_ = true;
  while (!send(kGlanceNs)) give_up_if_interrupted();
}

// Writes as long as the reader makes room, and waits for that at most once.
bool OutputFile::send(uint64_t timeout_ns) {
  pollfd writable{.fd = fd_, .events = POLLOUT};
  while (sent_ < unsent_.size() && !failure_) {
    if (!poll_for({&writable, 1}, std::exchange(timeout_ns, 0))) return false;
    const std::string_view piece = atomic_piece(std::string_view(unsent_).substr(sent_));
    if (const int error_number = write_all(fd_, piece)) fail(error_number);
    sent_ += piece.size();
    earlier_requests_ = end_requests();
    deadline_ns_.reset();
  }
  unsent_.clear();
  sent_ = 0;
  return true;
}

// A reader that has stopped reading must not make us deaf to Ctrl-C.
void OutputFile::give_up_if_interrupted() {
  constexpr uint64_t kPatienceNs = 2'000'000'000;
  if (!deadline_ns_ && end_requests() != earlier_requests_)
    deadline_ns_ = monotonic_ns() + kPatienceNs;
  if (deadline_ns_ && monotonic_ns() > *deadline_ns_) {
    failure_ = Error("interrupted while the reader of " + name_ + " was not reading",
                     "the output is incomplete");
  }
}

void OutputFile::fail(int error_number) {
  if (failure_) return;
  failure_ = Error::from_errno(
      "cannot write " + name_, error_number,
      error_number == EPIPE
          ? "the output is incomplete: read it to the end, or use --interval-count"
          : "the output is incomplete: make room, give -o another file, or use a longer interval");
}

std::optional<Error> OutputFile::finish() {
  drain();
  // NFS reports a full disk only here.
  if (owned_ && ::close(owned_.release()) != 0) fail(errno);
  return failure_;
}

void OutputFile::close() {
  if (const std::optional<Error> failure = finish()) throw Error(*failure);
}

void OutputFile::check_spares(const std::string& program) const {
  if (!regular_ || !is_same_file(program)) return;
  throw Error("the output would overwrite the program " + in_quotes(program),
              "give -o another file");
}

bool OutputFile::is_same_file(int fd) const {
  struct stat other {};
  return fstat(fd, &other) == 0 && has_inode(fd_, other);
}

bool OutputFile::is_same_file(const std::string& path) const {
  struct stat other {};
  return stat(path.c_str(), &other) == 0 && has_inode(fd_, other);
}

void tell(const std::string& message, bool as_comment) {
  write_all(STDERR_FILENO,
            (as_comment ? "# perfslice: " : "perfslice: ") + printable(message) + "\n");
}

}  // namespace perfslice
