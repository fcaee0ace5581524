#include "analysis/regions/labeller.h"

namespace perfslice {

void Labeller::marked(const Thread& thread, const Mark& mark) {
  // No source runs this far ahead of its snapshots, so the oldest mark belongs to the next row.
  constexpr size_t kMostWaiting = size_t{1} << 16;
  Track& track = threads_[key_of(thread)];
  track.waiting.push_back(
      {mark.kind, mark.position, mark.kind == Mark::Kind::kEnd ? "" : Labels::entry_for(mark)});
  if (track.waiting.size() <= kMostWaiting) return;
  if (track.early.empty()) {
    track.add_regions(track.early);
  }
  track.take_next(track.early);
}

void Labeller::Track::take_next(Labels& labels) {
  Waiting& mark = waiting.front();
  if (!mark.closes()) labels.add(mark.entry);
  if (mark.kind == Mark::Kind::kJoin) joined.push_back(mark.entry);
  if (mark.kind == Mark::Kind::kLeave) std::erase(joined, mark.entry);
  if (mark.kind == Mark::Kind::kBegin) open.begin([&] { return std::move(mark.entry); });
  if (mark.kind == Mark::Kind::kEnd) open.end();
  waiting.pop_front();
}

void Labeller::Track::add_regions(Labels& labels) const {
  for (const std::string& region : joined) labels.add(region);
  for (const std::string& region : open.all()) labels.add(region);
}

void Labeller::Track::label(uint64_t begin, uint64_t end, Labels& labels) {
  labels.add(early);
  early.clear();
  // A region that ends on the boundary does not reach into the row.
  while (!waiting.empty() && waiting.front().closes() && waiting.front().position <= begin) {
    take_next(labels);
  }
  add_regions(labels);
  while (!waiting.empty() && waiting.front().position < end) take_next(labels);
}

void Labeller::label(const Thread& thread, uint64_t begin, uint64_t end, Labels& labels) {
  const auto found = threads_.find(key_of(thread));
  if (found != threads_.end()) found->second.label(begin, end, labels);
}

void Labeller::label_all_threads(uint64_t begin, uint64_t end, Labels& labels) {
  for (auto& [key, track] : threads_) track.label(begin, end, labels);
}

void Labeller::end_thread(const Thread& thread, uint64_t begin, Labels& labels) {
  label(thread, begin, UINT64_MAX, labels);
  threads_.erase(key_of(thread));
}

}  // namespace perfslice
