#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/snapshot.h"

namespace perfslice {

inline constexpr const char* kNamedRegions = "the program's regions";

// The summary's line about bystanders: threads that ran while `region` was open, but are not
// counted in it.
std::string bystanders_notice(uint64_t threads, const std::string& region);

// A thread that starts inside a libperfslice region is its *worker*, and counts in the region while
// the region is open. This class reports when workers join and leave, for the perf and step
// engines. The runtime does the same in runtime/threads/regions.h.
class RegionWorkers {
 public:
  using Region = std::pair<int32_t, std::string>;  // A pid and a region name.
  using Ties = std::set<Region>;

  struct Hooks {
    std::function<void(int32_t tid, const Mark& mark)> report;
    // A number that grows whenever the thread runs.
    std::function<uint64_t(int32_t tid)> progress;
  };

  explicit RegionWorkers(Hooks hooks) : hooks_(std::move(hooks)) {}

  // The open regions that the thread is in, which a thread that it starts inherits as its ties.
  Ties regions_around(int32_t tid) const;
  // Call this while the parent is stopped in clone, since the parent may open or close a region
  // before the child is added.
  void expect(int32_t child_tid, int32_t parent_tid);
  // `ties` is used only if expect() was not called for this thread.
  void add(const Thread& thread, Ties ties);
  // Call these before the engine reports the same mark or end to its sink.
  void marked(int32_t tid, const Mark& mark);
  void ended(int32_t tid);

  std::optional<std::string> notice() const;

 private:
  struct Member {
    int32_t pid = 0;
    std::vector<std::string> own;  // Regions that it has open itself, innermost last.
    uint64_t too_deep = 0;
    Ties ties;
    std::set<std::string> joined;
    bool inside = false;  // It has been in some region.
    bool bystander = false;
    uint64_t progress = 0;  // Hooks::progress when its process went from no open region to one.

    bool has_role() const { return inside || bystander; }
  };

  void open(Member& member, const std::string& name);
  void close(Member& member);
  void follow(int32_t tid, Member& member);
  void follow_all(const Region& region);
  void judge(int32_t tid, Member& member);
  bool has_open_region(int32_t pid) const;

  Hooks hooks_;
  std::map<int32_t, Member> members_;
  std::map<int32_t, Ties> expected_;
  std::map<Region, uint64_t> open_;  // How many times each region is open.
  uint64_t bystanders_ = 0;
};

}  // namespace perfslice
