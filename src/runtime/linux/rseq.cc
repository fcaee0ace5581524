#include "runtime/linux/rseq.h"

#include <linux/rseq.h>

#include "runtime/linux/program_access.h"
#include "runtime/threads/registry.h"
#include "runtime/translator/translator.h"

namespace perfslice::runtime {
namespace {

// The kernel kills a thread whose registered area is unmapped, so this access cannot fault.
volatile uint64_t& armed_descriptor(const Thread& thread) {
  return *pointer_to<uint64_t>(thread.context.rseq_cs);
}

}  // namespace

SyscallResult register_rseq(Thread& thread, const Syscall& rseq) {
  const SyscallResult result = forward(thread, rseq);
  if (!result.succeeded()) return result;
  if ((rseq.args[2] & RSEQ_FLAG_UNREGISTER) != 0) {
    thread.context.rseq_cs = 0;
  } else {
    thread.context.rseq_cs = rseq.args[0] + offsetof(struct rseq, rseq_cs);
    const RuntimeLock lock(runtime_lock);
    translator.sections().set_signature(static_cast<uint32_t>(rseq.args[3]));
  }
  return result;
}

uint64_t unrecognised_critical_section(const Thread& thread) {
  const uint64_t descriptor = thread.context.rseq_cs != 0 ? armed_descriptor(thread) : 0;
  const bool known =
      descriptor == 0 || translator.holds(descriptor) || translator.sections().knows(descriptor);
  return known ? 0 : descriptor;
}

void learn_critical_section(uint64_t descriptor) {
  const RuntimeLock lock(runtime_lock);
  if (const std::optional<Range> code = translator.sections().learn(descriptor)) {
    translator.forget(*code);
  }
}

void disarm_critical_section(const Thread& thread) {
  if (thread.context.rseq_cs != 0 && armed_descriptor(thread) != 0) armed_descriptor(thread) = 0;
}

void abort_critical_section(Thread& thread) {
  if (thread.context.rseq_cs == 0 || translator.sections().empty()) return;
  const RuntimeLock lock(runtime_lock);
  if (const CriticalSection* section = translator.sections().containing(thread.context.rip)) {
    thread.context.rip = section->abort_pc;
  }
}

}  // namespace perfslice::runtime
