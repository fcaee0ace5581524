// Speaks wire/host_call.h without the library, whose loading is millions of single steps.
#include <csignal>
#include <cstdio>
#include <cstring>

#include "api/host.h"

namespace {

using perfslice::api::call_host;
using namespace perfslice::wire;

#define MARKER(number) asm volatile(".long %c0, %c1" : : "i"(kMarkerOpcode), "i"(number) : "memory")
#define LOOP(turns) asm volatile("mov $" #turns ", %%ecx; 1: dec %%ecx; jnz 1b" ::: "rcx", "cc")

HostCall named(HostRequest request, const char* name) {
  HostCall call{
      .request = request, .address = reinterpret_cast<uintptr_t>(name), .size = std::strlen(name)};
  call_host(call);
  return call;
}

uint32_t event;
uint64_t seen[8];
int calls = 0;

uint64_t count() {
  uint64_t value = event;
  HostCall call{
      .request = HostRequest::kRead, .address = reinterpret_cast<uintptr_t>(&value), .size = 1};
  call_host(call);
  return value;
}

}  // namespace

int main() {
  MARKER(kMarkerEnter);
  const HostCall opened = named(HostRequest::kOpen, "instructions");
  event = opened.event;
  std::signal(SIGUSR1, [](int) { seen[calls++ % 8] = count(); });
  HostCall alarm{.request = HostRequest::kSetAlarm,
                 .count = 50,
                 .event = event,
                 .signal = SIGUSR1,
                 .flags = kAlarmRepeats | kAlarmUncounted};
  call_host(alarm);
  named(HostRequest::kBeginRegion, "loop");
  const uint64_t start = count();
  MARKER(kMarkerLeave);
  LOOP(80);
  MARKER(kMarkerEnter);
  named(HostRequest::kEndRegion, "");
  std::printf("%s %lu, alarms", opened.name, count() - start);
  for (int call = 0; call < calls; ++call) std::printf(" %lu", seen[call % 8] - start);
  std::printf(", unknown %d\n", named(HostRequest::kOpen, "nothing").result);
}
