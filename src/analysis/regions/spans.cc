#include "analysis/regions/spans.h"

#include <algorithm>

#include "analysis/regions/region_totals.h"

namespace perfslice {

Span Spans::span_from(const Thread& thread, const Mark& mark) {
  const bool fits = repeats_.size() < RegionTotals::kMostNames || repeats_.contains(mark.name);
  auto& [name, repeats] = *repeats_.try_emplace(fits ? mark.name : RegionTotals::kOtherNames).first;
  const bool is_point = mark.kind == Mark::Kind::kPoint;
  return {&name,      is_point,      thread.pid,
          thread.tid, mark.position, is_point ? mark.position : UINT64_MAX,
          repeats++};
}

void Spans::keep(const Span& span) {
  if (span.repeat % stride_ == 0) spans_.push_back(span);
}

void Spans::marked(const Thread& thread, const Mark& mark) {
  if (mark.of_worker()) return;
  if (mark.kind == Mark::Kind::kPoint) return keep(span_from(thread, mark));
  OpenRegions<Span>& open = threads_[key_of(thread)];
  if (mark.kind == Mark::Kind::kBegin) {
    open.begin([&] { return span_from(thread, mark); });
  } else if (std::optional<Span> span = open.end()) {
    span->end = std::max(mark.position, span->begin);
    keep(*span);
  }
}

void Spans::halve() {
  const auto goes = [this](const Span& span) { return span.repeat % (2 * stride_) != 0; };
  if (std::erase_if(spans_, goes) != 0) stride_ *= 2;
}

std::vector<Span> Spans::within(uint64_t begin, uint64_t end) const {
  std::vector<Span> spans = spans_;
  for (const auto& [key, open] : threads_) {
    spans.insert(spans.end(), open.all().rbegin(), open.all().rend());
  }
  std::erase_if(spans, [&](const Span& span) { return span.end < begin || span.begin > end; });
  for (Span& span : spans) {
    span.begin = std::max(span.begin, begin);
    span.end = std::min(span.end, end);
  }
  // Of two regions with the same range, the outer was stored later, and must come first.
  std::ranges::reverse(spans);
  std::ranges::stable_sort(spans, [](const Span& left, const Span& right) {
    return left.begin != right.begin ? left.begin < right.begin : left.end > right.end;
  });
  return spans;
}

}  // namespace perfslice
