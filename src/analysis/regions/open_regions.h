#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace perfslice {

// The regions that one thread is in. Those within kDeepest others are left out of every view.
template <typename Region>
class OpenRegions {
 public:
  static constexpr size_t kDeepest = 256;

  bool empty() const { return depth_ == 0; }
  // The outermost first.
  std::span<const Region> all() const { return open_; }
  std::span<Region> all() { return open_; }

  // `make` gives the region, and is not called for one that is left out; then this is false.
  template <typename Make>
  bool begin(Make make) {
    if (depth_++ >= kDeepest) return false;
    open_.push_back(make());
    return true;
  }

  // Nothing if none is open, or the innermost was left out.
  std::optional<Region> end() {
    if (depth_ == 0 || --depth_ >= kDeepest) return std::nullopt;
    std::optional<Region> region = std::move(open_.back());
    open_.pop_back();
    return region;
  }

 private:
  std::vector<Region> open_;
  size_t depth_ = 0;
};

}  // namespace perfslice
