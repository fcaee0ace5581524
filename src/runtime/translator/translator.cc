#include "runtime/translator/translator.h"

#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "runtime/support/system.h"
#include "runtime/translator/fragment_builder.h"
#include "runtime/translator/site_map.h"

namespace perfslice::runtime {
namespace {

void grow_by_huge_pages(Range range, uint64_t on_small_pages = CodeCache::kOnSmallPages) {
  const uint64_t begin = align_up(range.begin + on_small_pages, kHugePage);
  if (begin < range.end) sys(SYS_madvise, begin, range.end - begin, MADV_HUGEPAGE);
}

}  // namespace

constinit Translator translator;

bool Translator::start(const wire::Config& config, Pause pause, uint64_t program_begin,
                       uint64_t memory_limit) {
  config_ = &config;
  needs_ = Needs().with(config.control.alarm).with(config.control.limit);
  plans_ = {CountingPlan(config, needs_), CountingPlan(config, needs_, kWindowVariant)};
  probes_.configure(config.control);
  if (config.reproducible) decoder_.leave_random_to_runtime();
  for (const Variant variant : {kWindowVariant, kMainVariant}) {
    uint32_t& chosen = optimisations_[variant] = config.optimisations;
    if (plan().watches_stack) chosen &= ~wire::kReturnPairing;
    constexpr uint32_t kPutOff = wire::kReturnPairing | wire::kLatePairing;
    // The second tier inlines the calls that would be faster plain, so it pairs the rest at once.
    const bool plain =
        (chosen & kPutOff) == kPutOff && (!plan(variant).has_second_tier || config.pair_after != 0);
    if (plain) chosen &= ~wire::kReturnPairing;
    // Modelled cycles depend a little on where fragments end, which pairing changes. So the models
    // never switch.
    if (variant == kMainVariant) pairing_put_off_ = plain && !plan().models;
  }
  pause_ = pause;
  finds_valgrind_requests = config.obeys_valgrind;
  if (plan(kWindowVariant).traces) trace_.configure(config);

  if (!reserved_.reserve(config, plan(), program_begin, memory_limit)) return false;

  lay_out_caches();
  site_map.start(reserved_[ReservedMemory::kHighStubs], reserved_[ReservedMemory::kLowStubs]);
  if (plan().traces) passage_table.keep_in(reserved_[ReservedMemory::kPassages].begin, config);
  for (size_t variant = 0; variant < caches().size(); ++variant) {
    if ((optimisations_[variant] & wire::kReturnPairing) != 0) caches_[variant].pair_calls();
  }
  memory_.keep_in(reserved_[ReservedMemory::kAreas]);
  if ((optimisations() & wire::kDecodeMemo) != 0) {
    decoder_.remember_in(reserved_[ReservedMemory::kForms]);
  }
  grow_by_huge_pages(cache().space().hottest.range(), CodeCache::kOnSmallPages / 8);
  grow_by_huge_pages(cache().space().hot.range());
  // Huge pages speed up short commands. But in a VM that hands free memory back to its host, a long
  // run gets fresh ones, which take up to seven times as long as their small pages.
  constexpr uint64_t kUsualStartUp = 16 << 20;
  for (const Range data : {cache().space().cold.range(), cache().records().range()}) {
    grow_by_huge_pages({data.begin, std::min(data.end, data.begin + kUsualStartUp)});
  }
  return true;
}

void Translator::use_disk_cache(wire::DiskCacheState& shared, std::span<const uint8_t> build,
                                std::string_view program_name) {
  if (build.empty() || config_->pair_after != 0) return;
  build_hash_ = hash_of(build.data(), build.size(), 0);
  disk_.start(shared, reserved_[ReservedMemory::kUnsaved], program_name);
  note_flavour();
}

// The CPU acts on the code only through the optimisations that it allows.
void Translator::note_flavour() {
  static_assert(std::has_unique_object_representations_v<CountingPlan>);
  CountingPlan plan = plans_[kMainVariant];
  plan.max_budget = plan.longest_unchecked = 0;  // They follow the period, and not the first tier.
  const std::array<uint64_t, 3> rest = {build_hash_, optimisations(), config_->reproducible};
  disk_.set_flavour(hash_of(&plan, sizeof plan, hash_of(rest.data(), sizeof rest, 0)));
}

bool Translator::shrink() {
  if (std::exchange(shrunk_, true)) return false;
  disk_.stop();
  reserved_.shrink_arenas(memory_.arena(), decoder_.arena());
  pause_([] {
    for (CodeCache& each : translator.caches()) each.flush();
    translator.reserved_.shrink_cache(translator.plan());
    translator.lay_out_caches();
  });
  return true;
}

void Translator::lay_out_caches() {
  const uint64_t tables = reserved_[ReservedMemory::kLookupTables].begin;
  cache().lay_out(reserved_[ReservedMemory::kCode], tables, reserved_[ReservedMemory::kRecords],
                  *config_, plan());
  if (!config_->is_sampled()) return;
  cache(kWindowVariant)
      .lay_out(reserved_[ReservedMemory::kWindowCode], tables + CodeSpace::kTableBytes,
               reserved_[ReservedMemory::kWindowRecords], *config_, plan(kWindowVariant));
}

// A return is cheapest as an indirect jump, as long as the CPU has room to predict them all.
bool Translator::program_is_large() const {
  constexpr uint64_t kMuchMapped = 12 << 20;
  constexpr uint64_t kMuchTranslated = 6 << 20;
  const Arena& hot = caches_[kMainVariant].space().hot;
  return memory_.code_bytes() > kMuchMapped || hot.range().size() - hot.room() > kMuchTranslated;
}

void Translator::pair_if_due() {
  const bool due =
      config_->pair_after != 0 ? fragments_built() >= config_->pair_after : program_is_large();
  if (!pairing_put_off_ || !due) return;
  // All fragments go, since a mixture of plain and paired calls would unbalance the CPU's return
  // stack.
  pause_([] {
    translator.cache().flush();
    translator.cache().pair_calls();
  });
  pairing_put_off_ = false;
  optimisations_[kMainVariant] |= wire::kReturnPairing;
  note_flavour();
}

void Translator::load_saved(uint64_t pc, bool alone) {
  pair_if_due();
  if (!disk_.awaits_load(pc)) return;
  alone&& sections_.empty() ? disk_.load(pc, memory_, cache()) : disk_.pass_over(pc);
}

FetchFault Translator::translate(uint64_t pc, const IncomingBranch& incoming, Variant variant) {
  CodeCache& cache = caches_[variant];
  if (pairing_put_off_) pair_if_due();
  if (!cache.has_room()) flush();
  Fragment* fragment = cache.find(pc, incoming.entry);
  Cluster* cluster = incoming.entry != EntryKind::kSingleStep ? cache.cluster_at(pc) : nullptr;
  if (fragment == nullptr && cluster != nullptr) {
    fragment = &add_entry(*cluster, incoming.entry, incoming.deferred);
  }
  if (fragment == nullptr || (incoming.needs_target_check && !fragment->checks_first)) {
    IncomingBranch first = incoming;
    if (fragment != nullptr) first.deferred = fragment->deferred;
    const FetchFault fault = read(pc, incoming.entry, variant);
    if (fault.signal != 0) return fault;
    if (!cache.has_room()) flush();
    fragment = &build(first, variant);
  }
  if (incoming.linkable && incoming.generation == cache.generation()) {
    cache.connect(*fragment, incoming.displacement, incoming.deferred, incoming.needs_target_check);
  }
  return {};
}

FetchFault Translator::read(uint64_t pc, EntryKind entry, Variant variant) {
  CodeCache& cache = caches_[variant];
  constexpr size_t kUsualBytes = 256;
  cache.records().prefetch(kUsualBytes);
  cache.space().hot.prefetch(kUsualBytes);
  cache.space().cold.prefetch(kUsualBytes);

  ScanLimit limit = ScanLimit::kPastBranchesAndCalls;
  if ((optimisations_[variant] & wire::kReturnPairing) == 0) limit = ScanLimit::kPastBranches;
  if ((optimisations_[variant] & wire::kSuperblocks) == 0) limit = ScanLimit::kBlock;
  if (entry == EntryKind::kSingleStep) limit = ScanLimit::kInstruction;
  const FetchFault fault = scan_.read({pc, probes_.next_after(pc)}, limit, memory_, decoder_);
  if (fault.signal != 0) return fault;

  for (const DecodedInstruction& instruction : scan_.instructions()) {
    if (instruction.form.flow != ControlFlow::kNext) cache.prefetch(instruction.target());
  }
  cache.prefetch(scan_.end_pc());
  while (const std::optional<Range> section = sections_.learn_from(scan_.instructions())) {
    forget(*section);
  }
  return {};
}

Fragment& Translator::build(const IncomingBranch& incoming, Variant variant) {
  CodeCache& cache = caches_[variant];
  auto& fragment = cache.records().take<Fragment>();
  const InstructionForm& first = scan_.instructions().front().form;
  fragment.pc = scan_.pc();
  fragment.entry = incoming.entry;
  fragment.deferred = incoming.deferred;
  fragment.checks_first = incoming.needs_target_check;
  fragment.pushes_flags = first.pushes_flags;
  fragment.pops_flags = first.pops_flags;

  Assembly code(cache.space(), optimisations_[variant], plan(variant).watches_stack);
  code.fragment_number = cache.number_of(fragment);
  FragmentBuilder builder(code, plan(variant), sections_, probes_, cache, scan_, trace_,
                          cache.profile(), fragment);
  const bool keeps = incoming.entry != EntryKind::kSingleStep && disk_.keeps(fragment.pc) &&
                     scan_.page_kind() == PageKind::kStable;
  if (keeps) field_log.start();
  builder.build(cache.records());
  std::span<const FieldLog::Entry> fields;
  if (keeps && field_log.stop(fields) && fragment.stage != Stage::kProfiled &&
      sections_.unconcerned_with(scan_.instructions())) {
    disk_.keep({fragment, code, scan_, builder.branches(), fields});
  }
  cache.add(fragment, code, builder.branches());
  fragments_built_.store(fragments_built() + 1, std::memory_order_relaxed);
  return fragment;
}

Fragment& Translator::add_entry(Cluster& cluster, EntryKind entry, DeferredCounts deferred) {
  auto& fragment = cache().records().take<Fragment>();
  Assembly code(cache().space(), optimisations(), plan().watches_stack);
  cluster.emit_entry(code, fragment, entry, deferred, plan());
  code.hot.jump_to(cluster.root);
  cache().add(fragment, code, {});
  return fragment;
}

void Translator::widen(const Needs& more) {
  const Needs before = std::exchange(needs_, needs_.with(more));
  if (needs_ == before || plan().traces) return;
  pause_([] {
    translator.cache().flush();
    translator.plans_[kMainVariant] = CountingPlan(*translator.config_, translator.needs_);
  });
  note_flavour();
}

void Translator::forget(Range source) {
  memory_.areas().for_each_in(source, [&](const MemoryArea& area, Range part) {
    for (CodeCache& each : caches()) {
      if ((area.executable() || area.constant) && !each.drop(part)) flush();
    }
  });
  // A thread may stay in a cluster for ever, and call an inlined copy of what has changed.
  if (cache().take_dropped_cluster()) pause_([] {});
}

void Translator::start_profiling(uint64_t pc) {
  if (cache().profile().covers(pc)) return;
  cache().profile().cover(pc);
  if (!cache().drop_unprofiled(page_of(pc))) flush();
}

void Translator::release(Range pages, CodeMemory::WrittenBy written_by) {
  memory_.areas().for_each_in(pages, [&](const MemoryArea& area, Range part) {
    if (!area.watchable()) return;
    for (uint64_t page = part.begin; page < part.end; page += kPageSize) {
      // The code goes first. Once the page is writable, any thread may change it unnoticed.
      if (memory_.kind_of(page) == PageKind::kStable) forget({page, page + kPageSize});
      memory_.release(page, written_by);
    }
  });
}

bool Translator::release_all(CodeMemory::WrittenBy written_by) {
  bool any = false;
  memory_.for_each_watched([&](uint64_t page) {
    release({page, page + kPageSize}, written_by);
    any = true;
  });
  return any;
}

void Translator::note_hot(uint64_t pc) {
  // The fragment may be one instruction that reaches into the next page.
  for (const uint64_t page : {page_of(pc), page_of(pc + kMaxInstructionLength - 1)}) {
    if (memory_.note_hot(page)) forget({page, page + kPageSize});
  }
}

void Translator::flush() {
  pause_([] {
    for (CodeCache& each : translator.caches()) each.flush();
  });
}

}  // namespace perfslice::runtime
