#include "runtime/meter/landmark_finder.h"

#include <algorithm>
#include <new>

#include "runtime/meter/tick_clock.h"
#include "runtime/meter/tool_link.h"

namespace perfslice::runtime {
namespace {

using wire::Packet;

// A patched branch takes about three cycles more. A site is hot if it keeps being hit more often
// than once in this many instructions.
constexpr uint64_t kLeastGap = 120;
constexpr uint64_t kMapBytes = 16 << 20;
// A watched site is preferred to one that is this much rarer, so that few need to be patched.
constexpr uint64_t kPreference = 32;
constexpr uint64_t kWindowsPerCheckpoint = 4;

// Charges for one more of something that may happen once in `gap` instructions, and `burst` times
// at once. Returns whether that is within its allowance.
bool charge(uint64_t& paid_until, uint64_t progress, uint64_t gap, uint64_t burst) {
  const uint64_t paid = std::max(paid_until, progress) + gap;
  if (paid - progress > gap * burst) return false;
  paid_until = paid;
  return true;
}

}  // namespace

uint64_t LandmarkFinder::bytes_needed(const wire::Config& config) {
  if (!config.has_passes()) return 0;
  return page_end(PassageTable::capacity(config) * sizeof(Label)) +
         kMostSites * (sizeof(SiteState) + sizeof(uint32_t)) + kMapBytes;
}

LandmarkFinder::LandmarkFinder(const wire::Config& config, uint64_t memory, RowWriter& rows,
                               uint64_t lineage, const wire::Moment& start)
    : rows_(&rows),
      spacing_(config.passes.spacing),
      label_memory_(pages_of(memory, PassageTable::capacity(config) * sizeof(Label))),
      labels_(pointer_to<Label>(memory)),
      arena_({label_memory_.end, memory + bytes_needed(config)}),
      now_(start),
      window_end_(start.progress + spacing_),
      latest_progress_(start.progress) {
  discard_memory({memory, arena_.range().end});
  sites_ = arena_.take<SiteState>(kMostSites).data();
  changed_ = arena_.take<uint32_t>(kMostSites).data();
  numbers_ = new (&arena_.take<WordMap<uint32_t>>()) WordMap<uint32_t>();
  send(Packet::kLife, lineage);
}

void LandmarkFinder::resume() {
  if (std::exchange(generation_, passage_table.generation()) != passage_table.generation()) {
    discard_memory(label_memory_);
  }
  if (outcome_ != 0) send(Packet::kOutcome, std::exchange(outcome_, 0));
  if (passage_table.uses_gs()) session->passes.unfit = wire::Unfit::kUsesGs;
}

void LandmarkFinder::begin_trace(uint64_t instructions, uint64_t cycles, uint64_t outside_cycles,
                                 bool counted) {
  trace_start_ = now_;
  trace_end_ = {now_.progress + instructions, 0, std::max(cycles, now_.cycles),
                std::max(outside_cycles, now_.outside_cycles)};
  counted_ = counted;
}

void LandmarkFinder::end_trace() {
  if (latest_progress_ > trace_start_.progress) latest_moment_ = moment_at(latest_progress_);
  now_ = {now_.progress, moment_at(now_.progress).instructions, trace_end_.cycles,
          trace_end_.outside_cycles};
  if (now_.progress >= window_end_) close_window();
}

// The time was read once for the whole trace, so it is shared out by length.
wire::Moment LandmarkFinder::moment_at(uint64_t progress) const {
  const uint64_t length = trace_end_.progress - trace_start_.progress;
  const uint64_t done = progress - trace_start_.progress;
  const auto time = [&](uint64_t start, uint64_t end) {
    return done >= length ? end : start + scaled(end - start, done, length);
  };
  return {progress, trace_start_.instructions + (counted_ ? done : 0),
          time(trace_start_.cycles, trace_end_.cycles),
          time(trace_start_.outside_cycles, trace_end_.outside_cycles)};
}

void LandmarkFinder::add_instruction(bool counted, int sign) {
  now_.progress += sign;
  if (counted) now_.instructions += sign;
}

[[gnu::noinline]] LandmarkFinder::Label LandmarkFinder::learn(uint32_t label) {
  const PassageRecord& passage = passage_table.of(label);
  return labels_[label / PassageTable::kLabelStep] = {
             passage.site != nullptr ? number_of(*passage.site) : 0, passage.size};
}

// Returns Label::site.
uint32_t LandmarkFinder::number_of(const wire::Site& site) {
  // Bit 32 is set in every key of a file.
  const uint64_t key = site.key != 0
                           ? site.key
                           : uint64_t{site.opcode} << 33 | static_cast<uint32_t>(site.displacement);
  if (const uint32_t* known = numbers_->find(key)) return *known;
  if (site_count_ == kMostSites || arena_.room() < numbers_->room_needed()) return 0;
  send(site.key != 0 ? Packet::kSite : Packet::kCopiedSite, site);
  return numbers_->insert(key, arena_) = site.key != 0 ? ++site_count_ : 0;
}

void LandmarkFinder::hit(uint32_t label, uint32_t number) {
  SiteState& site = sites_[number];
  if (!site.hot && !charge(site.paid_until, now_.progress, kLeastGap, 64 + spacing_ / kLeastGap)) {
    site.hot = true;
    send(Packet::kHotSite, number);
  }
  if (site.hot) {
    labels_[label / PassageTable::kLabelStep].site = 0;
    return;
  }
  if (now_.progress >= window_end_) close_window();

  ++site.hits;
  latest_site_ = number;
  latest_progress_ = now_.progress;
  if (site.watched || after_edge_) watch(number);
  if (site.hits == 1 || site.wants_checkpoint || after_edge_) [[unlikely]] {
    site.wants_checkpoint = false;
    send_changes();
    offer(number,
          wire::kCheckpoint | (std::exchange(after_edge_, false) ? uint32_t{wire::kAtEdge} : 0));
  }
  const uint64_t score = site.watched ? site.hits : (site.hits + 1) * kPreference;
  if (score <= worst_score_ + kPreference) consider(number, score);
}

void LandmarkFinder::consider(uint32_t number, uint64_t score) {
  Candidate* slot = std::ranges::find(best_, number, &Candidate::site);
  if (slot == best_.end()) {
    slot = std::ranges::max_element(best_, {}, &Candidate::score);
    if (score > slot->score) return;
  }
  *slot = {score, number, sites_[number].hits, moment_at(now_.progress)};
  worst_score_ = std::ranges::max(best_, {}, &Candidate::score).score;
}

void LandmarkFinder::offer(uint32_t number, uint32_t flags) {
  send(Packet::kFoundHit,
       wire::FoundHit{number, flags, sites_[number].hits, moment_at(now_.progress)});
}

void LandmarkFinder::watch(uint32_t number) {
  sites_[number].watched = true;
  if (!std::exchange(sites_[number].changed, true)) changed_[changed_count_++] = number;
}

void LandmarkFinder::close_window() {
  const bool wants_checkpoint = ++windows_ % kWindowsPerCheckpoint == 0;
  for (const Candidate& candidate : std::exchange(best_, {})) {
    if (candidate.site == wire::kNoSite || sites_[candidate.site].hot) continue;
    send(Packet::kFoundHit, wire::FoundHit{candidate.site, 0, candidate.ordinal, candidate.moment});
    if (sites_[candidate.site].hits > 1) watch(candidate.site);
    sites_[candidate.site].wants_checkpoint |= wants_checkpoint;
  }
  worst_score_ = kNoScore;
  window_end_ = now_.progress + spacing_;
}

void LandmarkFinder::send_changes() {
  std::array<wire::HitCount, 128> counts;
  while (changed_count_ != 0) {
    const std::span batch = std::span(counts).first(std::min(changed_count_, counts.size()));
    for (wire::HitCount& count : batch) {
      SiteState& site = sites_[changed_[--changed_count_]];
      site.changed = false;
      count = {changed_[changed_count_], 0, site.sent_hits = site.hits};
    }
    rows_->append_packet(Packet::kHitCounts, {std::as_bytes(batch)});
  }
}

void LandmarkFinder::note_system_call(uint32_t number) {
  send_changes();
  wire::Moment moment = now_;
  ++moment.progress;
  send(Packet::kFoundHit,
       wire::FoundHit{wire::kSystemCallSite | number, wire::kCheckpoint, 0, moment});
}

void LandmarkFinder::note_edge() {
  constexpr uint64_t kLeastBetweenEdges = 2000;
  constexpr uint64_t kBurst = 16;
  if (!charge(edges_paid_until_, now_.progress, kLeastBetweenEdges, kBurst)) return;
  after_edge_ = true;
  if (latest_site_ == wire::kNoSite) return;
  watch(latest_site_);
  send(Packet::kFoundHit,
       wire::FoundHit{latest_site_, wire::kAtEdge, sites_[latest_site_].hits, latest_moment_});
}

void LandmarkFinder::flush() {
  close_window();
  send_changes();
  for (uint32_t number = 0; number < site_count_; ++number) {
    SiteState& site = sites_[number];
    if (site.hot || site.sent_hits == site.hits) continue;
    send(Packet::kHitCounts, wire::HitCount{number, 1, site.sent_hits = site.hits});
  }
}

}  // namespace perfslice::runtime
