#include "engine/translate/shared_session.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstring>

#include "core/error.h"
#include "core/text.h"

namespace perfslice {
namespace {

constexpr const char* kMemoryRemedy = "raise `ulimit -v` and `ulimit -n`, or use --engine step";

std::atomic<uint32_t>* doorbell_for_sigchld = nullptr;

void ring_doorbell(int /*signal*/) { ++*doorbell_for_sigchld; }

// The file is sparse, but the limit on file sizes applies to it. Returns how many channels it has.
uint32_t size_file(int fd) {
  rlimit limit = {};
  getrlimit(RLIMIT_FSIZE, &limit);
  rlimit raised = {RLIM_INFINITY, RLIM_INFINITY};
  if (limit.rlim_cur != RLIM_INFINITY && setrlimit(RLIMIT_FSIZE, &raised) != 0) {
    raised = {limit.rlim_max, limit.rlim_max};
    setrlimit(RLIMIT_FSIZE, &raised);
  }
  const uint64_t room =
      raised.rlim_cur - std::min<uint64_t>(raised.rlim_cur, sizeof(wire::Session));
  const size_t channels = std::min(room / sizeof(wire::Channel), wire::Session::kMaxChannels);
  const bool sized =
      channels != 0 && ftruncate(fd, static_cast<off_t>(wire::channel_offset(channels))) == 0;
  setrlimit(RLIMIT_FSIZE, &limit);
  if (!sized) {
    throw Error(
        "the limit on file sizes leaves no room for the translator's shared memory",
        fmt::format("raise `ulimit -f` to at least {} KiB", wire::channel_offset(1) / 1024));
  }
  return channels;
}

void hold_robustly(pthread_mutex_t& mutex) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&mutex, &attributes);
  pthread_mutex_lock(&mutex);
}

}  // namespace

SharedSession::SharedSession(const wire::Config& config, bool counting)
    : file_(memfd_create("perfslice", MFD_CLOEXEC)) {
  if (!file_) throw Error::from_errno("cannot create shared memory", errno, kMemoryRemedy);
  const uint32_t channels = size_file(fd());
  header_ = Mapping(fd(), sizeof(wire::Session));
  if (!header_) throw Error::from_errno("cannot map shared memory", errno, kMemoryRemedy);

  session_ = reinterpret_cast<wire::Session*>(header_.bytes().data());
  session_->version = wire::kVersion;
  session_->config = config;
  session_->config.channel_count = channels;
  session_->counting = counting;
  hold_robustly(session_->tool_alive);

  doorbell_for_sigchld = &session_->doorbell;
  struct sigaction action = {};
  action.sa_handler = ring_doorbell;
  action.sa_flags = SA_RESTART | SA_NOCLDSTOP;
  sigaction(SIGCHLD, &action, &previous_child_action_);
}

SharedSession::~SharedSession() {
  sigaction(SIGCHLD, &previous_child_action_, nullptr);
  pthread_mutex_unlock(&session_->tool_alive);
}

wire::Channel& SharedSession::channel(size_t index) {
  if (index >= channels_.size()) channels_.resize(index + 1);
  Mapping& mapping = channels_[index];
  if (!mapping) mapping = Mapping(fd(), sizeof(wire::Channel), wire::channel_offset(index));
  if (!mapping) throw Error::from_errno("cannot map a thread's counts", errno, kMemoryRemedy);
  return *reinterpret_cast<wire::Channel*>(mapping.bytes().data());
}

void SharedSession::recycle(size_t index) {
  std::ranges::fill(channels_[index].bytes().first(offsetof(wire::Channel, ring)), std::byte{0});
  session_->states[index] = wire::ChannelState::kFree;
}

bool SharedSession::writer_alive(const wire::Channel& channel) const {
  const uint32_t relocks = session_->relocks_done;
  const uint64_t process = channel.process;
  struct flock byte = {F_WRLCK, SEEK_SET, static_cast<off_t>(process), 1};
  const bool unlocked = fcntl(fd(), F_GETLK, &byte) == 0 && byte.l_type == F_UNLCK;
  return !unlocked || channel.process != process || session_->relocks_begun != relocks;
}

// The lock tells its id as we know it, whatever its PID namespace.
void SharedSession::kill_writer(const wire::Channel& channel) const {
  struct flock byte = {F_WRLCK, SEEK_SET, static_cast<off_t>(channel.process), 1};
  if (fcntl(fd(), F_GETLK, &byte) == 0 && byte.l_type != F_UNLCK && byte.l_pid > 0) {
    kill(byte.l_pid, SIGKILL);
  }
}

void SharedSession::wait_for_doorbell(uint32_t seen, uint64_t timeout_ns) const {
  constexpr uint64_t kNsPerSecond = 1'000'000'000;
  const timespec timeout = {static_cast<time_t>(timeout_ns / kNsPerSecond),
                            static_cast<int64_t>(timeout_ns % kNsPerSecond)};
  syscall(SYS_futex, &session_->doorbell, FUTEX_WAIT, seen, &timeout);
}

std::vector<std::string> SharedSession::notices() const {
  std::vector<std::string> lines;
  for (const wire::Notice& notice : session_->notices) {
    if (!notice.ready) continue;
    lines.push_back(
        printable({notice.text.data(), strnlen(notice.text.data(), notice.text.size())}));
  }
  if (session_->notice_count > session_->notices.size()) {
    lines.push_back(fmt::format("and {} more such notices", session_->notice_count - lines.size()));
  }
  return lines;
}

void wake_all(const void* futex) { syscall(SYS_futex, futex, FUTEX_WAKE, INT_MAX); }

}  // namespace perfslice
