// Ordinary instructions are copied, with whatever makes them work at another address.
#pragma once

#include <cstdint>
#include <optional>

#include "runtime/translator/assembly.h"
#include "runtime/translator/scan.h"

namespace perfslice::runtime {

// `rseq_signature` is given for an instruction in a critical section.
void emit_copy(Assembly& code, const DecodedInstruction& instruction, RecoveryInfo& recovery,
               std::optional<uint32_t> rseq_signature);

// Puts the target of an indirect jump or call in r10, and borrows rcx.
void emit_target_load(Assembly& code, const DecodedInstruction& branch, RecoveryInfo& recovery);

}  // namespace perfslice::runtime
