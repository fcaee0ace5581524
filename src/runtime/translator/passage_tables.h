#pragma once

#include <span>

#include "runtime/support/arena.h"
#include "runtime/translator/examiner.h"
#include "runtime/translator/passages.h"
#include "runtime/translator/scan.h"

namespace perfslice::runtime {

// Leaves an instruction the accesses that a trace shows, each in as few words as will do.
void keep_traced_accesses(model::Instruction& examined, const MemoryOperands& operands);

// An empty passage at the start of `code`, with the tables for all of it. `examined` and
// `operands` are read only if the request is for accesses.
Passage start_passage(const wire::PathRequest& request, std::span<const Instruction> code,
                      const model::Instruction* examined, const MemoryOperands* operands,
                      Arena& records);

}  // namespace perfslice::runtime
