#include "engine/step/stepped_trace.h"

#include <Zydis/Zydis.h>

#include <utility>
#include <vector>

#include "os/tracee.h"

namespace perfslice {
namespace {

TracedInstruction traced_instruction(const SteppedInstruction& stepped) {
  using enum TracedInstruction::Kind;
  TracedInstruction result = {.length = stepped.length};
  if (stepped.counts_as(CountedEvent::kSyscalls)) result.kind = kSyscall;
  if (!stepped.counts_as(CountedEvent::kBranches)) return result;

  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction decoded = {};
  ZydisDecoderDecodeInstruction(&decoder, nullptr, stepped.code.data(), stepped.length, &decoded);
  const bool direct = decoded.raw.imm[0].is_relative != 0;
  if (direct) result.displacement = static_cast<int32_t>(decoded.raw.imm[0].value.s);
  result.kind = stepped.counts_as(CountedEvent::kConditionalBranches) ? kConditional
                : stepped.counts_as(CountedEvent::kReturns)           ? kReturn
                : stepped.counts_as(CountedEvent::kCalls) ? (direct ? kCall : kIndirectCall)
                                                          : (direct ? kJump : kIndirectJump);
  return result;
}

std::vector<uint64_t> call_values(const user_regs_struct& before, const user_regs_struct& after) {
  const bool returned = after.rip != before.rip && !tracee::restart_pending(after);
  return {before.rax, before.rdi,         before.rsi,
          before.rdx, before.r10,         before.r8,
          before.r9,  returned ? 1U : 0U, returned ? after.rax : 0};
}

}  // namespace

void SteppedTrace::add(const TraceRequest& request, const Thread& thread,
                       const SteppedInstruction& stepped, const user_regs_struct& after,
                       Sink& sink) {
  const TracedInstruction instruction = traced_instruction(stepped);
  const uint64_t index = instructions_++;
  const uint64_t item = std::exchange(items_, items_ + instruction.items(request.what));
  if (items_ < request.first_item || (request.what == Traced::kSyscalls && items_ == item)) return;

  const std::string code(reinterpret_cast<const char*>(stepped.code.data()), instruction.length);
  const bool taken = stepped.counts_as(CountedEvent::kTakenBranches);
  const auto [known, is_new] =
      numbers_.try_emplace({stepped.before.rip, code, taken}, numbers_.size());
  if (is_new) {
    sink.passage_described(thread, {.number = known->second,
                                    .address = stepped.before.rip,
                                    .taken = taken,
                                    .instructions = {instruction},
                                    .code = code});
  }
  std::vector<uint64_t> values;
  if (instruction.kind == TracedInstruction::Kind::kSyscall) {
    values = call_values(stepped.before, after);
  }
  sink.traced(thread, {index, item, {&known->second, 1}, values, after.rip});
}

}  // namespace perfslice
