#include "runtime/translator/saved_fragment.h"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>

#include "runtime/support/guest_memory.h"

namespace perfslice::runtime {

// A Field, and its place in the hot or the cold code.
struct Fixup {
  static constexpr size_t kMostCode = 4095;

  uint16_t at : 12;
  uint16_t field : 4;
};

namespace {

// Where the things lie that a fragment's code refers to.
struct Origins {
  uint64_t program;
  uint64_t hot;
  uint64_t cold;
  uint32_t number;
  const CodeSpace& space;
};

template <typename Word>
Word add_to(uint8_t* field, Word addend) {
  Word word;
  __builtin_memcpy(&word, field, sizeof word);
  const Word sum = word + addend;
  __builtin_memcpy(field, &sum, sizeof sum);
  return word;
}

// Adds the origins to the fields of code that runs at `place`, or with a `sign` of -1 takes them
// out. Returns false if a displacement no longer fits.
bool relocate(uint8_t* code, std::span<const Fixup> fixups, uint64_t place, const Origins& origins,
              int64_t sign) {
  const uint64_t base = address_of(origins.space.base);
  // By Field.
  const std::array<uint64_t, 10> addends = {
      -place,          base - place,       origins.cold - place, address_of(origins.space.tables),
      place - base,    origins.hot - base, origins.number,       origins.program - place,
      origins.program, -origins.program};
  bool fits = true;
  for (const Fixup fixup : fixups) {
    const auto field = static_cast<Field>(fixup.field);
    const uint64_t addend = addends[fixup.field] * sign;
    if (field >= Field::kAddress) {
      add_to(code + fixup.at, addend);
      continue;
    }
    const auto before =
        static_cast<int32_t>(add_to(code + fixup.at, static_cast<uint32_t>(addend)));
    fits &= (field != Field::kToProgram) | fits_int32(static_cast<int64_t>(before + addend));
  }
  return fits;
}

// Writes the fixups of the code in `own`, and returns their number.
uint16_t list_fixups(std::span<const FieldLog::Entry> fields, Range own, Range cold, Fixup* out) {
  uint16_t count = 0;
  for (auto [at, field] : fields) {
    if (!own.contains(address_of(at))) continue;
    if (field == Field::kJump) {
      const uint64_t target = address_of(Displacement(pointer_to(address_of(at))).target());
      if (own.contains(target)) continue;
      if (cold.contains(target)) field = Field::kJumpToCold;
    }
    Fixup& fixup = out[count++];
    fixup.at = address_of(at) - own.begin;
    fixup.field = static_cast<uint16_t>(field);
  }
  return count;
}

// The places in a cache line where the code keeps its alignment, and each branch can still be
// patched with one atomic store.
uint64_t phases_of(const FreshFragment& fresh, uint64_t begin) {
  constexpr uint64_t kEvery16 = 0x0001'0001'0001'0001;
  constexpr uint64_t kEvery4 = 0x1111'1111'1111'1111;
  constexpr uint64_t kAcrossLines = uint64_t{7} << 61;
  const EntryKind entry = fresh.fragment.entry;
  uint64_t phases = std::rotl(is_call(entry) || is_indirect(entry) ? kEvery16 : kEvery4,
                              static_cast<int>(begin % 64));
  for (const Branch& branch : fresh.branches) {
    const uint64_t offset = address_of(branch.displacement.field()) - begin;
    phases &= ~std::rotr(kAcrossLines, static_cast<int>(offset % 64));
  }
  return phases;
}

// For small sizes this is several times as fast as `rep movsb`. It may overrun by 15 bytes.
void copy_roughly(void* to, const void* from, size_t size) {
  for (size_t at = 0; at < size; at += 16) {
    __builtin_memcpy(static_cast<uint8_t*>(to) + at, static_cast<const uint8_t*>(from) + at, 16);
    asm("");  // Or the compiler makes a memcpy of the loop.
  }
}

}  // namespace

uint64_t hash_of(const void* bytes, size_t size, uint64_t seed) { return XXH64(bytes, size, seed); }

struct SavedFragment::Parts {
  std::span<SavedBranch> branches;
  std::span<RecoveryInfo> recovery_table;
  std::span<uint16_t> landings;
  std::span<Fixup> hot_fixups;
  std::span<Fixup> cold_fixups;
  std::span<uint8_t> hot;
  std::span<uint8_t> cold;
};

SavedFragment::Parts SavedFragment::parts() {
  Arena rest({address_of(this + 1), address_of(this) + kMostBytes});
  return {rest.take<SavedBranch>(branch_count_), rest.take<RecoveryInfo>(instruction_count_),
          rest.take<uint16_t>(landing_count_),   rest.take<Fixup>(hot_fixups_),
          rest.take<Fixup>(cold_fixups_),        rest.take<uint8_t>(hot_size_),
          rest.take<uint8_t>(cold_size_)};
}

bool SavedFragment::fill(const FreshFragment& fresh, Range file) {
  const Fragment& fragment = fresh.fragment;
  const CodeSpace& space = fresh.code.space;
  const Range hot = {address_of(fragment.start()) - jumps_before(fragment.entry, space.paired),
                     address_of(fresh.code.hot.here())};
  const Range cold = {address_of(space.cold.next()), address_of(fresh.code.cold.here())};
  // Such an address is cut to 32 bits, so it does not move with the file.
  const auto wraps = [](const DecodedInstruction& each) {
    return each.form.rip_relative && each.form.address32;
  };
  if (std::max(hot.size(), cold.size()) > Fixup::kMostCode || fragment.source().end > file.end ||
      std::ranges::any_of(fresh.scan.instructions(), wraps)) {
    return false;
  }

  source_hash_ = hash_of(fresh.scan.source().data(), fragment.source_size, 0);
  phases_ = phases_of(fresh, hot.begin);
  offset_ = fragment.pc - file.begin;
  source_size_ = fragment.source_size;
  hot_size_ = hot.size();
  cold_size_ = cold.size();
  body_ = address_of(fragment.body) - hot.begin;
  prologue_size_ = fragment.prologue_size;
  cold_phase_ = cold.begin % alignof(ExitRecord);
  instruction_count_ = fragment.instruction_count;
  landing_count_ = fragment.landing_count;
  branch_count_ = fresh.branches.size();
  deferred_ = fragment.deferred;
  entry_ = fragment.entry;
  stage_ = fragment.stage;
  pushes_flags_ = fragment.pushes_flags;
  pops_flags_ = fragment.pops_flags;
  checks_first_ = fragment.checks_first;

  // Each part is written before the next, which repairs its overrun.
  Parts out = parts();
  for (size_t at = 0; at < branch_count_; ++at) {
    const Branch& branch = fresh.branches[at];
    const auto target = static_cast<int64_t>(branch.target - file.begin);
    if (!fits_int32(target)) return false;
    out.branches[at] = {static_cast<uint32_t>(address_of(branch.displacement.field()) - hot.begin),
                        static_cast<int32_t>(target), branch.deferred, branch.entry,
                        branch.needs_target_check};
  }
  copy_roughly(out.recovery_table.data(), fragment.recovery_table, out.recovery_table.size_bytes());
  copy_roughly(out.landings.data(), fragment.landings, out.landings.size_bytes());
  hot_fixups_ = list_fixups(fresh.fields, hot, cold, out.hot_fixups.data());
  cold_fixups_ = list_fixups(fresh.fields, cold, cold, out.hot_fixups.data() + hot_fixups_);
  out = parts();
  copy_roughly(out.hot.data(), pointer_to(hot.begin), hot_size_);
  copy_roughly(out.cold.data(), pointer_to(cold.begin), cold_size_);
  size_ =
      align_up(address_of(out.cold.data()) + cold_size_ - address_of(this), alignof(SavedFragment));

  const Origins origins = {file.begin, hot.begin, cold.begin, fresh.code.fragment_number, space};
  return relocate(out.hot.data(), out.hot_fixups, hot.begin, origins, -1) &&
         relocate(out.cold.data(), out.cold_fixups, cold.begin, origins, -1);
}

bool SavedFragment::matches(Range file) const {
  std::array<uint8_t, kMaxFragmentSource> source;
  return pc(file) + source_size_ <= file.end && read_guest(pc(file), source.data(), source_size_) &&
         hash_of(source.data(), source_size_, 0) == source_hash_;
}

bool SavedFragment::restore(Range file, CodeCache& cache, SavedBranch*& branches) {
  if (const Fragment* known = cache.find(pc(file), entry_)) {
    if (known->checks_first || !checks_first_ || known->deferred != deferred_) return false;
  }
  const CodeSpace& space = cache.space();
  Arena& records = cache.records();
  uint64_t hot = address_of(space.hot.next());
  hot += std::countr_zero(std::rotr(phases_, static_cast<int>(hot % 64)));
  uint64_t cold = address_of(space.cold.next());
  cold += (cold_phase_ - cold) % alignof(ExitRecord);
  auto& fragment = records.take<Fragment>();

  const Parts in = parts();
  const Origins origins = {file.begin, hot, cold, cache.number_of(fragment), space};
  if (!relocate(in.hot.data(), in.hot_fixups, hot, origins, 1)) return false;
  relocate(in.cold.data(), in.cold_fixups, cold, origins, 1);
  copy_roughly(pointer_to(hot), in.hot.data(), hot_size_);
  copy_roughly(pointer_to(cold), in.cold.data(), cold_size_);

  fragment.pc = pc(file);
  fragment.body = pointer_to(hot + body_);
  fragment.recovery_table = records.take<RecoveryInfo>(instruction_count_).data();
  fragment.landings = records.take<uint16_t>(landing_count_).data();
  const size_t table_bytes = in.recovery_table.size_bytes() + in.landings.size_bytes();
  copy_roughly(fragment.recovery_table, in.recovery_table.data(), table_bytes);
  __builtin_memset(records.next(), 0, 16);  // The arena must stay zero.
  fragment.host_size = hot_size_ - body_;
  fragment.source_size = source_size_;
  fragment.landing_count = landing_count_;
  fragment.instruction_count = instruction_count_;
  fragment.deferred = deferred_;
  fragment.entry = entry_;
  fragment.prologue_size = prologue_size_;
  fragment.pushes_flags = pushes_flags_;
  fragment.pops_flags = pops_flags_;
  fragment.checks_first = checks_first_;
  fragment.stage = stage_;
  cache.add_unlinked(fragment, pointer_to(hot + hot_size_), pointer_to(cold + cold_size_));

  for (const SavedBranch& branch : in.branches) {
    *branches = branch;
    branches++->field += space.offset_of(pointer_to(hot));
  }
  return true;
}

}  // namespace perfslice::runtime
