#include "runtime/translator/profile.h"

#include <algorithm>
#include <utility>

namespace perfslice::runtime {
namespace {

using Target = Profile::IndirectBranch::Target;

struct alignas(256) TargetLog {
  std::array<uint64_t, Profile::IndirectBranch::kLogged> targets;
};

void find_usual_targets(Profile::IndirectBranch& branch) {
  const auto targets = branch.log();
  const size_t logged = targets.size() - std::ranges::count(targets, 0);
  branch.usual = {};
  for (const uint64_t pc : targets) {
    if (pc == 0 || std::ranges::count(branch.usual, pc, &Target::pc) != 0) continue;
    Target target = {pc,
                     static_cast<uint32_t>(std::ranges::count(targets, pc) * kCertain / logged)};
    for (Target& other : branch.usual) {
      if (target.share > other.share) std::swap(target, other);
    }
  }
  branch.settled = logged == targets.size();
}

}  // namespace

std::span<const uint64_t, Profile::IndirectBranch::kLogged> Profile::IndirectBranch::log() const {
  return pointer_to<TargetLog>(align_down(address_of(next_in_log), sizeof(TargetLog)))->targets;
}

void emit_increment(Assembly& code, const uint32_t* counter, bool flags_dead) {
  Emitter& out = code.hot;
  if (flags_dead) return out.increment32(Nearby{counter});
  code.r10.borrow();
  out.load32(kR10, Nearby{counter});
  out.load_address32(kR10, Memory{kR10, 1});
  out.store32(Nearby{counter}, kR10);
}

uint32_t* Profile::take_counters(size_t count) {
  constexpr size_t kAtOnce = 1024;
  if (counters_.size() < count) {
    counters_ = records_.take<uint32_t>(kAtOnce);
    std::ranges::fill(counters_, 0);  // So that the page fault is not in the program's time.
  }
  return std::exchange(counters_, counters_.subspan(count)).data();
}

Profile::IndirectBranch& Profile::add_indirect(uint64_t pc) {
  IndirectBranch*& branch = entry_in(indirect_, pc);
  if (branch == nullptr && has_room(0)) branch = &records_.take<IndirectBranch>();
  if (branch != nullptr) return *branch;
  // The first tier has made sure of room, so no emitted code comes to refer to this.
  static constinit IndirectBranch blank = {};
  return blank = {.settled = true};
}

void Profile::emit_target_log(Assembly& code, uint64_t pc) {
  IndirectBranch& branch = add_indirect(pc);
  if (branch.settled) return;
  if (branch.next_in_log == nullptr) branch.next_in_log = records_.take<TargetLog>().targets.data();
  Emitter& out = code.hot;
  const Nearby next = {&branch.next_in_log};
  out.load(kRcx, next);
  out.store(Memory{kRcx}, kR10);
  out.load_address32(kRcx, Memory{kRcx, sizeof(uint64_t)});
  out.store_cl(next);
}

Profile::IndirectBranch& Profile::indirect(uint64_t pc) {
  IndirectBranch& branch = add_indirect(pc);
  if (!branch.settled && branch.next_in_log != nullptr) find_usual_targets(branch);
  return branch;
}

void Profile::absorb(Fragment& fragment) {
  if (fragment.counters == nullptr || fragment.counters[0] == 0) return;
  uint32_t* counter = fragment.counters;
  uint32_t reached = std::exchange(*counter, 0);
  uint64_t pc = fragment.pc;
  for (const RecoveryInfo& instruction :
       std::span(fragment.recovery_table, fragment.instruction_count)) {
    if ((instruction.events & bit(wire::kConditionalBranches)) != 0) {
      const uint32_t passed = std::exchange(*++counter, 0);
      if (reached != 0) {
        auto& ways = conditional(pc).ways;
        ways[0].count += std::min(passed, reached);
        ways[1].count += reached - std::min(passed, reached);
      }
      reached = passed;
    }
    pc += instruction.length;
  }
}

}  // namespace perfslice::runtime
