#pragma once

#include <csignal>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "os/descriptor.h"
#include "os/mapping.h"
#include "wire/session.h"

namespace perfslice {

// Owns the memory that is shared with the translated processes. When it goes, those that are left
// see that nobody reads, and run on. There is one at a time.
class SharedSession {
 public:
  SharedSession(const wire::Config& config, bool counting);
  SharedSession(const SharedSession&) = delete;
  SharedSession& operator=(const SharedSession&) = delete;
  ~SharedSession();

  int fd() const { return file_.get(); }
  int segment() const { return segment_; }  // Of the Session, or -1 if that is in the file.
  wire::Session* operator->() const { return session_; }

  wire::Session& operator*() const { return *session_; }

  // Puts a wire::NativePlan in the file.
  void append_plan(std::span<const std::byte> plan);

  // Makes ready the channels that threads are waiting for, or tells them that there are no more.
  void provide_channels();
  wire::Channel& channel(size_t index);
  // See wire/fetch_queue.h. Empty if the channel has none, or the kernel refuses.
  Mapping map_seat(size_t channel) const;
  // Clears it for another thread.
  void recycle(size_t index);

  // Whether the process that writes to the channel has not exited or exec'd another.
  bool writer_alive(const wire::Channel& channel) const;
  void kill_writer(const wire::Channel& channel) const;

  // Sleeps until a thread rings after the doorbell read `seen`, a child of ours ends, or time is
  // up.
  void wait_for_doorbell(uint32_t seen, uint64_t timeout_ns) const;

  std::vector<std::string> notices() const;
  std::vector<std::string> omissions() const;

 private:
  bool map_channel(size_t index);

  Descriptor file_;
  int segment_ = -1;
  bool has_room_for_plan_ = false;
  size_t seat_bytes_;
  size_t seats_ = 0;
  Mapping header_;
  wire::Session* session_ = nullptr;
  std::vector<Mapping> channels_;
  struct sigaction previous_child_action_ = {};
};

void wake_all(const void* futex);

}  // namespace perfslice
