#include "runtime/translator/code_cache.h"

#include <algorithm>

#include "runtime/translator/passage_table.h"
#include "runtime/translator/transfers.h"

namespace perfslice::runtime {
namespace {

constexpr size_t kSmallestFragment = 64;  // Only to size the index; a full one causes a flush.
constexpr size_t kExitBytes = 64;
// The fragments that share a slot of a lookup table form a chain. A JIT that gives each function
// its own pages makes that thousands long; beyond this many, an exit to the runtime is quicker.
constexpr size_t kLongestChain = 64;

constinit uint32_t latest_generation = 0;

// A WordMap's keys cannot be 0, though a program may jump to address 0.
uint64_t key_of(uint64_t pc, EntryKind entry) {
  return pc << kEntryBits | (static_cast<uint64_t>(entry) + 1);
}
uint64_t key_of_root(uint64_t pc) { return pc << kEntryBits; }
uint64_t key_of_page(uint64_t address) { return page_of(address) | 1; }

}  // namespace

void CodeCache::lay_out(Range code, uint64_t tables, Range records, const wire::Config& config,
                        const CountingPlan& plan) {
  space_.lay_out(code, tables, (config.optimisations & wire::kRotateChecks) != 0);
  plan_ = &plan;
  generation_ = ++latest_generation;
  links_ = (config.optimisations & wire::kLinking) != 0;
  fragments_.all = {pointer_to<Fragment*>(records.begin), space_.hot.room() / kSmallestFragment};
  clusters_.all = {fragments_.all.data() + fragments_.all.size(),
                   space_.hottest.room() / kSmallestFragment};
  records_ =
      Arena({page_end(address_of(clusters_.all.data() + clusters_.all.size())), records.end});
}

Fragment* CodeCache::find(uint64_t pc, EntryKind entry) const {
  Fragment** found = pc < kUserSpaceEnd ? by_pc_.find(key_of(pc, entry)) : nullptr;
  return found == nullptr ? nullptr : std::atomic_ref(*found).load(std::memory_order_acquire);
}

Cluster* CodeCache::cluster_at(uint64_t pc) const {
  Fragment** found = pc < kUserSpaceEnd ? by_pc_.find(key_of_root(pc)) : nullptr;
  return found == nullptr || *found == nullptr ? nullptr : (*found)->cluster;
}

const Fragment* CodeCache::holding(const uint8_t* host_pc) const {
  if (space_.hot.range().contains(address_of(host_pc))) return fragments_.holding(host_pc);
  return space_.hottest.range().contains(address_of(host_pc)) ? clusters_.holding(host_pc)
                                                              : nullptr;
}

void CodeCache::HostOrder::add(Fragment& fragment) {
  all[count] = &fragment;
  count.store(count + 1, std::memory_order_release);
}

const Fragment* CodeCache::HostOrder::holding(const uint8_t* host_pc) const {
  const auto fragments = all.first(count.load(std::memory_order_acquire));
  const auto after = std::ranges::upper_bound(fragments, host_pc, {}, &Fragment::body);
  if (after == fragments.begin()) return nullptr;
  const Fragment* fragment = after[-1];
  return host_pc < fragment->body + fragment->host_size ? fragment : nullptr;
}

bool CodeCache::has_room(size_t hottest, size_t hot, size_t cold, size_t records) const {
  return fragments_.has_room() && clusters_.has_room() && space_.hottest.room() > hottest &&
         passage_table.has_room() && space_.hot.room() > kMaxCodeBytes + hot &&
         space_.cold.room() > kMaxCodeBytes + cold &&
         records_.room() > kMaxRecordBytes + records + by_pc_.room_needed() +
                               by_page_.room_needed() + profile_.room_needed();
}

bool CodeCache::has_room_for_many(size_t fragments, size_t bytes, size_t branches) const {
  const size_t code = bytes + branches * kExitBytes;
  const size_t records = bytes + fragments * sizeof(Fragment) + branches * sizeof(Link) +
                         by_pc_.room_needed(fragments) + by_page_.room_needed(fragments);
  const auto quarter = [](const Arena& arena) { return arena.range().size() / 4; };
  return fragments_.count + fragments < fragments_.all.size() / 4 * 3 &&
         has_room(0, code + quarter(space_.hot), code + quarter(space_.cold),
                  records + quarter(records_));
}

void CodeCache::expect(size_t fragments) {
  if (!has_room_for_many(fragments, 0, 0)) return;
  // So many are worth huge pages, which start further on.
  constexpr size_t kMany = 6000;
  for (Arena* arena : {&space_.hot, &space_.cold, &records_}) {
    const uint64_t huge = align_up(arena->range().begin + kOnSmallPages, kHugePage);
    if (fragments >= kMany && address_of(arena->next()) < huge && arena->room() > 8 * kHugePage)
      arena->take_up_to(pointer_to(huge));
  }
  by_pc_.reserve(fragments, records_);
  // A little less than a fragment usually takes of each.
  space_.hot.populate(fragments * 128);
  space_.cold.populate(fragments * 96);
  records_.populate(fragments * 160);
}

void CodeCache::add(Fragment& fragment, const Assembly& code, std::span<const Branch> branches) {
  // Other threads may enter it as soon as it can be found, so its branches come first.
  take_code(fragment, code.hot.here(), code.cold.here());
  for (const Branch& branch : branches) {
    const bool to_itself = branch.target == fragment.pc && branch.entry == fragment.entry;
    Fragment* target = to_itself ? &fragment : find(branch.target, branch.entry);
    link(branch, fragment.entry != EntryKind::kSingleStep ? target : nullptr);
  }
  publish(fragment);
}

void CodeCache::add_unlinked(Fragment& fragment, const uint8_t* hot_end, const uint8_t* cold_end) {
  take_code(fragment, hot_end, cold_end);
  publish(fragment);
  if (links_ && is_indirect(fragment.entry)) add_to_chain(fragment);
}

void CodeCache::take_code(Fragment& fragment, const uint8_t* hot_end, const uint8_t* cold_end) {
  space_.hot.take_up_to(hot_end);
  space_.cold.take_up_to(cold_end);
  const bool is_cluster = space_.hottest.range().contains(address_of(fragment.body));
  if (is_cluster) space_.hottest.take_up_to(fragment.body + fragment.host_size);
  (is_cluster ? clusters_ : fragments_).add(fragment);
}

void CodeCache::link(const Branch& branch, Fragment* target) {
  if (links_ && target != nullptr && !branch.to_probe &&
      (target->checks_first || !branch.needs_target_check)) {
    connect(*target, branch.displacement, branch.deferred, branch.needs_target_check);
  } else {
    aim_at_exit_stub(branch);
  }
}

void CodeCache::publish(Fragment& fragment) {
  Fragment*& first = fragment.cluster != nullptr
                         ? fragment.cluster->entries
                         : by_page_.insert(key_of_page(fragment.pc), records_);
  fragment.next_on_page = std::exchange(first, &fragment);
  if (fragment.cluster != nullptr) by_pc_.insert(key_of_root(fragment.pc), records_) = &fragment;
  Fragment*& slot = by_pc_.insert(key_of(fragment.pc, fragment.entry), records_);
  if (slot != nullptr) supersede(*slot, fragment);
  std::atomic_ref(slot).store(&fragment, std::memory_order_release);
}

void CodeCache::supersede(Fragment& old, Fragment& fragment) const {
  old.superseded = true;
  if (is_indirect(old.entry) && remove_from_chain(old)) add_to_chain(fragment);
  while (Link* link = old.incoming) {
    old.incoming = std::exchange(link->next, fragment.incoming);
    fragment.incoming = link;
    link->displacement.aim_at(fragment.start());
  }
}

void CodeCache::add_source(Cluster& cluster, Range source) {
  ClusterSource*& first = clusters_by_page_.insert(key_of_page(source.begin), records_);
  if (first != nullptr && first->cluster == &cluster) {
    first->range = {std::min(first->range.begin, source.begin),
                    std::max(first->range.end, source.end)};
    return;
  }
  first = &(records_.take<ClusterSource>() = {source, &cluster, first});
}

void CodeCache::connect(Fragment& fragment, Displacement displacement, DeferredCounts deferred,
                        bool needs_target_check) {
  if (!links_) return;
  if (is_indirect(fragment.entry)) return add_to_chain(fragment);
  if (deferred != fragment.deferred) {
    // The branch has other deferred counts than the fragment expects, so it goes through code that
    // adds the difference.
    Emitter out(space_.hot.next());
    const int32_t difference =
        plan_->counter_step(deferred) - plan_->counter_step(fragment.deferred);
    if (fragment.entry == EntryKind::kJumpWithR11) {
      out.store(home_of(kR11), kR11);
      out.load(kR11, kCounterSlot);
    }
    out.load_address(kR11, Memory{kR11, difference});
    if (fragment.entry == EntryKind::kJumpWithR11) {
      out.store(kCounterSlot, kR11);
      out.load(kR11, home_of(kR11));
    }
    connect(fragment, out.jump(), fragment.deferred, needs_target_check);
    displacement.aim_at(space_.hot.next());
    return space_.hot.take_up_to(out.here());
  }
  auto& link = records_.take<Link>();
  link = {displacement, needs_target_check, fragment.incoming};
  fragment.incoming = &link;
  displacement.aim_at(fragment.start());
}

void CodeCache::aim_at_exit_stub(const Branch& branch) {
  uint8_t* stub = space_.cold.next();
  Emitter out(stub);
  if (keeps_r10(branch.entry)) out.store(home_of(kR10), kR10);
  space_.emit_exit(
      out,
      branch.entry == EntryKind::kCall && space_.paired ? space_.leave_paired_call : space_.leave,
      {.pc = branch.target,
       .cache_offset = space_.offset_of(branch.displacement.field()),
       .deferred = plan_->counter_step(branch.deferred),
       .program_r11 = branch.entry == EntryKind::kJumpWithR11,
       .kind = branch.to_probe ? ExitRecord::Kind::kProbe : ExitRecord::Kind::kUnlinked,
       .entry = branch.entry,
       .needs_target_check = branch.needs_target_check});
  space_.cold.take_up_to(out.here());
  branch.displacement.aim_at(stub);
}

void CodeCache::add_to_chain(const Fragment& fragment) const {
  const EntryKind entry = fragment.entry;
  uint8_t* code = fragment.start();
  uint8_t*& head = space_.table(entry)[fragment.pc % CodeSpace::kTableSlots];
  size_t length = 0;
  for (uint8_t* at = head; at != space_.table_miss(entry); at = next_in_chain(at).target()) {
    if (at == code) return;  // Another thread missed at the same time.
    if (++length == kLongestChain) next_in_chain(at).aim_at(space_.table_miss(entry));
  }
  next_in_chain(code).aim_at(head);
  std::atomic_ref(head).store(code, std::memory_order_release);
}

bool CodeCache::remove_from_chain(const Fragment& fragment) const {
  const EntryKind entry = fragment.entry;
  uint8_t* code = fragment.start();
  uint8_t* next = next_in_chain(code).target();
  uint8_t*& head = space_.table(entry)[fragment.pc % CodeSpace::kTableSlots];
  if (head == code) {
    std::atomic_ref(head).store(next, std::memory_order_release);
    return true;
  }
  for (uint8_t* at = head; at != space_.table_miss(entry); at = next_in_chain(at).target()) {
    if (next_in_chain(at).target() != code) continue;
    next_in_chain(at).aim_at(next);
    return true;
  }
  return false;
}

bool CodeCache::retire(Cluster& cluster) {
  if (std::exchange(cluster.dropped, true)) return true;
  dropped_cluster_ = true;
  const uint64_t root = cluster.entries->pc;
  if (cluster_at(root) == &cluster) *by_pc_.find(key_of_root(root)) = nullptr;
  for (Fragment* entry = cluster.entries; entry != nullptr; entry = entry->next_on_page) {
    if (!retire(*entry)) return false;
  }
  return true;
}

bool CodeCache::retire(Fragment& fragment) {
  for (const uint16_t guard : std::span(fragment.landings, fragment.landing_count)) {
    close_landing(fragment.body + guard);
  }
  if (fragment.superseded) return true;
  std::atomic_ref(*by_pc_.find(key_of(fragment.pc, fragment.entry))).store(nullptr);
  if (is_indirect(fragment.entry)) remove_from_chain(fragment);
  for (const Link* link = fragment.incoming; link != nullptr; link = link->next) {
    if (space_.cold.room() < kExitBytes) return false;
    aim_at_exit_stub({link->displacement, fragment.pc, fragment.entry, fragment.deferred,
                      link->needs_target_check});
  }
  return true;
}

template <typename Predicate>
bool CodeCache::drop_fragments(uint64_t page, Predicate goes) {
  for (Fragment** at = by_page_.find(key_of_page(page)); at != nullptr && *at != nullptr;) {
    Fragment& fragment = **at;
    if (!goes(fragment)) {
      at = &fragment.next_on_page;
    } else if (retire(fragment)) {
      *at = fragment.next_on_page;
    } else {
      return false;
    }
  }
  return true;
}

bool CodeCache::drop_unprofiled(uint64_t page) {
  return drop_fragments(page,
                        [](const Fragment& each) { return each.stage == Stage::kUnprofiled; });
}

bool CodeCache::drop(Range source) {
  const uint64_t earliest = source.begin - std::min(source.begin, kMaxFragmentSource);
  for (uint64_t page = page_of(earliest); page < source.end; page += kPageSize) {
    if (!drop_fragments(page, [&](const Fragment& each) { return each.source().overlaps(source); }))
      return false;
    for (ClusterSource** at = clusters_by_page_.find(key_of_page(page));
         at != nullptr && *at != nullptr;) {
      ClusterSource& used = **at;
      if (used.range.overlaps(source) && !retire(*used.cluster)) return false;
      if (used.cluster->dropped) {
        *at = used.next;
      } else {
        at = &used.next;
      }
    }
  }
  return true;
}

void CodeCache::flush() {
  fragments_.count = clusters_.count = 0;
  by_pc_.forget();
  by_page_.forget();
  clusters_by_page_.forget();
  profile_.forget();
  records_.reset();
  passage_table.clear();
  space_.clear();
  generation_ = ++latest_generation;
}

}  // namespace perfslice::runtime
