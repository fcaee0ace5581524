#pragma once

#include <Zydis/Zydis.h>

#include <array>
#include <cstdint>
#include <span>

namespace perfslice::runtime {

// Zydis 5 decodes APX, whose registers the translator cannot name. Now such code runs natively.
static_assert(ZYDIS_VERSION_MAJOR(ZYDIS_VERSION) == 4);

// All that Zydis can tell of an instruction. Use it inside a LibraryCall.
struct FullInstruction {
  ZyanStatus read(std::span<const uint8_t> bytes) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    // Today's CPUs run MPX's opcodes as no-operations.
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MPX, ZYAN_FALSE);
    return ZydisDecoderDecodeFull(&decoder, bytes.data(), bytes.size(), &instruction, room.data());
  }
  std::span<const ZydisDecodedOperand> operands() const {
    return {room.data(), instruction.operand_count};
  }

  ZydisDecodedInstruction instruction;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> room;
};

}  // namespace perfslice::runtime
