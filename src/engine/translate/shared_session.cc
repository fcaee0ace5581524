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

// The file is sparse, but the limit on file sizes applies to it. Returns the size that it gets.
uint64_t size_file(int fd, uint64_t wanted) {
  rlimit limit = {};
  getrlimit(RLIMIT_FSIZE, &limit);
  rlimit raised = {RLIM_INFINITY, RLIM_INFINITY};
  if (limit.rlim_cur != RLIM_INFINITY && setrlimit(RLIMIT_FSIZE, &raised) != 0) {
    raised = {limit.rlim_max, limit.rlim_max};
    setrlimit(RLIMIT_FSIZE, &raised);
  }
  const uint64_t size = std::min<uint64_t>(raised.rlim_cur, wanted);
  const bool sized = ftruncate(fd, static_cast<off_t>(size)) == 0;
  setrlimit(RLIMIT_FSIZE, &limit);
  return sized ? size : 0;
}

bool address_space_is_limited() {
  rlimit limit = {};
  getrlimit(RLIMIT_AS, &limit);
  return limit.rlim_cur != RLIM_INFINITY;
}

std::vector<std::string> lines_of(const wire::Notices& notices, std::string_view kind) {
  std::vector<std::string> lines;
  for (const wire::Notices::Line& line : notices.lines) {
    if (!line.ready) continue;
    lines.push_back(printable({line.text.data(), strnlen(line.text.data(), line.text.size())}));
  }
  if (notices.count > notices.lines.size()) {
    lines.push_back(fmt::format("and {} more {}", notices.count - lines.size(), kind));
  }
  return lines;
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
    : file_(memfd_create("perfslice", MFD_CLOEXEC)), seat_bytes_(config.seat_bytes) {
  if (!file_) throw Error::from_errno("cannot create shared memory", errno, kMemoryRemedy);
  const uint64_t all_bytes = wire::seat_offset(config.helpers ? wire::kMostSeats : 0, seat_bytes_);
  const uint64_t file_bytes = size_file(fd(), all_bytes);
  header_ = file_bytes >= sizeof(wire::Session)
                ? Mapping(fd(), sizeof(wire::Session))
                : Mapping::of_new_segment(sizeof(wire::Session), segment_);
  if (!header_) throw Error::from_errno("cannot map shared memory", errno, kMemoryRemedy);

  session_ = reinterpret_cast<wire::Session*>(header_.bytes().data());
  session_->version = wire::kVersion;
  session_->config = config;
  session_->channels_in_file =
      (std::clamp(file_bytes, sizeof(wire::Session), wire::kPlanOffset) - sizeof(wire::Session)) /
      sizeof(wire::Channel);
  session_->seats_in_file = seats_ =
      config.helpers && file_bytes == all_bytes ? wire::kMostSeats : 0;
  has_room_for_plan_ = file_bytes >= wire::kPlanOffset + wire::kMostPlanBytes;
  session_->channels_possible = wire::Session::kMaxChannels;
  if (!address_space_is_limited()) session_->channels_ready = session_->channels_in_file;
  session_->channels_wanted = 1;
  provide_channels();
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

void SharedSession::append_plan(std::span<const std::byte> plan) {
  if (!has_room_for_plan_) {
    throw Error(
        "--passes needs a sparse file of 9 GB in memory, which the limit on file sizes forbids",
        "raise `ulimit -Hf`, or leave out --passes");
  }
  if (plan.empty()) return;
  const Mapping room(fd(), plan.size(), wire::kPlanOffset);
  if (!room) throw Error::from_errno("cannot map shared memory", errno, kMemoryRemedy);
  std::ranges::copy(plan, room.bytes().begin());
}

bool SharedSession::map_channel(size_t index) {
  if (index >= channels_.size()) channels_.resize(index + 1);
  Mapping& mapping = channels_[index];
  if (!mapping) {
    mapping = index < session_->channels_in_file
                  ? Mapping(fd(), sizeof(wire::Channel), wire::channel_offset(index))
                  : Mapping::of_new_segment(sizeof(wire::Channel), session_->segments[index]);
  }
  return static_cast<bool>(mapping);
}

void SharedSession::provide_channels() {
  // Formatting the rows needs memory too.
  constexpr size_t kKeptFree = 4 << 20;
  std::atomic<uint32_t>& ready = session_->channels_ready;
  while (ready < std::min<uint32_t>(session_->channels_wanted, session_->channels_possible)) {
    const Mapping kept_free = ready != 0 ? Mapping(fd(), kKeptFree) : Mapping();
    if ((kept_free || ready == 0) && map_channel(ready)) {
      ++ready;
    } else {
      session_->channels_possible = ready.load();
    }
    wake_all(&ready);
  }
}

wire::Channel& SharedSession::channel(size_t index) {
  if (!map_channel(index))
    throw Error::from_errno("cannot map a thread's counts", errno, kMemoryRemedy);
  return *reinterpret_cast<wire::Channel*>(channels_[index].bytes().data());
}

Mapping SharedSession::map_seat(size_t channel) const {
  return channel < seats_ ? Mapping(fd(), seat_bytes_, wire::seat_offset(channel, seat_bytes_))
                          : Mapping();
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
  return lines_of(session_->notices, "such notices");
}

std::vector<std::string> SharedSession::omissions() const {
  return lines_of(session_->omissions, "threads or processes were not counted in full");
}

void wake_all(const void* futex) { syscall(SYS_futex, futex, FUTEX_WAKE, INT_MAX); }

}  // namespace perfslice
