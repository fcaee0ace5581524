#include "runtime/threads/regions.h"

#include <algorithm>

#include "runtime/threads/registry.h"

namespace perfslice::runtime {
namespace {

using Membership = ThreadRegions::Membership;

std::span<wire::SharedRegion> used_regions() {
  return std::span(session->control.regions).first(session->control.regions_used);
}

wire::SharedRegion& region_of(const wire::RegionTie& tie) {
  return session->control.regions[tie.region];
}

bool is_open(const wire::RegionTie& tie) {
  return region_of(tie).open != 0 && region_of(tie).process == tie.process;
}

template <typename Regions>
auto ties_of(Regions& regions) {
  return std::span(regions.ties).first(regions.tie_count);
}

std::span<ThreadRegions::Named> named_regions(Thread& thread) {
  auto& named = thread.regions.named;
  return std::span(named).first(std::min<size_t>(thread.regions.depth, named.size()));
}

// A forked child inherits the indices of its parent's regions, which are not its own.
bool is_own(const Thread& thread, SharedIndex shared) {
  return shared != kNotShared && thread.process().number != 0 &&
         session->control.regions[shared].process == thread.process().number;
}

bool has_seen_all(const Thread& worker) {
  return std::ranges::all_of(ties_of(worker.regions), [](const wire::RegionTie& tie) {
    return __atomic_load_n(&tie.seen_open, __ATOMIC_RELAXED) == is_open(tie);
  });
}

void wait_for_workers(const Thread& thread) {
  for (Thread* other = first_thread(); other != nullptr; other = other->next) {
    if (other->leader == thread.leader) wait_for_exit(*other, has_seen_all, kPatienceWithThreadNs);
  }
}

SharedIndex find_shared(const Process& process, const wire::RegionName& name) {
  if (!process.shares_regions) return kNotShared;
  for (const wire::SharedRegion& region : used_regions()) {
    if (region.process != process.number || region.name != name) continue;
    return static_cast<SharedIndex>(&region - session->control.regions.data());
  }
  return kNotShared;
}

SharedIndex make_shared(Process& process, const wire::RegionName& name) {
  wire::ControlState& state = session->control;
  for (uint32_t index = 0; index < state.regions.size(); ++index) {
    wire::SharedRegion& region = state.regions[index];
    uint64_t owner = 0;
    if (!region.process.compare_exchange_strong(owner, process.number) &&
        (owner != process.number || region.open != 0 || region.workers != 0)) {
      continue;
    }
    region.open = region.workers = 0;
    region.name = name;
    raise_to(state.regions_used, index + 1);
    process.shares_regions = true;
    return static_cast<SharedIndex>(index);
  }
  return kNotShared;
}

class TieList {
 public:
  void add(uint64_t process, uint16_t region) {
    const auto found = std::ranges::find_if(ties, [&](const wire::RegionTie& tie) {
      return tie.process == 0 || (tie.process == process && tie.region == region);
    });
    if (found == ties.end()) return complain();
    if (found->process == 0) ++region_of(*found = {process, region}).workers;
  }

  // Ties the child to a region that `thread` itself has open.
  void add(Thread& thread, const wire::RegionName& name, SharedIndex& shared) {
    Process& process = thread.process();
    if (!is_own(thread, shared)) {
      shared = find_shared(process, name);
      if (shared == kNotShared) shared = make_shared(process, name);
      if (shared == kNotShared) return complain();
      ++session->control.regions[shared].open;
    }
    add(process.number, shared);
  }

  wire::RegionTies ties = {};

