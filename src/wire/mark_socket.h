// How libperfslice gives marks to the perf engine, which has no place inside the program. The tool
// listens on an abstract socket that is named after it, and the library tries those of its
// ancestors. So a program that does not use the library meets no variable and no descriptor.
//
// Each mark is one SOCK_SEQPACKET connection with one message. The thread waits until the tool has
// read its counters and hung up. Programs carry this in their code, so it only ever grows.
#pragma once

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>

#include "wire/host_call.h"

namespace perfslice::wire {

struct MarkMessage {
  HostRequest request = HostRequest::kMark;
  int32_t tid = 0;
  std::array<char, 256> name{};  // Ends with a 0.
};

inline sockaddr_un mark_socket_address(pid_t tool) {
  // Containers may share a network, and with it these names.
  struct stat pid_space {};
  stat("/proc/self/ns/pid", &pid_space);
  sockaddr_un address{.sun_family = AF_UNIX};
  std::snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "perfslice-marks/%lu/%d",
                static_cast<unsigned long>(pid_space.st_ino), tool);
  return address;
}

}  // namespace perfslice::wire
