#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace perfslice {

// One thread's stack of open regions. Those nested beyond kDeepest are left out of every view.
template <typename Region>
class OpenRegions {
 public:
  static constexpr size_t kDeepest = 256;

  bool empty() const { return depth_ == 0; }
  // The outermost first.
  std::span<const Region> all() const { return open_; }
  std::span<Region> all() { return open_; }

  // Pushes make(). For a region that is too deep, returns false without calling `make`.
  template <typename Make>
  bool begin(Make make) {
    if (depth_++ >= kDeepest) return false;
    open_.push_back(make());
    return true;
  }

  // Pops the innermost region. Returns nullopt if none is open, or the innermost was too deep.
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
