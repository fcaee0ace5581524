#include "os/control.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <utility>

#include "core/error.h"
#include "core/text.h"
#include "os/clock.h"

namespace perfslice {
namespace {

constexpr size_t kLongestCommand = 64;
// With the final NUL, as perf sends it: its clients read five bytes.
constexpr std::string_view kAck{"ack\n\0", 5};

// Opened read-write, so that open does not block and we see no EOF when a writer closes.
Descriptor open_fifo(const std::string& path) {
  const std::string remedy = "make it with mkfifo";
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 && !S_ISFIFO(status.st_mode)) {
    throw Error("--control: " + in_quotes(path) + " is not a FIFO", remedy);
  }
  Descriptor fifo(open(path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
  if (!fifo) throw Error::from_errno("--control: cannot open " + in_quotes(path), errno, remedy);
  return fifo;
}

Descriptor borrow(const std::string& number, int wrong_mode) {
  Descriptor copy(fcntl(std::stoi(number), F_DUPFD_CLOEXEC, 0));
  if (!copy || (fcntl(copy.get(), F_GETFL) & O_ACCMODE) == wrong_mode) {
    throw Error("--control: descriptor " + number + " is not open for " +
                    (wrong_mode == O_WRONLY ? "reading" : "writing"),
                "open it first, as in `exec " + number + "<>FIFO`");
  }
  return copy;
}

bool is_ready(const Descriptor& descriptor, short events) {
  pollfd wanted{.fd = descriptor.get(), .events = events};
  return descriptor && poll_for({&wanted, 1}, 0);
}

}  // namespace

Control::Control(const Job& job) : enabled_(!job.start_disabled), ever_enabled_(enabled_) {
  if (!job.control) return;
  const auto& [commands, acks, descriptors] = *job.control;
  commands_ = descriptors ? borrow(commands, O_WRONLY) : open_fifo(commands);
  if (!acks.empty()) acks_ = descriptors ? borrow(acks, O_RDONLY) : open_fifo(acks);
}

void Control::serve(const std::function<void()>& switched) {
  if (!is_ready(commands_, POLLIN)) return;
  std::array<char, 512> bytes{};
  const ssize_t size = read(commands_.get(), bytes.data(), bytes.size());
  if (size == 0) commands_.reset();
  for (ssize_t at = 0; at < size; ++at) {
    if (bytes[at] == '\n' || bytes[at] == '\0') {
      obey(std::exchange(line_, {}), switched);
    } else if (line_.size() < kLongestCommand) {
      line_ += bytes[at];
    }
  }
  // perf takes a command without its newline too.
  if (line_ == "enable" || line_ == "disable" || line_ == "ping") {
    obey(std::exchange(line_, {}), switched);
  }
}

void Control::obey(const std::string& command, const std::function<void()>& switched) {
  const std::string word = lowercase(trimmed(command));
  if (word.empty()) return;
  if (word == "enable" || word == "disable") {
    const bool wanted = word == "enable";
    ever_enabled_ |= wanted;
    if (std::exchange(enabled_, wanted) != wanted) switched();
  } else if (word != "ping" && first_unknown_.empty()) {
    first_unknown_ = command;
  }
  // An unknown command is answered too, or its sender would wait for ever.
  if (is_ready(acks_, POLLOUT)) write_all(acks_.get(), kAck);
}

void Control::add_notices(std::vector<std::string>& notices) const {
  if (!ever_enabled_) notices.emplace_back("--control never said enable, so nothing was counted");
  if (!first_unknown_.empty()) {
    notices.push_back("--control ignored " + in_quotes(first_unknown_) +
                      "; it knows enable, disable and ping");
  }
}

}  // namespace perfslice