 private:
  static void complain() {
    report_omission(
        "a thread was not counted in a region that started it: too many regions had "
        "threads of their own at once");
  }
};

bool is_inside(const Thread& thread, wire::RegionKind kind) {
  if (kind == wire::kFunctionRegion ? thread.scope.call.frame != 0 : thread.regions.depth != 0) {
    return true;
  }
  return std::ranges::any_of(ties_of(thread.regions), [&](const wire::RegionTie& tie) {
    return region_of(tie).name.kind == kind;
  });
}

bool lacks_membership(const Thread& thread, wire::RegionKind kind) {
  return thread.regions.memberships[kind] == Membership::kNone &&
         thread.leader->open_regions[kind] > 0;
}

void set_membership(Thread& thread, wire::RegionKind kind, Membership membership) {
  const Membership before = std::exchange(thread.regions.memberships[kind], membership);
  if (thread.channel.get() == nullptr) return;
  if (membership == Membership::kBystander) ++session->control.bystanders[kind];
  if (before == Membership::kBystander) --session->control.bystanders[kind];
}

}  // namespace

SharedIndex open_region(Thread& thread, const wire::RegionName& name) {
  set_membership(thread, name.kind, Membership::kInside);
  ++thread.leader->open_regions[name.kind];
  const SharedIndex shared = find_shared(thread.process(), name);
  if (shared != kNotShared && session->control.regions[shared].open++ == 0)
    wait_for_workers(thread);
  return shared;
}

void close_region(Thread& thread, wire::RegionKind kind, SharedIndex shared) {
  --thread.leader->open_regions[kind];
  if (is_own(thread, shared) && --session->control.regions[shared].open == 0)
    wait_for_workers(thread);
}

void begin_named_region(Thread& thread, const wire::RegionName& name) {
  if (thread.regions.depth++ >= thread.regions.named.size()) return;
  named_regions(thread).back() = {name, open_region(thread, name)};
}

void end_named_region(Thread& thread) {
  ThreadRegions& regions = thread.regions;
  if (regions.depth == 0 || --regions.depth >= regions.named.size()) return;
  close_region(thread, wire::kNamedRegion, regions.named[regions.depth].shared);
}

wire::RegionTies ties_for_child(Thread& parent) {
  TieList list;
  if (parent.process().number == 0) return {};
  if (parent.scope.call.frame != 0) list.add(parent, kRegionOfFunction, parent.scope.call.shared);
  for (const wire::RegionTie& tie : ties_of(parent.regions)) {
    if (is_open(tie)) list.add(tie.process, tie.region);
  }
  for (auto& [name, shared] : named_regions(parent)) list.add(parent, name, shared);
  return list.ties;
}

void take_ties(Thread& thread, const wire::RegionTies& ties) {
  thread.regions.ties = ties;
  thread.regions.tie_count = std::ranges::find(ties, 0, &wire::RegionTie::process) - ties.begin();
}

void drop_ties(const wire::RegionTies& ties) {
  for (const wire::RegionTie& tie : ties) {
    if (tie.process != 0 && region_of(tie).process == tie.process) --region_of(tie).workers;
  }
}

wire::RegionTies ties_across_exec(Thread& thread) {
  TieList list;
  std::ranges::copy(ties_of(thread.regions), list.ties.begin());
  const bool started_in_function = std::ranges::any_of(ties_of(thread.regions), [](auto& tie) {
    return region_of(tie).name.kind == wire::kFunctionRegion;
  });
  RegionCall& call = thread.scope.call;
  if (call.frame != 0 && !started_in_function) list.add(thread, kRegionOfFunction, call.shared);
  return list.ties;
}

void leave_regions(Thread& thread) {
  while (thread.regions.depth != 0) end_named_region(thread);
  const RegionCall call = std::exchange(thread.scope.call, {});
  if (call.frame != 0) close_region(thread, wire::kFunctionRegion, call.shared);
  if (std::exchange(thread.regions.tie_count, 0) != 0) drop_ties(thread.regions.ties);
}

void free_regions(uint64_t process, const wire::RegionTies& ties) {
  for (wire::SharedRegion& region : used_regions()) {
    const auto keeps = [&](const wire::RegionTie& tie) {
      return tie.process == process && &region_of(tie) == &region;
    };
    if (region.process == process && std::ranges::none_of(ties, keeps)) region.process = 0;
  }
}

bool regions_changed(const Thread& thread) {
  return !has_seen_all(thread) || lacks_membership(thread, wire::kFunctionRegion) ||
         lacks_membership(thread, wire::kNamedRegion);
}

void follow_regions(Thread& thread) {
  for (const wire::RegionKind kind : {wire::kFunctionRegion, wire::kNamedRegion}) {
    if (!lacks_membership(thread, kind)) continue;
    set_membership(thread, kind,
                   is_inside(thread, kind) ? Membership::kInside : Membership::kBystander);
  }
  if (thread.regions.tie_count == 0) return;

  thread.meter.stay_alert();
  thread.scope.works_in_call = false;
  for (wire::RegionTie& tie : ties_of(thread.regions)) {
    const bool open = is_open(tie);
    __atomic_store_n(&tie.seen_open, open, __ATOMIC_RELAXED);
    const wire::RegionName& name = region_of(tie).name;
    thread.scope.works_in_call |= open && name.kind == wire::kFunctionRegion;
    // A worker that has opened a region of the same name counts in it already.
    const bool joins =
        open && name.kind == wire::kNamedRegion &&
        std::ranges::count(named_regions(thread), name, &ThreadRegions::Named::name) == 0;
    const auto index = static_cast<uint16_t>(&tie - thread.regions.ties.data());
    if (joins != tie.joined &&
        thread.meter.mark(joins ? wire::MarkHeader::kJoin : wire::MarkHeader::kLeave,
                          joins ? name.view() : "", index)) {
      tie.joined = joins;
    }
  }
}

}  // namespace perfslice::runtime
