#include "model/fetch_unit.h"

#include <algorithm>
#include <array>

namespace perfslice::model {
namespace {

// Times this, a 16-bit value fills a word.
constexpr uint64_t kFourTimes = 0x0001'0001'0001'0001;

// What follows from Outline::shape.
struct Shape {
  uint64_t details;  // Those of its four Conditionals, in passage 0.
  uint8_t conditionals;
  bool calls_or_returns;
  bool indirect;
  bool jumps;
};

constexpr std::array<Shape, 256> kShapes = [] {
  std::array<Shape, 256> shapes = {};
  for (size_t index = 0; index < shapes.size(); ++index) {
    const Outline outline = {.shape = static_cast<uint8_t>(index)};
    const size_t conditionals = std::min(outline.conditionals(), kMostPassageConditionals);
    const Transfer taken = outline.taken();
    Shape& shape = shapes[index] = {0, static_cast<uint8_t>(conditionals), calls_or_returns(taken),
                                    is_indirect(taken), taken != Transfer::kNone};
    for (size_t ordinal = 0; ordinal < conditionals; ++ordinal) {
      const bool leaves = taken == Transfer::kConditional && ordinal + 1 == conditionals;
      shape.details |= (ordinal << Conditional::kOrdinalShift | (leaves ? Conditional::kTaken : 0))
                       << 16 * ordinal;
    }
  }
  return shapes;
}();

}  // namespace

// Writes each passage to every list, whose end moves on only if it belongs there, as the host would
// mispredict a branch on that.
class FetchUnit::Sorter {
 public:
  Sorter(FetchUnit& unit, FetchWork& work)
      : unit_(unit),
        work_(work),
        known_(unit.targets_.known()),
        lists_(*unit.branches_),
        path_(unit.lasting_->path) {}

  [[gnu::always_inline]] void read(size_t passage, const Outline& outline) {
    const Shape& shape = kShapes[outline.shape];
    const uint64_t details = shape.details + passage * (kFourTimes << Conditional::kPassageShift);
    __builtin_memcpy(&lists_.sites[conditionals_], &outline.sites, sizeof outline.sites);
    __builtin_memcpy(&lists_.details[conditionals_], &details, sizeof details);
    conditionals_ += shape.conditionals;
    lists_.calls_and_returns[calls_and_returns_] = lists_.indirect[indirect_] = passage;
    calls_and_returns_ += shape.calls_or_returns;
    indirect_ += shape.indirect;
    lists_.paths[passage] = path_;
    if (!shape.jumps) [[unlikely]]
      return;
    const uint16_t site = outline.last_site();
    path_ = PathHistory::extended(path_, site);
    if (known_[site] == 0) [[unlikely]]
      meet_unknown(passage, shape, site);
  }

  void finish() {
    unit_.lasting_->path = path_;
    lists_.conditional_count = conditionals_;
    lists_.call_and_return_count = calls_and_returns_;
    lists_.indirect_count = indirect_;
  }

 private:
  // A taken branch that is not in the target buffer, so fetch runs straight past it. The decoder
  // can redirect fetch only for a direct, unconditional one; the others are mispredicted.
  [[gnu::always_inline]] void meet_unknown(size_t passage, const Shape& shape, uint16_t site) {
    unit_.targets_.learn(site);
    if ((shape.details & kFourTimes * Conditional::kTaken) != 0) {
      lists_.details[conditionals_ - 1] |= Conditional::kUnknown;
    } else if (shape.indirect) {
      lists_.indirect[indirect_ - 1] += SortedBranches::kUnknown;
    } else {
      work_.add(FetchMiss::kRedirect, passage);
    }
  }

  FetchUnit& unit_;
  FetchWork& work_;
  const uint8_t* known_;
  SortedBranches& lists_;
  uint64_t path_;
  size_t conditionals_ = 0;
  size_t calls_and_returns_ = 0;
  size_t indirect_ = 0;
};

// A passage's lines lie in different sets, unless the cache is tiny, so one time of use serves all.
class FetchUnit::Fetcher {
 public:
  Fetcher(FetchUnit& unit, FetchWork& work)
      : unit_(unit), work_(work), cache_(unit.cache_), now_(unit.lasting_->time) {}

  [[gnu::always_inline]] void read(size_t passage, const Outline& outline) {
    const uint32_t first = outline.pc >> kLineBits;
    const uint32_t more = outline.more_lines;
    now_ += InnerCache::kTick;
    if (more > 1 || !cache_.try_use(first, now_) || !cache_.try_use(first + more, now_))
        [[unlikely]]
      unit_.fetch_lines(work_, passage, now_);
  }
  void finish() { unit_.lasting_->time = now_; }

 private:
  FetchUnit& unit_;
  FetchWork& work_;
  const InnerCache cache_;
  uint64_t now_;
};

FetchUnit::FetchUnit(const Parameters& cpu, SimulatedParts parts, Space& shared, Space& own)
    : parts_(parts),
      queue_(shared.table<FetchWork>(kQueued)),
      lasting_(shared.table<Lasting>(1)),
      cache_(cpu.l1i, shared),
      targets_(cpu.target_entries, shared),
      directions_(cpu.direction_entries, shared),
      indirect_(cpu.indirect_entries, shared),
      returns_(cpu.return_entries, shared),
      branches_(own.table<SortedBranches>(1)) {}

FetchUnit::Sizes FetchUnit::sizes(const Parameters& cpu) {
  Space shared(0);
  Space own(0);
  const FetchUnit measured(cpu, {}, shared, own);
  return {shared.next(), own.next() + kLineBytes};
}

[[gnu::noinline]] void FetchUnit::fetch_lines(FetchWork& work, size_t passage, uint64_t now) const {
  const Outline& outline = work.outlines[passage];
  const uint32_t first = outline.pc >> kLineBits;
  for (size_t line = 0, more = outline.more_lines; line <= more; ++line) {
    if (!cache_.try_use(first + line, now) && !cache_.use(first + line, now))
      work.add(FetchMiss::kLine, passage, line);
  }
}

// The readers share one loop, and keep their state in registers.
template <typename... Readers>
[[gnu::always_inline]] inline void FetchUnit::read(const FetchWork& work, Readers... readers) {
  constexpr size_t kOutlinesAhead = 128;
  size_t passage = 0;
  for (const Outline& outline : work.passages()) {
    __builtin_prefetch(&outline + kOutlinesAhead);
    (readers.read(passage, outline), ...);
    ++passage;
  }
  (readers.finish(), ...);
}

[[gnu::noinline]] void FetchUnit::read_passages(FetchWork& work, bool branches) {
  if (branches && parts_.fetch) return read(work, Sorter(*this, work), Fetcher(*this, work));
  if (branches) return read(work, Sorter(*this, work));
  if (parts_.fetch) read(work, Fetcher(*this, work));
}

void FetchUnit::run(size_t number) {
  FetchWork& chunk = work(number);
  const bool branches = parts_.branches && chunk.request.only_lines == 0;
  chunk.miss_count = 0;
  read_passages(chunk, branches);
  prefetch_lines(&work(number + 1), 32);
  if (!branches) return;
  directions_.run(*branches_, chunk);
  returns_.run(*branches_, chunk);
  indirect_.run(*branches_, chunk);
}

}  // namespace perfslice::model
