#include "runtime/translator/critical_sections.h"

#include <linux/rseq.h>

#include <algorithm>

#include "runtime/support/guest_memory.h"
#include "wire/events.h"

namespace perfslice::runtime {
namespace {

constexpr uint64_t kLongestSection = 4096;

bool stores(const DecodedInstruction& instruction) {
  return (instruction.form.events & bit(wire::kStores)) != 0;
}

// The address that `lea r, [rip + x]` or `mov r/m, x` makes, if it is about to be stored.
uint64_t stored_address(std::span<const DecodedInstruction> code) {
  const DecodedInstruction& first = code.front();
  const InstructionForm& form = first.form;
  const bool moves = form.overwritten != 0 || stores(first);
  uint64_t address = 0;
  if (form.is_lea && form.rip_relative) {
    address = first.operand_address();
  } else if (moves && form.flow == ControlFlow::kNext && form.immediate_size == 4) {
    address = first.immediate();
  }
  constexpr uint64_t kLowestImage = 0x200000;
  if (address < kLowestImage || address >= kUserSpaceEnd || address % alignof(rseq_cs) != 0) {
    return 0;
  }
  return std::ranges::any_of(code.first(std::min<size_t>(code.size(), 3)), stores) ? address : 0;
}

}  // namespace

bool CriticalSections::knows(uint64_t descriptor) const {
  return std::ranges::find(known(), descriptor, &CriticalSection::descriptor) != known().end();
}

const CriticalSection* CriticalSections::containing(uint64_t pc) const {
  for (const CriticalSection& section : known()) {
    if (section.code.contains(pc)) return &section;
  }
  return nullptr;
}

std::optional<Range> CriticalSections::learn(uint64_t descriptor) {
  rseq_cs fields;
  uint32_t signature = 0;
  if (!signature_ || count_ == sections_.size() || !read_guest(descriptor, fields) ||
      fields.version != 0 || fields.post_commit_offset - 1 >= kLongestSection ||
      fields.abort_ip < kPageSize ||  // Most guesses end here, without the cost of a fault.
      !read_guest(fields.abort_ip - sizeof signature, signature) || signature != *signature_ ||
      knows(descriptor)) {
    return std::nullopt;
  }
  const Range code = {fields.start_ip, fields.start_ip + fields.post_commit_offset};
  sections_[count_] = {descriptor, code, fields.abort_ip};
  ++count_;
  return code;
}

std::optional<Range> CriticalSections::learn_from(std::span<const DecodedInstruction> code) {
  if (!signature_) return std::nullopt;
  for (; !code.empty(); code = code.subspan(1)) {
    const uint64_t address = stored_address(code);
    // A descriptor lies in the same file as its code. Reading other memory is unsafe, as it might
    // be a device's.
    const bool nearby = fits_int32(static_cast<int64_t>(address - code.front().pc));
    if (address == 0 || !nearby) continue;
    if (const std::optional<Range> section = learn(address)) return section;
  }
  return std::nullopt;
}

bool CriticalSections::unconcerned_with(std::span<const DecodedInstruction> code) const {
  // Without the signature, learn_from() has not looked.
  for (; !signature_ && !code.empty(); code = code.subspan(1)) {
    if (stored_address(code) != 0) return false;
  }
  return empty();
}

void CriticalSections::forget(Range code) {
  CriticalSection* first = sections_.data();
  count_ =
      std::remove_if(first, first + count_,
                     [&](const CriticalSection& section) { return section.code.overlaps(code); }) -
      first;
}

}  // namespace perfslice::runtime
