#include "engine/translate/endings.h"

#include <fmt/format.h>

#include <utility>

#include "core/text.h"

namespace perfslice {

using wire::Departure;

std::string_view explain(Departure why) {
  switch (why) {
    case Departure::kPrivileged:
      return "gains privileges (setuid, setgid or capabilities)";
    case Departure::kOtherArchitecture:
      return "is not an x86-64 program (32-bit, or for another CPU)";
    case Departure::kUnreadable:
      return "is not readable";
    case Departure::kRuntimeUnavailable:
      return "was started where the runtime cannot follow";
    case Departure::kFiltered:
      return "was started under a seccomp filter or other rule that forbids what the runtime needs";
    case Departure::kTraced:
      return "was started under a debugger or tracer, which must see the real program";
    default:
      return "is neither an ELF program nor a script for one";
  }
}

void Endings::Roll::add(std::string line) {
  constexpr size_t kMostNamed = 10;
  if (lines_.size() < kMostNamed || lines_.contains(line)) {
    ++lines_[std::move(line)];
  } else {
    ++others_;
  }
}

void Endings::Roll::append_to(std::vector<std::string>& notices, std::string_view others) const {
  for (const auto& [line, count] : lines_) {
    notices.push_back(count == 1 ? line : fmt::format("{} ({} times)", line, count));
  }
  if (others_ != 0) notices.push_back(fmt::format("{} more {}", others_, others));
}

void Endings::add(const wire::Channel& channel, ChannelReader::Fate fate) {
  if (fate == ChannelReader::Fate::kEnded || channel.farewell == wire::Farewell::kExplained) return;
  const std::string name(text_of(channel.name));
  if (channel.departure != Departure::kNone) {
    native_.add(fmt::format("{} ran natively and was not counted: it {}",
                            in_quotes(printable(text_of(channel.departure_path))),
                            explain(channel.departure)));
  } else if (fate == ChannelReader::Fate::kRunning) {
    daemons_.try_emplace(channel.process, Daemon{channel.pid, name});
  } else if (channel.farewell == wire::Farewell::kNone) {
    if (killed_.process != channel.process) note_kill();
    if (killed_.process == 0 || channel.tid == channel.pid) killed_.name = name;
    killed_.process = channel.process;
    killed_.was_running |= !channel.whole;
  } else if (!channel.whole) {
    cut_short_.add(
        fmt::format("a thread of {} could not be stopped when its process ended, so its last "
                    "counts are missing",
                    in_quotes(printable(name))));
  }
}

void Endings::note_kill() {
  const Killed killed = std::exchange(killed_, {});
  if (killed.process == 0) return;
  const std::string name = in_quotes(printable(killed.name));
  if (killed.was_running) {
    cut_short_.add(name + " was killed by SIGKILL while it ran, so its last counts are missing");
  } else {
    killed_asleep_.add(name +
                       " was killed by SIGKILL in a system call; its counts up to there are whole");
  }
}

void Endings::append_to(Outcome& outcome) {
  note_kill();
  native_.append_to(outcome.omissions, "programs ran natively and were not counted");
  cut_short_.append_to(outcome.omissions, "processes lack their last counts");
  if (!outcome.limited)
    killed_asleep_.append_to(outcome.notices, "processes were killed by SIGKILL");
  std::vector<Daemon> daemons;
  for (const auto& [process, daemon] : daemons_) daemons.push_back(daemon);
  if (!daemons.empty()) outcome.omissions.push_back(outlived_notice(daemons));
}

}  // namespace perfslice
