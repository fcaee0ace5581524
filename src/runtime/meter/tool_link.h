// This process's end of the memory that it shares with the tool.
#pragma once

#include <cstdint>
#include <string_view>

#include "wire/session.h"

namespace perfslice::runtime {

extern wire::Session* session;
// As Config::is_native(), but it outlasts detach_from_session().
extern constinit bool is_native_pass;

// Returns false if the file is not a session of this version.
bool attach_to_session(int fd, int segment);
int session_segment();
void detach_from_session();
// Whether a fresh runtime could attach, and go on with that channel. System V segments are out of
// reach in another IPC namespace, or for another user.
bool session_reachable(int32_t channel);

bool tool_alive();
void wake_tool();
// Adds a line to the summary.
void notify(std::string_view text);
// The same, for something that goes uncounted.
void report_omission(std::string_view text);

// Takes a new number for this process and locks that byte of the file; see Channel::process.
uint64_t announce_process(int session_fd);
void lock_process_byte(int session_fd, uint64_t process);
void unlock_process_byte(int session_fd, uint64_t process);

// A thread's claim on one channel; empty for a thread that is not counted. The channel is mapped
// over `place`, which the thread has reserved, and stays there until the next thread maps another.
class ChannelClaim {
 public:
  // Waits while all are taken. Stays empty if the tool has gone.
  static ChannelClaim open(int session_fd, uint64_t process, uint64_t place);
  // Takes over the channel that the thread had before execve.
  static ChannelClaim resume(int session_fd, uint64_t process, uint64_t place, int32_t index,
                             uint64_t& former_process);

  wire::Channel* get() const { return channel_; }
  int32_t index() const { return index_; }

  // Another thread may ask, even while the claim is being given up.
  bool waits_for_tool() const {
    const wire::Channel* channel = channel_;
    return channel != nullptr && (channel->waiting_for_room != 0 || channel->fetches.thread_sleeps);
  }
  void say_farewell(wire::Farewell farewell) const {
    if (channel_ != nullptr) channel_->farewell = farewell;
  }

  // Puts zeroed memory at `place`: the channel's seat (wire/fetch_queue.h) if it has one. Returns
  // whether it has.
  bool map_seat(int session_fd, uint64_t place) const;

  void refresh_name() const;
  // The tool takes the totals as final, and gives the channel to another thread.
  void close();

 private:
  wire::Channel* channel_ = nullptr;
  int32_t index_ = -1;
};

}  // namespace perfslice::runtime
