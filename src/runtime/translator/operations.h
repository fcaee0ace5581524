#pragma once

#include <Zydis/DecoderTypes.h>

#include "model/parameters.h"

namespace perfslice::runtime {

// Which of the models' few kinds of operation an instruction is most like.
model::Operation operation_of(const ZydisDecodedInstruction& instruction, bool uses_vectors);

}  // namespace perfslice::runtime
