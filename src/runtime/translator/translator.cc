#include "runtime/translator/translator.h"

#include <sys/mman.h>

#include <algorithm>

#include <utility>
#include "runtime/support/system.h"
#include "runtime/translator/fragment_builder.h"

namespace perfslice::runtime {
namespace {

constexpr uint64_t kShapeBytes = 16 << 20;
constexpr uint64_t kHugePage = 2 << 20;
constexpr int kReadWrite = PROT_READ | PROT_WRITE;

// The tables need a 32-bit address. Just below a program that lies there, they are out of the way
// of its heap. Otherwise they keep clear of the round addresses at which programs map things.
uint64_t reserve_tables(uint64_t program_begin) {
  constexpr uint64_t kLowest = 0x20000;
  constexpr uint64_t kUnpopular = 0x6d3e'0000;
  const uint64_t below = program_begin - CodeSpace::kTableBytes - kLowest;
  const uint64_t preferred = below >= kLowest && below < kUnpopular ? below : kUnpopular;
  return reserve_memory(CodeSpace::kTableBytes, kReadWrite, preferred, MAP_32BIT | MAP_POPULATE);
}

// The program's mappings go below ours, and the models see their addresses. So that those do not
// depend on the sizes of our libraries or of the vDSO, ours start at a round address, and the holes
// above are filled.
uint64_t reserve_at_round_address(uint64_t size) {
  constexpr uint64_t kRound = 64 << 20;
  const uint64_t room = reserve_memory(size + kRound, kReadWrite);
  if (room == 0) return 0;
  const uint64_t begin = align_up(room, kRound);
  sys(SYS_munmap, room, begin - room);
  for (uint64_t filler = kHugePage; filler >= kPageSize; filler /= 2) {
    uint64_t place = 0;
    while ((place = reserve_memory(filler, PROT_NONE)) > begin) {
    }
    if (place != 0) sys(SYS_munmap, place, filler);
  }
  return begin;
}

// The smallest programs stay on small pages, which are cheaper to clear and to fork.
uint64_t reserve_short_of_huge_page(uint64_t size) {
  constexpr uint64_t kOnSmallPages = 256 << 10;
  const uint64_t room = reserve_memory(size + kHugePage, kReadWrite);
  if (room == 0) return 0;
  const uint64_t begin = align_up(room + kOnSmallPages, kHugePage) - kOnSmallPages;
  sys(SYS_munmap, room, begin - room);
  return begin;
}

void grow_by_huge_pages(Range range) {
  const uint64_t begin = align_up(range.begin, kHugePage);
  if (begin < range.end) sys(SYS_madvise, begin, range.end - begin, MADV_HUGEPAGE);
}

}  // namespace

constinit Translator translator;

bool Translator::start(const wire::Config& config, Pause pause, uint64_t program_begin) {
  config_ = &config;
  needs_ = Needs().with(config.control.alarm).with(config.control.limit);
  plan_ = CountingPlan(config, needs_);
  probes_.configure(config.control);
  optimisations_ = config.optimisations;
  if (plan_.watches_stack) optimisations_ &= ~wire::kReturnPairing;
  constexpr uint32_t kPutOff = wire::kReturnPairing | wire::kLatePairing;
  pairing_put_off_ = (optimisations_ & kPutOff) == kPutOff;
  if (pairing_put_off_) optimisations_ &= ~wire::kReturnPairing;
  pause_ = pause;
  // Modelled cycles depend a little on where fragments end, and that must not depend on the host.
  if (plan_.models) pairing_put_off_ = false;
  if (plan_.traces) trace_.configure(config);

  const uint64_t code_bytes = page_end(config.cache_bytes);
  const uint64_t record_bytes = page_end(plan_.traces ? code_bytes : code_bytes / 2);
  const uint64_t passage_bytes = plan_.traces ? Passages::bytes_needed(config) : 0;
  const uint64_t size =
      code_bytes + record_bytes + passage_bytes + kShapeBytes + CodeMemory::kMemoryNeeded;
  const uint64_t begin =
      plan_.models ? reserve_at_round_address(size) : reserve_short_of_huge_page(size);
  const uint64_t tables = reserve_tables(program_begin);
  if (begin == 0 || tables == 0) return false;
  reserved_ = {begin, begin + size};
  tables_ = {tables, tables + CodeSpace::kTableBytes};
  sys(SYS_madvise, begin, size, MADV_DONTDUMP);

  // The code comes first: the program and its libraries will be mapped just below, in reach.
  Range part = {begin, begin};
  const auto next = [&](uint64_t bytes) { return part = {part.end, part.end + bytes}; };
  const Range code = next(code_bytes);
  if (failed(sys(SYS_mprotect, code.begin, code.size(), kReadWrite | PROT_EXEC))) return false;
  cache_.lay_out(code, tables, next(record_bytes), config, plan_);
  if (plan_.traces) passages.keep_in(next(passage_bytes).begin, config);
  if (!pairing_put_off_ && (optimisations_ & wire::kReturnPairing) != 0) cache_.pair_calls();
  memory_.keep_in(next(CodeMemory::kMemoryNeeded));
  if ((optimisations_ & wire::kDecodeMemo) != 0) {
    // Shapes are looked up at random, so a huge page saves them many misses of the TLB.
    const Range shapes = {align_up(next(kShapeBytes).begin, kHugePage), part.end};
    decoder_.remember_in(shapes);
    grow_by_huge_pages(shapes);
  }

  grow_by_huge_pages(cache_.space().hot.range());
  grow_by_huge_pages(cache_.space().cold.range());
  grow_by_huge_pages(cache_.records().range());
  return true;
}

// A return is cheapest as an indirect jump, as long as the CPU has room to predict them all.
bool Translator::program_is_large() const {
  constexpr uint64_t kMuchMapped = 12 << 20;
  constexpr uint64_t kMuchTranslated = 6 << 20;
  uint64_t mapped = 0;
  for (const Region& region : memory_.regions_in({0, kUserSpaceEnd})) {
    if (region.executable() && !region.stack) mapped += region.range.size();
  }
  const Arena& hot = cache_.space().hot;
  return mapped > kMuchMapped || hot.range().size() - hot.room() > kMuchTranslated;
}

FetchFault Translator::translate(uint64_t pc, const Arrival& arrival) {
  constexpr uint32_t kTranslationsPerLook = 256;
  if (pairing_put_off_ && translations_++ % kTranslationsPerLook == 0 && program_is_large()) {
    // Calls and returns of the two kinds would confuse the CPU's return stack.
    pause_([] {
      translator.cache_.flush();
      translator.cache_.pair_calls();
    });
    pairing_put_off_ = false;
    optimisations_ |= wire::kReturnPairing;
  }
  if (!cache_.has_room()) flush();
  Fragment* fragment = cache_.find(pc, arrival.entry);
  if (fragment != nullptr && arrival.relies && !fragment->checks_first) {
    forget({pc, pc + 1});
    fragment = nullptr;
  }
  if (fragment == nullptr) {
    const FetchFault fault = read(pc, arrival.entry);
    if (fault.signal != 0) return fault;
    if (!cache_.has_room()) flush();
    fragment = &build(arrival);
  }
  if (arrival.linkable && arrival.generation == cache_.generation()) {
    cache_.connect(*fragment, arrival.displacement, arrival.owed, arrival.relies);
  }
  return {};
}

FetchFault Translator::read(uint64_t pc, Entry entry) {
  constexpr size_t kUsualBytes = 256;
  cache_.records().prefetch(kUsualBytes);
  cache_.space().hot.prefetch(kUsualBytes);
  cache_.space().cold.prefetch(kUsualBytes);

  Extent extent = Extent::kPastBranchesAndCalls;
  if ((optimisations_ & wire::kReturnPairing) == 0) extent = Extent::kPastBranches;
  if ((optimisations_ & wire::kSuperblocks) == 0) extent = Extent::kBlock;
  if (entry == Entry::kSingleStep) extent = Extent::kInstruction;
  const FetchFault fault = scan_.read({pc, probes_.next_after(pc)}, extent, memory_, decoder_);
  if (fault.signal != 0) return fault;

  for (const Instruction& instruction : scan_.instructions()) {
    if (instruction.shape.flow != Flow::kNext) cache_.prefetch(instruction.target());
  }
  cache_.prefetch(scan_.end_pc());
  while (const std::optional<Range> section = sections_.learn_from(scan_.instructions())) {
    forget(*section);
  }
  return {};
}

Fragment& Translator::build(const Arrival& arrival) {
  auto& fragment = cache_.records().take<Fragment>();
  const Shape& first = scan_.instructions().front().shape;
  fragment.pc = scan_.pc();
  fragment.entry = arrival.entry;
  fragment.owed = arrival.owed;
  fragment.checks_first = arrival.relies;
  fragment.pushes_flags = first.pushes_flags;
  fragment.pops_flags = first.pops_flags;

  Assembly code(cache_.space(), optimisations_, plan_.watches_stack);
  FragmentBuilder builder(code, plan_, sections_, probes_, cache_, scan_, trace_, fragment);
  builder.build(cache_.records());
  cache_.add(fragment, code, builder.branches());
  return fragment;
}

void Translator::widen(const Needs& more) {
  const Needs before = std::exchange(needs_, needs_.with(more));
  if (needs_ == before || plan_.traces) return;
  pause_([] {
    translator.cache_.flush();
    translator.plan_ = CountingPlan(*translator.config_, translator.needs_);
  });
}

void Translator::forget(Range source) {
  for (const Region& region : memory_.regions_in(source)) {
    const Range part = {std::max(source.begin, region.range.begin),
                        std::min(source.end, region.range.end)};
    if (region.executable() && !cache_.drop(part)) return flush();
  }
}

void Translator::release(Range pages, CodeMemory::Writer writer) {
  for (const Region& region : memory_.regions_in(pages)) {
    if (!region.watchable()) continue;
    const uint64_t end = std::min(pages.end, region.range.end);
    for (uint64_t page = std::max(pages.begin, region.range.begin); page < end; page += kPageSize) {
      if (memory_.release(page, writer)) forget({page, page + kPageSize});
    }
  }
}

void Translator::warm(uint64_t pc) {
  // The fragment may be one instruction that reaches into the next page.
  for (const uint64_t page : {page_of(pc), page_of(pc + kMaxInstructionLength - 1)}) {
    if (memory_.warm(page)) forget({page, page + kPageSize});
  }
}

void Translator::flush() {
  pause_([] { translator.cache_.flush(); });
}

}  // namespace perfslice::runtime
