#include "runtime/control/valgrind_requests.h"

#include <array>
#include <string_view>

#include "runtime/support/guest_memory.h"
#include "runtime/threads/registry.h"

namespace perfslice::runtime {
namespace {

enum ValgrindRequest : uint32_t {
  kRunningOnValgrind = 0x1001,
  kDumpStats = 'C' << 24 | 'T' << 16,
  kZeroStats,
  kToggleCollect,
  kDumpStatsAt,
  kStartCallgrind,
  kStopCallgrind,
  kStartCachegrind = 'C' << 24 | 'G' << 16,
  kStopCachegrind,
};

void mark_stats(Thread& thread, wire::MarkHeader::Kind kind, uint64_t text) {
  std::array<char, wire::MarkHeader::kLongestName> name;
  size_t size = 0;
  while (text != 0 && size < name.size() && read_guest(text + size, name[size]) && name[size] != 0)
    ++size;
  start_running(thread);
  thread.meter.mark(kind, {name.data(), size});
  stop_running(thread);
}

}  // namespace

void serve_valgrind_request(Thread& thread) {
  std::array<uint64_t, 2> words = {};
  read_guest(thread.gpr(kRax), words);
  const auto request = static_cast<uint32_t>(words[0]);
  if (request == kRunningOnValgrind) {
    thread.gpr(kRdx) = 1;
  } else if (request == kToggleCollect) {
    thread.scope.collection_toggled = !thread.scope.collection_toggled;
  } else if (request == kStartCallgrind || request == kStartCachegrind) {
    Scope::instrumentation_toggled = !session->config.instruments_at_start;
  } else if (request == kStopCallgrind || request == kStopCachegrind) {
    Scope::instrumentation_toggled = session->config.instruments_at_start;
  } else if (request == kZeroStats) {
    mark_stats(thread, wire::MarkHeader::kZero, 0);
  } else if (request == kDumpStats || request == kDumpStatsAt) {
    mark_stats(thread, wire::MarkHeader::kDump, request == kDumpStatsAt ? words[1] : 0);
  }
}

}  // namespace perfslice::runtime
