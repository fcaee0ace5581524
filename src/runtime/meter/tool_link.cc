#include "runtime/meter/tool_link.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include <cstddef>

#include "runtime/support/system.h"
#include "runtime/support/text.h"

namespace perfslice::runtime {
namespace {

using wire::ChannelState;

// Beyond this many, the tool is woken to recycle the channels that have ended.
constexpr int32_t kChannelsAtLeisure = 32;

template <typename T>
T* map_shared(int fd, size_t offset) {
  const int64_t result =
      sys(SYS_mmap, 0, sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
  return failed(result) ? nullptr : pointer_to<T>(result);
}

wire::Channel* map_channel(int fd, int32_t index) {
  auto* channel = map_shared<wire::Channel>(fd, wire::channel_offset(index));
  if (channel != nullptr) sys(SYS_madvise, channel, sizeof *channel, MADV_DONTFORK);
  return channel;
}

void set_lock(int fd, uint64_t process, int16_t type) {
  const struct flock byte = {type, SEEK_SET, static_cast<off_t>(process), 1};
  sys(SYS_fcntl, fd, F_SETLK, &byte);
}

// Returns -1 if there is none.
int32_t claim_free_channel() {
  for (uint32_t index = 0; index < session->config.channel_count; ++index) {
    ChannelState expected = ChannelState::kFree;
    if (session->states[index] != expected ||
        !session->states[index].compare_exchange_strong(expected, ChannelState::kClaimed)) {
      continue;
    }
    uint32_t used = session->channels_used;
    while (used <= index && !session->channels_used.compare_exchange_weak(used, index + 1)) {
    }
    return static_cast<int32_t>(index);
  }
  return -1;
}

bool any_channel_ended() {
  for (uint32_t index = 0; index < session->config.channel_count; ++index) {
    if (session->states[index] != ChannelState::kLive) return true;
  }
  return false;
}

}  // namespace

wire::Session* session = nullptr;

bool attach_to_session(int fd) {
  session = map_shared<wire::Session>(fd, 0);
  return session != nullptr && session->version == wire::kVersion;
}

bool tool_alive() {
  // A mutex starts with its futex, which holds the owner's id.
  const auto* word = reinterpret_cast<const std::atomic<uint32_t>*>(&session->tool_alive);
  return (*word & FUTEX_TID_MASK) != 0;
}

void wake_tool() {
  ++session->doorbell;
  futex_wake_one(&session->doorbell);
}

void notify(std::string_view text) {
  const uint32_t index = session->notice_count++;
  if (index >= session->notices.size()) return;
  assign(session->notices[index].text, text);
  session->notices[index].ready = true;
}

uint64_t announce_process(int session_fd) {
  const uint64_t process = ++session->processes;
  lock_process_byte(session_fd, process);
  return process;
}

void lock_process_byte(int session_fd, uint64_t process) { set_lock(session_fd, process, F_WRLCK); }
void unlock_process_byte(int session_fd, uint64_t process) {
  set_lock(session_fd, process, F_UNLCK);
}

ChannelClaim ChannelClaim::open(int session_fd, uint64_t process) {
  ChannelClaim claim;
  while (tool_alive() && (claim.index_ = claim_free_channel()) < 0 && any_channel_ended()) {
    constexpr uint64_t kPauseNs = 1'000'000;
    wake_tool();
    futex_wait(&session->start, static_cast<uint32_t>(wire::Start::kStarted), kPauseNs);
  }
  if (claim.index_ >= 0) claim.channel_ = map_channel(session_fd, claim.index_);
  if (claim.channel_ == nullptr) {
    if (claim.index_ >= 0) session->states[claim.index_] = ChannelState::kFree;
    notify(Message("thread ", sys(SYS_gettid), " was not counted: it had no room for its counts")
               .view());
    return {};
  }

  // The tool has cleared it.
  claim.channel_->pid = static_cast<int32_t>(sys(SYS_getpid));
  claim.channel_->tid = static_cast<int32_t>(sys(SYS_gettid));
  claim.channel_->process = process;
  claim.channel_->whole = true;
  claim.refresh_name();
  session->states[claim.index_] = ChannelState::kLive;
  return claim;
}

ChannelClaim ChannelClaim::resume(int session_fd, uint64_t process, int32_t index) {
  ChannelClaim claim;
  claim.channel_ = map_channel(session_fd, index);
  if (claim.channel_ == nullptr) return claim;
  claim.index_ = index;
  claim.refresh_name();
  // The threads that execve has ended keep the old number, so the tool sees that they have gone.
  unlock_process_byte(session_fd, claim.channel_->process.exchange(process));
  return claim;
}

bool ChannelClaim::waits_for_tool() const {
  const uint32_t unused = 0;
  const uint64_t word = address_of(channel_) + offsetof(wire::Channel, waiting_for_room);
  // This moves no waiter. It has the kernel compare the word with 1, since the page may be gone and
  // faults are blocked.
  return sys(SYS_futex, word, FUTEX_CMP_REQUEUE, 0, 0, &unused, 1) == 0;
}

void ChannelClaim::refresh_name() const {
  if (channel_ != nullptr) sys(SYS_prctl, PR_GET_NAME, channel_->name.data());
}

void ChannelClaim::close() {
  if (channel_ == nullptr) return;
  refresh_name();
  session->states[index_] = ChannelState::kEnded;
  if (index_ >= kChannelsAtLeisure) wake_tool();
  unmap();
}

void ChannelClaim::unmap() {
  if (channel_ != nullptr) sys(SYS_munmap, channel_, sizeof *channel_);
  *this = {};
}

}  // namespace perfslice::runtime
