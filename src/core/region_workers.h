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

// The summary's line about threads that ran while `region` was open, and do not count in it.
std::string bystanders_notice(uint64_t threads, const std::string& region);

// For engines that see threads from outside: tells when those that were started in one of the
// library's regions join it and leave it. The translator does the same in runtime/engine/regions.h.
class RegionWorkers {
 public:
  using Region = std::pair<int32_t, std::string>;  // A process, and a name in it.
  using Ties = std::set<Region>;

  struct Hooks {
    std::function<void(int32_t tid, const Mark& mark)> report;
    // A number that grows whenever the thread runs.
    std::function<uint64_t(int32_t tid)> progress;
  };

  explicit RegionWorkers(Hooks hooks) : hooks_(std::move(hooks)) {}

  // The open regions that the thread is in, for one that it starts.
  Ties regions_around(int32_t tid) const;
  // Call it while the parent is in clone: it may open or close a region before the child is added.
  void expect(int32_t child_tid, int32_t parent_tid);
  // `ties` are for a thread that was not expected.
  void add(const Thread& thread, Ties ties);
  // These come before the engine reports the same.
  void marked(int32_t tid, const Mark& mark);
  void ended(int32_t tid);

  std::optional<std::string> notice() const;

 private:
  struct Member {
    int32_t pid = 0;
    std::vector<std::string> own;  // The open ones, innermost last.
    uint64_t too_deep = 0;
    Ties ties;
    std::set<std::string> joined;
    bool inside = false;  // Of any region, at some time.
    bool bystander = false;
    uint64_t progress = 0;  // When its process last came to have an open region.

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
  std::map<Region, uint64_t> open_;  // How many times each is.
  uint64_t bystanders_ = 0;
};

}  // namespace perfslice
