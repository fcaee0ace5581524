#include "runtime/control/callees.h"

#include <utility>

#include "runtime/control/region_calls.h"
#include "runtime/linux/signal_frame.h"
#include "runtime/threads/exit.h"
#include "runtime/threads/registry.h"
#include "runtime/translator/translator.h"

namespace perfslice::runtime {
namespace {

// `frame` is the stack pointer as the function began. One that is far off belongs to another stack.
bool has_left(Thread& thread, uint64_t frame) {
  const uint64_t sp = thread.gpr(kRsp);
  return frame != 0 && (sp - frame - 1) >> 32 == 0 &&
         (!on_alternate_stack(thread, sp) || on_alternate_stack(thread, frame));
}

void watch_stack(Thread& thread) {
  const Scope& scope = thread.scope;
  const uint64_t frame = scope.resolver_frame != 0 ? scope.resolver_frame : scope.call.frame;
  thread.context.stack_watch = frame != 0 ? ~frame : Context::kNoStackWatch;
}

void probe_resolved(Thread& thread, uint64_t pc) {
  std::unique_lock lock(runtime_lock);
  const bool known = translator.probes().at(pc) != nullptr;
  const bool added = translator.probes().add(pc, 0, thread.scope.resolver_roles, false);
  if (!known) translator.flush();
  lock.unlock();
  if (!added) give_up(thread, "has too many functions of the names that were given");
}

}  // namespace

bool arrive(Thread& thread) {
  const Probes::Probe* probe = translator.probes().at(thread.context.rip);
  if (probe == nullptr) return false;
  if (probe->in_doubt) {
    const RuntimeLock lock(runtime_lock);
    if (!translator.probes().confirm(thread.context.rip)) return false;
  }
  Scope& scope = thread.scope;
  if (probe->resolver) {
    scope.resolver_frame = thread.gpr(kRsp);
    scope.resolver_roles = probe->roles;
  } else {
    if ((probe->roles & wire::kOpensRegion) != 0) enter_region_call(thread);
    start_running(thread);
    thread.meter.count_calls(probe->roles & (wire::kOpensRegion - 1), scope.counted());
    stop_running(thread);
  }
  watch_stack(thread);
  return true;
}

void follow_sigreturn(Thread& thread, uint64_t from) {
  constexpr uint64_t kLargestSignalFrame = 16 << 10;
  if (!session->config.control.region || thread.gpr(kRsp) - from < kLargestSignalFrame ||
      on_alternate_stack(thread, from)) {
    return;
  }
  thread.context.left_stack = thread.context.left_stack_without_call = from;
  follow_stack(thread);
}

void follow_stack(Thread& thread) {
  Scope& scope = thread.scope;
  if (has_left(thread, scope.resolver_frame)) {
    scope.resolver_frame = 0;
    probe_resolved(thread, thread.gpr(kRax));
  }
  follow_region_call(thread);
  watch_stack(thread);
}

}  // namespace perfslice::runtime
