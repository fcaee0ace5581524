#include "engine/native/selection.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <unordered_map>
#include <utility>

namespace perfslice {
namespace {

using Plan = wire::NativePlan;
using FoundStep = FoundThread::Step;

constexpr size_t kMostLandmarks = wire::kMostPlanBytes / sizeof(Plan::Due) / 4;
// A patch costs about as much as so many hits, for the cache and TLB misses of its stub.
constexpr uint64_t kHitsPerPatch = 300;
// Sites with so few hits tell where phases begin and end, even in runs that differ.
constexpr uint64_t kMostHitsOfAnchor = 64;
constexpr size_t kMostAnchors = wire::kMostPlannedSites / 4;

// A site as all threads saw it.
struct Candidate {
  struct Offer {
    uint32_t thread;
    uint32_t step;
  };

  wire::Site site;
  uint64_t hits = 0;
  bool usable = true;
  bool chosen = false;
  std::vector<Offer> offers;
};

// Which stretches of each thread have a landmark.
class Coverage {
 public:
  Coverage(const std::vector<FoundThread>& threads, uint64_t width) : width_(width) {
    for (const FoundThread& thread : threads) cells_.emplace_back(thread.end.progress / width + 1);
  }

  bool has(size_t thread, const FoundStep& step) const {
    const size_t cell = step.place.progress / width_;
    return cell >= cells_[thread].size() || cells_[thread][cell];
  }
  // Returns whether the step's stretch had none before.
  bool add(size_t thread, const FoundStep& step) {
    if (has(thread, step)) return false;
    cells_[thread][step.place.progress / width_] = true;
    return true;
  }

 private:
  uint64_t width_;
  std::vector<std::vector<bool>> cells_;
};

uint64_t length_of(const std::vector<FoundThread>& threads) {
  uint64_t length = 0;
  for (const FoundThread& thread : threads) length += thread.end.progress;
  return length;
}

// A hit may have been offered twice, for different reasons.
void put_in_order(std::vector<FoundStep>& steps) {
  std::ranges::stable_sort(steps, {}, [](const FoundStep& step) { return step.place.progress; });
  size_t kept = 0;
  for (const FoundStep& step : steps) {
    if (kept == 0 || steps[kept - 1].place.progress != step.place.progress) {
      steps[kept++] = step;
      continue;
    }
    const uint32_t flags = steps[kept - 1].flags | step.flags;
    if (step.is_checkpoint()) steps[kept - 1] = step;
    steps[kept - 1].flags = flags;
  }
  steps.resize(kept);
}

class Chooser {
 public:
  Chooser(std::vector<FoundThread> threads, uint64_t spacing)
      : threads_(std::move(threads)),
        spacing_(std::max(spacing, length_of(threads_) / kMostLandmarks)),
        landmarks_(threads_, spacing_),
        checkpoints_(threads_, spacing_) {}

  Selection choose() {
    gather();
    choose_edges();
    choose_anchors();
    fill_gaps();
    return finish();
  }

 private:
  FoundStep& step_of(Candidate::Offer offer) { return threads_[offer.thread].steps[offer.step]; }

  void gather() {
    std::set<std::pair<uint32_t, int32_t>> copies;
    for (size_t index = 0; index < threads_.size(); ++index) {
      FoundThread& thread = threads_[index];
      put_in_order(thread.steps);
      kept_.emplace_back(thread.steps.size());
      for (const wire::Site& copy : thread.copies) copies.emplace(copy.opcode, copy.displacement);
      std::vector<Candidate*>& candidates = by_number_.emplace_back();
      for (const FoundThread::FoundSite& found : thread.sites) {
        Candidate& candidate =
            by_key_.try_emplace(found.site.key, Candidate{found.site}).first->second;
        candidate.hits += thread.totals[candidates.size()];
        candidate.usable &= !found.hot && found.site.displacement == candidate.site.displacement;
        candidates.push_back(&candidate);
      }
      for (uint32_t at = 0; at < thread.steps.size(); ++at) {
        const FoundStep& step = thread.steps[at];
        if (!step.is_call()) {
          candidates[step.site]->offers.push_back({static_cast<uint32_t>(index), at});
          continue;
        }
        kept_[index][at] = true;
        landmarks_.add(index, step);
      }
    }
    // A copy of a patched branch would jump astray.
    for (auto& [key, candidate] : by_key_) {
      const bool copied = copies.contains({candidate.site.opcode, candidate.site.displacement});
      if (candidate.usable && !copied && !candidate.offers.empty()) usable_.push_back(&candidate);
    }
  }

