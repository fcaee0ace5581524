#include "runtime/translator/scan.h"

#include <algorithm>
#include <csignal>

#include "runtime/support/guest_memory.h"
#include "wire/events.h"
#include "wire/host_call.h"

namespace perfslice::runtime {
namespace {

// Past this length a fragment ends with its current block, since what lies further on may never
// run.
constexpr size_t kEnoughInstructions = 24;

template <typename T>
T unaligned(const uint8_t* bytes) {
  T value;
  __builtin_memcpy(&value, bytes, sizeof value);
  return value;
}

bool is_marker(const uint8_t* bytes) {
  return unaligned<uint32_t>(bytes) == wire::kMarkerOpcode &&
         unaligned<uint32_t>(bytes + 4) - wire::kMarkerEnter <=
             wire::kMarkerCall - wire::kMarkerEnter;
}

// Four rotations of rdi that cancel out, and then this `xchg rbx, rbx`.
bool ends_valgrind_request(uint64_t pc, std::span<const uint8_t> instruction) {
  constexpr std::array<uint8_t, 3> kExchange = {0x48, 0x87, 0xdb};
  constexpr std::array<uint32_t, 4> kRotations = {0x03c7'c148, 0x0dc7'c148, 0x3dc7'c148,
                                                  0x33c7'c148};
  std::array<uint32_t, 4> before = {};
  return std::ranges::equal(instruction, kExchange) && read_guest(pc - sizeof before, before) &&
         before == kRotations;
}

}  // namespace

int64_t DecodedInstruction::immediate() const {
  const uint8_t* field = bytes + form.length - form.immediate_size;
  switch (form.immediate_size) {
    case 1:
      return unaligned<int8_t>(field);
    case 2:
      return unaligned<int16_t>(field);
    case 4:
      return unaligned<int32_t>(field);
    default:
      return 0;
  }
}

uint64_t DecodedInstruction::operand_address() const {
  const uint64_t address = next_pc() + unaligned<int32_t>(bytes + form.modrm_offset + 1);
  return form.address32 ? static_cast<uint32_t>(address) : address;
}

FetchFault Scan::read(Range starts, ScanLimit limit, const CodeMemory& memory, Decoder& decoder) {
  const uint64_t pc = starts.begin;
  end_of_starts_ = starts.end;
  page_kind_ = pc < kUserSpaceEnd ? memory.kind_of(pc) : PageKind::kNotCode;
  if (page_kind_ == PageKind::kNotCode) return {SIGSEGV, pc};

  const uint64_t next_page = page_of(pc) + kPageSize;
  const size_t near = std::min(next_page - pc, kMaxFragmentSource);
  if (const int signal = perfslice_guarded_copy(bytes_.data(), pointer_to(pc), near)) {
    return {signal, pc};
  }

  const size_t far = kMaxFragmentSource - near;
  const PageKind next_kind = far != 0 ? memory.kind_of(next_page) : PageKind::kNotCode;
  const int signal = next_kind == PageKind::kNotCode
                         ? SIGSEGV
                         : perfslice_guarded_copy(&bytes_[near], pointer_to(next_page), far);
  decode(pc, signal == 0 && next_kind == page_kind_ ? near + far : near, limit, decoder);
  if (count_ != 0) return {};
  if (signal != 0) return {signal, next_page};

  // The first instruction lies across pages of different kinds.
  page_kind_ = std::max(page_kind_, next_kind);
  decode(pc, near + far, ScanLimit::kInstruction, decoder);
  return {};
}

void Scan::decode(uint64_t pc, size_t size, ScanLimit limit, Decoder& decoder) {
  count_ = 0;
  for (size_t offset = 0; count_ < kMaxFragmentInstructions && pc + offset < end_of_starts_;) {
    DecodedInstruction& instruction = instructions_[count_];
    InstructionForm& form = instruction.form;
    decoder.decode({&bytes_[offset], size - offset}, form);
    if (form.length == wire::kMarkerBytes && is_marker(&bytes_[offset]))
      form.flow = ControlFlow::kMarker;
    if (finds_valgrind_requests &&
        ends_valgrind_request(pc + offset, {&bytes_[offset], form.length}))
      form.flow = ControlFlow::kMarker;
    if (form.flow == ControlFlow::kTruncated) return;
    instruction.pc = pc + offset;
    instruction.bytes = &bytes_[offset];
    ++count_;
    offset += form.length;

    const bool transfers = form.flow != ControlFlow::kNext;
    const bool goes_on = !transfers || (form.conditional() && limit >= ScanLimit::kPastBranches) ||
                         (form.calls() && limit == ScanLimit::kPastBranchesAndCalls);
    // A store may change the very next instruction, and other threads' changes must be seen after
    // a serialising one.
    const bool may_change = form.serialises || (page_kind_ != PageKind::kStable &&
                                                (form.events & bit(wire::kStores)) != 0);
    if (!goes_on || may_change || limit == ScanLimit::kInstruction) return;
    if (transfers && count_ >= kEnoughInstructions) return;
  }
}

}  // namespace perfslice::runtime
