#include "core/region_workers.h"

#include <algorithm>

namespace perfslice {
namespace {

// A program may begin regions and never end them.
constexpr size_t kDeepestRegion = 1024;

}  // namespace

std::string bystanders_notice(uint64_t threads, const std::string& region) {
  const bool one = threads == 1;
  return std::to_string(threads) + (one ? " other thread" : " other threads") + " ran during " +
         region +
         (one ? " and is not counted there, as it was"
              : " and are not counted there, as they were") +
         " started outside";
}

RegionWorkers::Ties RegionWorkers::regions_around(int32_t tid) const {
  const auto found = members_.find(tid);
  if (found == members_.end()) return {};
  Ties ties = found->second.ties;
  std::erase_if(ties, [&](const Region& region) { return !open_.contains(region); });
  for (const std::string& name : found->second.own) ties.emplace(found->second.pid, name);
  return ties;
}

void RegionWorkers::expect(int32_t child_tid, int32_t parent_tid) {
  expected_.erase(child_tid);
  if (Ties ties = regions_around(parent_tid); !ties.empty()) expected_[child_tid] = std::move(ties);
}

void RegionWorkers::add(const Thread& thread, Ties ties) {
  if (auto node = expected_.extract(thread.tid)) ties = std::move(node.mapped());
  const bool inside = !ties.empty();
  follow(thread.tid,
         members_[thread.tid] = {.pid = thread.pid, .ties = std::move(ties), .inside = inside});
}

void RegionWorkers::marked(int32_t tid, const Mark& mark) {
  const auto found = members_.find(tid);
  if (found == members_.end()) return;
  Member& member = found->second;
  if (mark.kind == Mark::Kind::kBegin) {
    if (member.own.size() == kDeepestRegion) {
      ++member.too_deep;
    } else {
      open(member, mark.name);
    }
  } else if (mark.kind == Mark::Kind::kEnd && member.too_deep != 0) {
    --member.too_deep;
  } else if (mark.kind == Mark::Kind::kEnd && !member.own.empty()) {
    close(member);
  }
  follow(tid, member);
}

void RegionWorkers::ended(int32_t tid) {
  auto node = members_.extract(tid);
  if (!node) return;
  Member& member = node.mapped();
  if (has_open_region(member.pid)) judge(tid, member);
  while (!member.own.empty()) close(member);
}

std::optional<std::string> RegionWorkers::notice() const {
  if (bystanders_ == 0) return std::nullopt;
  return bystanders_notice(bystanders_, kNamedRegions);
}

void RegionWorkers::open(Member& member, const std::string& name) {
  member.inside = true;
  if (std::exchange(member.bystander, false)) --bystanders_;
  if (!has_open_region(member.pid)) {
    for (auto& [tid, other] : members_) {
      if (other.pid == member.pid && !other.has_role()) other.progress = hooks_.progress(tid);
    }
  }
  member.own.push_back(name);
  const Region region(member.pid, name);
  if (open_[region]++ == 0) follow_all(region);
}

void RegionWorkers::close(Member& member) {
  const Region region(member.pid, std::move(member.own.back()));
  member.own.pop_back();
  if (--open_[region] != 0) return;
  open_.erase(region);
  follow_all(region);
  if (has_open_region(member.pid)) return;
  for (auto& [tid, other] : members_) {
    if (other.pid == member.pid) judge(tid, other);
  }
}

void RegionWorkers::follow(int32_t tid, Member& member) {
  std::set<std::string> due;
  for (const Region& region : member.ties) {
    // A thread that has opened a region of that name itself already counts in it.
    if (open_.contains(region) && std::ranges::count(member.own, region.second) == 0)
      due.insert(region.second);
  }
  for (const std::string& name : member.joined) {
    if (!due.contains(name)) hooks_.report(tid, {Mark::Kind::kLeave, name});
  }
  for (const std::string& name : due) {
    if (!member.joined.contains(name)) hooks_.report(tid, {Mark::Kind::kJoin, name});
  }
  member.joined = std::move(due);
}

void RegionWorkers::follow_all(const Region& region) {
  for (auto& [tid, member] : members_) {
    if (member.ties.contains(region)) follow(tid, member);
  }
}

void RegionWorkers::judge(int32_t tid, Member& member) {
  if (member.has_role() || hooks_.progress(tid) == member.progress) return;
  member.bystander = true;
  ++bystanders_;
}

bool RegionWorkers::has_open_region(int32_t pid) const {
  const auto first = open_.lower_bound({pid, ""});
  return first != open_.end() && first->first.first == pid;
}

}  // namespace perfslice
