#include "engine/native/trail_readers.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

namespace perfslice {
namespace {

using enum wire::Packet;

template <typename ThreadTrail>
class TrailReader : public PathReader {
 public:
  TrailReader(std::vector<ThreadTrail>& threads, std::shared_ptr<size_t> room)
      : threads_(threads), room_(std::move(room)) {}

  void thread_ending(std::span<const uint64_t> /*counts*/, const Context& /*context*/) override {
    threads_.push_back(std::move(trail_));
  }

 protected:
  void add_step(typename ThreadTrail::Step step) {
    if (step.is_call()) step.ordinal = ++trail_.totals[step.site];
    step.counts_end = trail_.counts.size();
    const bool kept = take_room(sizeof step);
    if (step.is_call() && step.site != wire::kNoSite) {
      latest_call_ = kept ? std::optional(trail_.steps.size()) : std::nullopt;
    }
    if (kept) trail_.steps.push_back(step);
  }
  void add_count(wire::HitCount count) {
    trail_.totals[count.site] = count.hits;
    if (count.is_final == 0 && take_room(sizeof count)) trail_.counts.push_back(count);
  }
  void add_outcome(uint64_t outcome) {
    if (latest_call_) trail_.steps[*latest_call_].outcome = outcome;
  }

  ThreadTrail trail_;

 private:
  bool take_room(size_t bytes) {
    *room_ -= std::min(*room_, bytes);
    return *room_ != 0;
  }

  std::vector<ThreadTrail>& threads_;
  std::shared_ptr<size_t> room_;
  std::optional<size_t> latest_call_;
};

class FoundReader final : public TrailReader<FoundThread> {
 public:
  using TrailReader::TrailReader;

  void take(wire::Packet kind, PacketFields fields, const Context& /*context*/) override {
    if (kind == kLife) {
      trail_.lineages.push_back(fields.take<uint64_t>());
      first_site_ = trail_.sites.size();
    } else if (kind == kSite && !trail_.lineages.empty()) {
      trail_.sites.push_back(
          {fields.take<wire::Site>(), static_cast<uint32_t>(trail_.lineages.size() - 1)});
    } else if (kind == kCopiedSite) {
      trail_.copies.push_back(fields.take<wire::Site>());
    } else if (kind == kHotSite) {
      if (const auto site = site_of(fields.take<uint32_t>())) trail_.sites[*site].hot = true;
    } else if (kind == kFoundHit) {
      const auto hit = fields.take<wire::FoundHit>();
      const auto site = (hit.site & wire::kSystemCallSite) != 0 ? hit.site : site_of(hit.site);
      if (site) add_step({*site, hit.flags, hit.ordinal, 0, 0, hit.moment});
    } else if (kind == kOutcome) {
      add_outcome(fields.take<uint64_t>());
    }
    while (kind == kHitCounts && !fields.empty()) {
      const auto count = fields.take<wire::HitCount>();
      if (const auto site = site_of(count.site)) add_count({*site, count.is_final, count.hits});
    }
  }
  void end_at(const wire::Moment& moment) override { trail_.end = moment; }

 private:
  std::optional<uint32_t> site_of(uint32_t number) const {
    if (first_site_ + number >= trail_.sites.size()) return std::nullopt;
    return static_cast<uint32_t>(first_site_ + number);
  }

  size_t first_site_ = 0;
};

class TimedReader final : public TrailReader<TimedThread> {
 public:
  using TrailReader::TrailReader;

  void take(wire::Packet kind, PacketFields fields, const Context& /*context*/) override {
    if (kind == kLife) {
      if (lives_++ == 0) trail_.lineage = fields.take<uint64_t>();
      before_life_ = trail_.end;
    } else if (kind == kTimedHit) {
      const auto hit = fields.take<wire::TimedHit>();
      for (size_t at = 0; at < hit.readings.size(); ++at) {
        trail_.end[at] = std::max(trail_.end[at], before_life_[at] + hit.readings[at]);
      }
      const bool is_call = (hit.site & wire::kSystemCallSite) != 0;
      add_step({is_call ? hit.site : planned_site(lives_ - 1, hit.site), hit.flags, hit.ordinal, 0,
                0, trail_.end});
    } else if (kind == kOutcome) {
      add_outcome(fields.take<uint64_t>());
    }
    while (kind == kHitCounts && !fields.empty()) {
      const auto count = fields.take<wire::HitCount>();
      add_count({planned_site(lives_ - 1, count.site), 0, count.hits});
    }
  }

 private:
  size_t lives_ = 0;
  wire::Readings before_life_ = {};
};

template <typename Reader, typename ThreadTrail>
PathReaders readers_for(std::vector<ThreadTrail>& threads) {
  return [&threads, room = std::make_shared<size_t>(size_t{1} << 30)] {
    return std::make_unique<Reader>(threads, room);
  };
}

}  // namespace

PathReaders found_readers(std::vector<FoundThread>& threads) {
  return readers_for<FoundReader>(threads);
}

PathReaders timed_readers(std::vector<TimedThread>& threads) {
  return readers_for<TimedReader>(threads);
}

}  // namespace perfslice