  bool take(Candidate& candidate) {
    if (!candidate.chosen && chosen_count_ == wire::kMostPlannedSites) return false;
    chosen_count_ += std::exchange(candidate.chosen, true) ? 0 : 1;
    return true;
  }
  void keep(Candidate::Offer offer) {
    if (kept_[offer.thread][offer.step] || kept_count_ == 2 * kMostLandmarks) return;
    kept_[offer.thread][offer.step] = true;
    ++kept_count_;
    landmarks_.add(offer.thread, step_of(offer));
  }

  void choose_edges() {
    for (Candidate* candidate : usable_) {
      for (const Candidate::Offer offer : candidate->offers) {
        const bool at_edge = (step_of(offer).flags & wire::kAtEdge) != 0;
        if (at_edge && chosen_count_ < kMostAnchors && take(*candidate)) keep(offer);
      }
    }
  }

  void choose_anchors() {
    std::ranges::stable_sort(usable_, {}, &Candidate::hits);
    Coverage anchors(threads_, std::max(spacing_, length_of(threads_) / kMostAnchors / 16));
    const size_t most = chosen_count_ + kMostAnchors;
    for (Candidate* candidate : usable_) {
      if (candidate->hits > kMostHitsOfAnchor || chosen_count_ >= most) return;
      for (const Candidate::Offer offer : candidate->offers) {
        if (!step_of(offer).is_checkpoint() || !anchors.add(offer.thread, step_of(offer))) continue;
        take(*candidate);
        keep(offer);
        checkpoints_.add(offer.thread, step_of(offer));
      }
    }
  }

  // The sites come in the order of what each of their landmarks would cost.
  void fill_gaps() {
    std::ranges::stable_sort(usable_, {}, [](const Candidate* candidate) {
      return (candidate->hits + (candidate->chosen ? 0 : kHitsPerPatch)) / candidate->offers.size();
    });
    for (Candidate* candidate : usable_) {
      const auto gaps = std::ranges::count_if(candidate->offers, [&](Candidate::Offer offer) {
        return !landmarks_.has(offer.thread, step_of(offer));
      });
      // Its hits are then at least 30 instructions apart, counted over the gaps that it fills.
      const bool pays = candidate->hits * 30 <= gaps * spacing_;
      if (!candidate->chosen && !(pays && take(*candidate))) continue;
      for (const Candidate::Offer offer : candidate->offers) {
        const FoundStep& step = step_of(offer);
        const bool checks = step.is_checkpoint() && checkpoints_.add(offer.thread, step);
        if (checks || !landmarks_.has(offer.thread, step)) keep(offer);
      }
    }
  }

