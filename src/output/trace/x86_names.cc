#include "output/trace/x86_names.h"

#include <fmt/format.h>
#include <seccomp.h>

#include <array>
#include <cstdlib>
#include <map>
#include <memory>
#include <span>

#ifdef __x86_64__
#include <Zydis/Zydis.h>
#endif

namespace perfslice {

std::string disassemble([[maybe_unused]] uint64_t address, std::string_view code) {
#ifdef __x86_64__
  static const ZydisFormatter formatter = [] {
    ZydisFormatter made;
    ZydisFormatterInit(&made, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&made, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    ZydisFormatterSetProperty(&made, ZYDIS_FORMATTER_PROP_FORCE_SIZE, ZYAN_TRUE);
    for (const auto padding :
         {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_FORMATTER_PROP_DISP_PADDING,
          ZYDIS_FORMATTER_PROP_IMM_PADDING}) {
      ZydisFormatterSetProperty(&made, padding, ZYDIS_PADDING_DISABLED);
    }
    return made;
  }();
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction instruction;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
  std::array<char, 256> text = {};
  if (ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &instruction,
                                          operands.data())) &&
      ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &instruction, operands.data(),
                                                   instruction.operand_count_visible, text.data(),
                                                   text.size(), address, nullptr))) {
    return text.data();
  }
#endif
  const std::span bytes(reinterpret_cast<const uint8_t*>(code.data()), code.size());
  return fmt::format(".byte {:#04x}", fmt::join(bytes, ", "));
}

std::string_view x86_call_name(uint64_t number) {
  constexpr uint64_t kBeyondAll = 4096;
  if (number >= kBeyondAll) return "";
  static std::map<uint64_t, std::string> names;
  const auto [known, is_new] = names.try_emplace(number);
  if (is_new) {
    const std::unique_ptr<char, void (*)(void*)> name(
        seccomp_syscall_resolve_num_arch(SCMP_ARCH_X86_64, static_cast<int>(number)), std::free);
    if (name) known->second = name.get();
  }
  return known->second;
}

}  // namespace perfslice
