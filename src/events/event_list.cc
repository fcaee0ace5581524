#include "events/event_list.h"

#include <algorithm>
#include <array>
#include <span>
#include <string>

#include "core/error.h"
#include "core/text.h"
#include "events/catalogue.h"
#include "events/kernel_events.h"
#include "events/perf_names.h"
#include "events/pmu.h"
#include "events/vendor.h"

namespace perfslice {
namespace {

constexpr const char* kSeeList = "`perfslice list` lists the events";

// A label must not look like an origin prefix, another field of a row, or a spreadsheet formula.
std::string checked_label(std::string_view label) {
  constexpr size_t kLongest = 64;
  constexpr std::array kTaken = {"pid", "tid", "cpu", "interval", "time-ns", "note"};
  if (label.size() >= 2 && label.front() == '\'' && label.back() == '\'') {
    label = label.substr(1, label.size() - 2);
  }
  const std::string lower = lowercase(label);
  if (lower.empty() || lower.size() > kLongest || lower.starts_with('-') ||
      lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-.:") != std::string::npos) {
    throw Error("name=" + in_quotes(label) + " cannot name a column",
                "use up to 64 letters, digits and _-.: that do not start with -");
  }
  if (std::ranges::count(kTaken, lower) != 0) {
    throw Error("name=" + in_quotes(label) + " is a field of every row", "choose another name");
  }
  return std::string(label);
}

// Removes name= from `terms`, and returns its value.
std::string take_label(std::vector<std::string>& terms) {
  std::string label;
  std::erase_if(terms, [&](std::string_view term) {
    const size_t equals = term.find('=');
    const std::string key = lowercase(trimmed(term.substr(0, equals)));
    if (key == "period" || key == "freq") {
      throw Error("an event cannot have its own " + key,
                  "give the clock's with -I COUNT:EVENT, -c or -F");
    }
    if (key != "name" || equals == std::string_view::npos) return false;
    label = checked_label(trimmed(term.substr(equals + 1)));
    return true;
  });
  return label;
}

[[noreturn]] void refuse_unknown(std::string_view name, const std::vector<Pmu>& pmus,
                                 const Machine& machine) {
  std::string key = lowercase(name);
  if (key.find_first_of("/:.") == std::string::npos) std::ranges::replace(key, '_', '-');
  // perf knows these, so "unknown" would mislead.
  if (key == "duration-time" || key == "user-time" || key == "system-time") {
    throw Error(in_quotes(name) + " is not an event here",
                "the summary gives elapsed, user and system time, and task-clock counts CPU time");
  }
  std::vector<std::string> names;
  for (const Event& event : catalogue()) names.push_back(event.name);
  if (key.find('/') != std::string::npos && !has_origin_prefix(key)) {
    std::string known;
    for (const Pmu& pmu : pmus) known += (known.empty() ? "" : ", ") + pmu.name;
    throw Error("unknown event " + in_quotes(name),
                "write PMU/TERMS/, where PMU is one of " + known);
  }
  for (VendorName& each : vendor_names(machine)) names.push_back(std::move(each.name));
  const std::string nearest = suggestion(key, names, "");
  const bool is_like_vendors = name.find_first_of("._") != std::string_view::npos;
  if (nearest.empty() && is_like_vendors && !library_knows_cpu(machine) &&
      perf_names(machine).empty()) {
    throw Error("unknown event " + in_quotes(name) +
                    ": this CPU is newer than libpfm4, and neither sysfs nor an installed perf has "
                    "its vendor's names",
                "on a machine with counters, install a perf that knows this CPU; or write the "
                "event like cpu/event=0xc1,umask=0x00/");
  }
  throw Error("unknown event " + in_quotes(name), nearest.empty() ? kSeeList : nearest);
}

std::vector<Event> tracepoints_or_refusal(const std::string& name, const Machine& machine) {
  std::vector<Event> events = find_tracepoints(name, machine);
  if (!events.empty()) return events;
  std::vector<std::string> names;
  for (const Event& event : find_tracepoints("*:*", machine)) names.push_back(event.name);
  throw Error("unknown event " + in_quotes(name) + ": no tracepoint has that name",
              suggestion(name, names, kSeeList));
}

std::vector<Event> look_up_plain(const std::string& name, const std::vector<Pmu>& pmus,
                                 const Machine& machine) {
  if (auto event = find_in_catalogue(name)) return {std::move(*event)};
  const std::string lower = lowercase(name);
  if (lower.starts_with("mem:")) return {parse_breakpoint(name)};
  const size_t colon = name.find(':');
  // `syscalls` is both an event and a tracepoint subsystem.
  if (colon != std::string::npos && !lower.starts_with("syscalls:") &&
      find_in_catalogue(name.substr(0, colon))) {
    throw Error(in_quotes(name.substr(colon + 1)) + " in " + in_quotes(name) + " is no modifier",
                "use :u (user), :k (kernel), or another of perf's: hIGHpPSDWe");
  }
  if (auto event = find_vendor_event(name, machine)) return {std::move(*event)};
  for (const Pmu& pmu : pmus) {
    for (const std::string& each : pmu.event_names()) {
      if (lowercase(each) == lower) return {pmu_event(pmu, {each})};
    }
  }
  if (std::ranges::count(name, ':') == 1 && name.find('/') == std::string::npos) {
    return tracepoints_or_refusal(name, machine);
  }
  refuse_unknown(name, pmus, machine);
}

// What a name without modifiers stands for: one event, or several if it is a tracepoint with
// wildcards. Throws Error, with the nearest name if there is one.
std::vector<Event> look_up(std::string_view name, const Machine& machine) {
  if (auto event = find_in_catalogue(name)) return {std::move(*event)};
  const std::vector<Pmu> pmus = find_pmus(machine);
  const size_t slash = name.ends_with('/') ? name.rfind('/', name.size() - 2) : std::string::npos;
  if (slash >= name.size() - 1) return look_up_plain(std::string(name), pmus, machine);

  const std::string head(name.substr(0, slash));
  std::vector<std::string> terms = split_terms(name.substr(slash + 1, name.size() - slash - 2));
  const std::string label = take_label(terms);
  const auto pmu = std::ranges::find(pmus, lowercase(head), &Pmu::name);
  if ((pmu == pmus.end()) != terms.empty()) refuse_unknown(name, pmus, machine);
  std::vector<Event> events =
      terms.empty() ? look_up_plain(head, pmus, machine) : std::vector{pmu_event(*pmu, terms)};
  for (Event& event : events) event.label = label;
  return events;
}

constexpr std::string_view kSeparators = ",; \t\r\n";
constexpr std::string_view kModifiers = "ukhUKIGHpPSDWe";
constexpr std::string_view kCall = "call:";
constexpr size_t kLongestWord = 512;
constexpr size_t kMostEvents = 4096;

bool has_only(std::string_view text, std::string_view letters) {
  return text.find_first_not_of(letters) == std::string_view::npos;
}

// Takes everything up to the next separator or brace. Between slashes, commas belong to the word.
std::string_view take_word(std::string_view& text) {
  const bool breakpoint = lowercase(text.substr(0, 4)) == "mem:";
  size_t size = 0;
  bool between_slashes = false;
  for (; size < text.size(); ++size) {
    const char letter = text[size];
    if (letter == '/') {
      const std::string_view rest = text.substr(size + 1);
      const bool is_length = breakpoint && has_only(rest.substr(0, 1), "0123456789");
      between_slashes = !between_slashes && !is_length && rest.find('/') != std::string_view::npos;
    }
    const bool ends = kSeparators.find(letter) != std::string_view::npos;
    if ((ends && !between_slashes) || letter == '{' || letter == '}') break;
  }
  const std::string_view word = text.substr(0, size);
  if (size > kLongestWord) {
    throw Error(in_quotes(word) + " is too long for an event", "keep it under 512 characters");
  }
  text.remove_prefix(size);
  return word;
}

// Parses `call:NAME`. A C++ name can contain spaces, commas and brackets.
Event take_call(std::string_view& text) {
  constexpr size_t kLongestName = 4000;
  constexpr std::string_view kOperatorLetters = "<>=-,";
  size_t size = 0;
  for (int depth = 0; size < text.size(); ++size) {
    const char letter = text[size];
    const std::string_view before = text.substr(0, size);
    if (trimmed(before).ends_with("operator") &&
        kOperatorLetters.find(letter) != std::string::npos) {
      size =
          std::min(text.find_first_not_of(letter == ',' ? "" : "<>=-", size + 1), text.size()) - 1;
    } else if (letter == '(' || letter == '<' || letter == '{') {
      ++depth;
    } else if (depth != 0) {
      depth -= letter == ')' || letter == '>' || letter == '}' ? 1 : 0;
    } else if (letter == ',' || letter == ';' || letter == '\n' || letter == '}') {
      break;
    }
  }
  std::string_view name = trimmed(text.substr(kCall.size(), size - kCall.size()));
  text.remove_prefix(size);
  if (name.ends_with(":u") && !name.ends_with("::u")) name.remove_suffix(2);
  if (name.empty() || name.size() > kLongestName) {
    throw Error("call: needs the name of a function, of up to 4000 characters",
                "write it like call:draw_frame");
  }
  const std::string whole = std::string(kCall) + std::string(name);
  return {.name = whole, .canonical = whole, .callee = std::string(name)};
}

void encode_modifiers(const Event& event, PerfEncoding& encoding) {
  const auto has = [all = event.scope + event.flags](char letter) {
    return all.find(letter) != std::string::npos;
  };
  encoding.exclude_user = !event.scope.empty() && !has('u');
  encoding.exclude_kernel = !event.scope.empty() && !has('k');
  encoding.exclude_hypervisor = !event.scope.empty() && !has('h');
  encoding.exclude_idle = has('I');
  encoding.exclude_host = has('G') && !has('H');
  encoding.exclude_guest = has('H') && !has('G');
  encoding.pinned = has('D');
  encoding.exclusive = has('e');
  encoding.precision = has('P') ? PerfEncoding::kMostPrecise
                                : static_cast<uint8_t>(std::ranges::count(event.flags, 'p'));
}

// In libpfm4's syntax, :e means edge detection, and a unit mask may be called I or S.
bool is_vendor_syntax(std::string_view word, size_t mark, const Machine& machine) {
  if (word[mark] != ':' || has_only(word.substr(mark + 1), "ukhp") ||
      find_in_catalogue(word.substr(0, word.find(':')))) {
    return false;
  }
  try {
    return find_vendor_event(std::string(word), machine).has_value();
  } catch (const Error&) {
    return false;
  }
}

std::vector<Event> parse_event(std::string_view word, const Machine& machine) {
  std::string modifiers;
  for (size_t mark = 0; (mark = word.find_last_of(":/")) != std::string_view::npos;) {
    const std::string_view last = word.substr(mark + 1);
    if (word.ends_with('/') || !has_only(last, kModifiers)) break;
    if (is_vendor_syntax(word, mark, machine)) break;
    modifiers += last;
    word = word.substr(0, word[mark] == '/' ? mark + 1 : mark);
  }
  std::vector<Event> events = look_up(word, machine);
  for (Event& event : events) add_modifiers(event, modifiers);
  return events;
}

void close_group(std::span<Event> group, std::string_view modifiers) {
  for (Event& event : group) {
    add_modifiers(event, modifiers);
    event.joins_previous = &event != group.data() && !event.weak;
  }
}

}  // namespace

void add_modifiers(Event& event, std::string_view modifiers) {
  const std::string wanted = event.scope + event.flags + std::string(modifiers);
  if (!has_only(modifiers, kModifiers) || std::ranges::count(wanted, 'p') > 3) {
    throw Error(in_quotes(modifiers) + " after " + in_quotes(event.name) + " is no modifier",
                "use :u (user), :k (kernel), or another of perf's: hIGHpPSDWe, with at most ppp");
  }
  const auto has = [&](std::string_view letters) {
    return wanted.find_first_of(letters) != std::string::npos;
  };
  event.scope.clear();
  // H is perf's "host", so only U and K are accepted as upper-case spellings.
  for (const std::string_view spellings : {"uU", "kK", "h"}) {
    if (has(spellings)) event.scope += spellings[0];
  }
  event.flags.assign(static_cast<size_t>(std::ranges::count(wanted, 'p')), 'p');
  for (const char* flag : {"P", "I", "G", "H", "D", "e"}) {
    if (has(flag)) event.flags += flag;
  }
  event.samples |= has("S");
  event.weak |= has("W");
  if (event.perf) encode_modifiers(event, *event.perf);
}

std::vector<Event> parse_events(std::string_view list, const Machine& machine) {
  const auto unbalanced = [list] {
    return Error("the braces of " + in_quotes(list) + " do not pair up",
                 "write a group as '{cycles,instructions}', in quotes");
  };
  std::vector<Event> events;
  bool in_group = false;
  size_t group_start = 0;
  for (std::string_view rest = list; !rest.empty();) {
    const char next = rest.front();
    if (kSeparators.find(next) != std::string_view::npos) {
      rest.remove_prefix(1);
    } else if (next == '{' || next == '}') {
      if (in_group == (next == '{')) throw unbalanced();
      in_group = !in_group;
      rest.remove_prefix(1);
      if (in_group) {
        group_start = events.size();
      } else {
        close_group(std::span(events).subspan(group_start),
                    rest.starts_with(':') ? take_word(rest).substr(1) : "");
      }
    } else if (lowercase(rest.substr(0, kCall.size())) == kCall) {
      events.push_back(take_call(rest));
    } else {
      for (Event& event : parse_event(take_word(rest), machine)) events.push_back(std::move(event));
    }
    if (events.size() > kMostEvents) throw Error("more than 4096 events are named", "name fewer");
  }
  if (in_group) throw unbalanced();
  if (events.empty()) throw Error("no event is named", "give one, such as instructions");
  return events;
}

std::optional<Event> single_event(std::string_view name) {
  try {
    const std::vector<Event> events = parse_events(name);
    if (events.size() == 1) return events[0];
  } catch (const Error&) {
    // The caller tries other meanings of the name, and reports the error itself.
  }
  return std::nullopt;
}

}  // namespace perfslice
