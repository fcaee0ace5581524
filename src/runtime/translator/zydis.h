#pragma once

#include <Zydis/Decoder.h>

#include <array>
#include <cstdint>
#include <span>

namespace perfslice::runtime {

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
