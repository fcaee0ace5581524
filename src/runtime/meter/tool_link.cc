#include "runtime/meter/tool_link.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>

#include <cstddef>

#include "runtime/support/lock.h"
#include "runtime/support/own_memory.h"
#include "runtime/support/system.h"
#include "runtime/support/text.h"

namespace perfslice::runtime {
namespace {

using wire::ChannelState;

// Beyond this many channels, the tool is woken to recycle those that have ended.
constexpr int32_t kChannelsAtLeisure = 32;

int own_session_segment = -1;
constinit OwnRange session_memory;

// In another IPC namespace, the number may be that of a segment of the program's.
bool is_our_segment(int segment, size_t size) {
  shmid_ds status = {};
  return !failed(sys(SYS_shmctl, segment, IPC_STAT, &status)) && status.shm_segsz == size &&
         (status.shm_perm.mode & SHM_DEST) != 0;
}

// Maps the System V segment, or the file if that is -1. `place` is 0 for anywhere.
template <typename T>
T* map_shared(uint64_t place, int fd, size_t offset, int segment) {
  if (segment < 0) {
    const int flags = MAP_SHARED | (place != 0 ? MAP_FIXED : 0);
    return pointer_to<T>(map_pages(place, sizeof(T), PROT_READ | PROT_WRITE, flags, fd, offset));
  }
  if (!is_our_segment(segment, sizeof(T))) return nullptr;
  const int64_t result = sys(SYS_shmat, segment, place, place != 0 ? SHM_REMAP : 0);
  return failed(result) ? nullptr : pointer_to<T>(result);
}

int segment_of(int32_t channel) {
  return static_cast<uint32_t>(channel) < session->channels_in_file ? -1
                                                                    : session->segments[channel];
}

wire::Channel* map_channel(int fd, uint64_t place, int32_t index) {
  return map_shared<wire::Channel>(place, fd, wire::channel_offset(index), segment_of(index));
}

void add_line(wire::Notices& notices, std::string_view text) {
  const uint32_t index = notices.count++;
  if (index >= notices.lines.size()) return;
  assign(notices.lines[index].text, text);
  notices.lines[index].ready = true;
}

void set_lock(int fd, uint64_t process, int16_t type) {
  const struct flock byte = {type, SEEK_SET, static_cast<off_t>(process), 1};
  sys(SYS_fcntl, fd, F_SETLK, &byte);
}

// Returns -1 if there is none.
int32_t claim_free_channel() {
  for (uint32_t index = 0; index < session->channels_ready; ++index) {
    ChannelState expected = ChannelState::kFree;
    if (session->states[index] != expected ||
        !session->states[index].compare_exchange_strong(expected, ChannelState::kClaimed)) {
      continue;
    }
    raise_to(session->channels_used, index + 1);
    return static_cast<int32_t>(index);
  }
  return -1;
}

// Returns whether the tool will free one, or make one ready.
bool ask_for_channel() {
  if (const uint32_t ready = session->channels_ready; ready < session->channels_possible) {
    session->channels_wanted = ready + 1;
    return true;
  }
  for (uint32_t index = 0; index < session->channels_ready; ++index) {
    if (session->states[index] != ChannelState::kLive) return true;
  }
  return false;
}

}  // namespace

wire::Session* session = nullptr;
constinit bool is_native_pass = false;

bool attach_to_session(int fd, int segment) {
  own_session_segment = segment;
  session = map_shared<wire::Session>(0, fd, 0, segment);
  if (session == nullptr) return false;
  own_memory.add(session_memory, pages_of(address_of(session), sizeof *session));
  is_native_pass = session->config.is_native();
  return session->version == wire::kVersion;
}

int session_segment() { return own_session_segment; }

void detach_from_session() { own_memory.cut(session_memory, 0); }

bool session_reachable(int32_t channel) {
  return (own_session_segment < 0 || is_our_segment(own_session_segment, sizeof *session)) &&
         (segment_of(channel) < 0 || is_our_segment(segment_of(channel), sizeof(wire::Channel)));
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

void notify(std::string_view text) { add_line(session->notices, text); }

void report_omission(std::string_view text) { add_line(session->omissions, text); }

uint64_t announce_process(int session_fd) {
  const uint64_t process = ++session->processes;
  lock_process_byte(session_fd, process);
  return process;
}

void lock_process_byte(int session_fd, uint64_t process) { set_lock(session_fd, process, F_WRLCK); }
void unlock_process_byte(int session_fd, uint64_t process) {
  set_lock(session_fd, process, F_UNLCK);
}

ChannelClaim ChannelClaim::open(int session_fd, uint64_t process, uint64_t place) {
  ChannelClaim claim;
  while (tool_alive() && (claim.index_ = claim_free_channel()) < 0 && ask_for_channel()) {
    constexpr uint64_t kPauseNs = 1'000'000;
    const uint32_t ready = session->channels_ready;
    wake_tool();
    futex_wait(&session->channels_ready, ready, kPauseNs);
  }
  if (claim.index_ >= 0) claim.channel_ = map_channel(session_fd, place, claim.index_);
  if (claim.channel_ == nullptr) {
    if (claim.index_ >= 0) session->states[claim.index_] = ChannelState::kFree;
    report_omission(Message("thread ", sys(SYS_gettid), " was not counted: ",
                            claim.index_ >= 0
                                ? "it could not map the memory for its counts"
                                : "there was no memory for the counts of so many threads at once; "
                                  "raise `ulimit -v` and `ulimit -f`")
                        .view());
    return {};
  }

  // The tool has zeroed the channel.
  claim.channel_->pid = static_cast<int32_t>(sys(SYS_getpid));
  claim.channel_->tid = static_cast<int32_t>(sys(SYS_gettid));
  claim.channel_->process = process;
  claim.channel_->whole = true;
  claim.refresh_name();
  session->states[claim.index_] = ChannelState::kLive;
  return claim;
}

ChannelClaim ChannelClaim::resume(int session_fd, uint64_t process, uint64_t place, int32_t index,
                                  uint64_t& former_process) {
  ChannelClaim claim;
  claim.channel_ = map_channel(session_fd, place, index);
  if (claim.channel_ == nullptr) {
    report_omission(
        Message("thread ", sys(SYS_gettid),
                " was not counted after execve: it could not map the memory for its counts")
            .view());
    return claim;
  }
  claim.index_ = index;
  claim.say_farewell(wire::Farewell::kNone);
  claim.refresh_name();
  // The threads that execve has ended keep the old number, so the tool sees that they have gone.
  former_process = claim.channel_->process.exchange(process);
  unlock_process_byte(session_fd, former_process);
  return claim;
}

bool ChannelClaim::map_seat(int session_fd, uint64_t place) const {
  constexpr int kReadWrite = PROT_READ | PROT_WRITE;
  const uint64_t bytes = session->config.seat_bytes;
  const uint64_t offset = wire::seat_offset(index_, bytes);
  const bool seated =
      channel_ != nullptr && static_cast<uint32_t>(index_) < session->seats_in_file &&
      !failed(sys(SYS_fallocate, session_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset,
                  bytes)) &&
      map_pages(place, bytes, kReadWrite, MAP_SHARED | MAP_FIXED, session_fd, offset) != 0;
  // Another thread's seat may still be there, as after a fork.
  if (!seated) reserve_memory(bytes, kReadWrite, place, MAP_FIXED);
  return seated;
}

void ChannelClaim::refresh_name() const {
  if (channel_ != nullptr) sys(SYS_prctl, PR_GET_NAME, channel_->name.data());
}

void ChannelClaim::close() {
  if (channel_ == nullptr) return;
  refresh_name();
  session->states[index_] = ChannelState::kEnded;
  if (index_ >= kChannelsAtLeisure) wake_tool();
  *this = {};
}

}  // namespace perfslice::runtime