  // Also adds the thread's lives to the plan.
  Route route_of(size_t index, const std::unordered_map<const Candidate*, uint32_t>& planned) {
    const FoundThread thread = std::move(threads_[index]);
    std::vector<uint32_t> numbers(thread.sites.size(), wire::kNoSite);
    std::vector<std::map<uint32_t, std::vector<Plan::Due>>> dues(thread.lineages.size());
    for (size_t at = 0; at < thread.steps.size(); ++at) {
      const FoundStep& step = thread.steps[at];
      if (!kept_[index][at] || step.is_call()) continue;
      const uint32_t site = planned.at(by_number_[index][step.site]);
      const uint32_t life = thread.sites[step.site].life;
      numbers[step.site] = planned_site(life, site);
      dues[life][site].push_back(2 * step.ordinal + (step.is_checkpoint() ? 1 : 0));
    }
    for (size_t life = 0; life < dues.size(); ++life) add_life(thread.lineages[life], dues[life]);

    const auto renumbered = [&](uint32_t site) {
      return (site & wire::kSystemCallSite) != 0 ? site : numbers[site];
    };
    Route route = {.end = thread.end};
    size_t next_count = 0;
    for (size_t at = 0; at < thread.steps.size(); ++at) {
      if (!kept_[index][at]) continue;
      Route::Step& step = route.steps.emplace_back(thread.steps[at]);
      for (; step.is_checkpoint() && next_count < step.counts_end; ++next_count) {
        const wire::HitCount& count = thread.counts[next_count];
        if (numbers[count.site] != wire::kNoSite) {
          route.counts.push_back({numbers[count.site], 0, count.hits});
        }
      }
      step.site = renumbered(step.site);
      step.counts_end = route.counts.size();
    }
    for (const auto& [site, hits] : thread.totals) {
      if (renumbered(site) != wire::kNoSite) route.totals[renumbered(site)] = hits;
    }
    return route;
  }

  void add_life(uint64_t lineage, const std::map<uint32_t, std::vector<Plan::Due>>& dues) {
    size_t bytes = sizeof(Plan) + wire::kMostPlannedSites * sizeof(wire::Site) +
                   (lives_.size() + 1) * sizeof(Plan::Life) +
                   (watches_.size() + dues.size()) * sizeof(Plan::Watch) +
                   dues_.size() * sizeof(Plan::Due);
    for (const auto& [site, ordinals] : dues) bytes += ordinals.size() * sizeof(Plan::Due);
    if (dues.empty() || bytes > wire::kMostPlanBytes) return;
    lives_.push_back(
        {lineage, static_cast<uint32_t>(watches_.size()), static_cast<uint32_t>(dues.size())});
    for (const auto& [site, ordinals] : dues) {
      watches_.push_back({site, static_cast<uint32_t>(dues_.size()), ordinals.size()});
      dues_.insert(dues_.end(), ordinals.begin(), ordinals.end());
    }
  }

  Selection finish() {
    std::vector<wire::Site> sites;
    std::unordered_map<const Candidate*, uint32_t> planned;
    for (const auto& [key, candidate] : by_key_) {
      if (!candidate.chosen) continue;
      planned[&candidate] = sites.size();
      sites.push_back(candidate.site);
    }
    Selection selection;
    for (size_t index = 0; index < threads_.size(); ++index) {
      selection.routes.push_back(route_of(index, planned));
    }
    std::ranges::sort(lives_, {}, &Plan::Life::lineage);
    const Plan header = {sites.size(), lives_.size(), watches_.size(), dues_.size()};
    for (const std::span part :
         {std::as_bytes(std::span(&header, 1)), std::as_bytes(std::span(sites)),
          std::as_bytes(std::span(lives_)), std::as_bytes(std::span(watches_)),
          std::as_bytes(std::span(dues_))}) {
      selection.plan.insert(selection.plan.end(), part.begin(), part.end());
    }
    return selection;
  }

  std::vector<FoundThread> threads_;
  uint64_t spacing_;
  std::map<uint64_t, Candidate> by_key_;
  std::vector<std::vector<Candidate*>> by_number_;  // By thread, then by its number for the site.
  std::vector<Candidate*> usable_;
  Coverage landmarks_;
  Coverage checkpoints_;
  std::vector<std::vector<bool>> kept_;  // By thread and step.
  size_t chosen_count_ = 0;
  size_t kept_count_ = 0;

  std::vector<Plan::Life> lives_;
  std::vector<Plan::Watch> watches_;
  std::vector<Plan::Due> dues_;
};

}  // namespace

Selection choose_landmarks(std::vector<FoundThread> threads, uint64_t spacing) {
  return Chooser(std::move(threads), spacing).choose();
}

}  // namespace perfslice
