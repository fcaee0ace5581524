#include "events/event_list.h"

#include <algorithm>
#include <string>

#include "core/error.h"
#include "core/text.h"
#include "events/catalogue.h"

namespace perfslice {
namespace {

constexpr std::string_view kSeparators = ",; \t\r\n";
constexpr std::string_view kPerfModifiers = "ukhUKIGHpPSDWeb";

// Takes everything up to the next separator or brace. Between slashes, commas belong to the word.
std::string_view take_word(std::string_view& text) {
  size_t size = 0;
  bool between_slashes = false;
  for (; size < text.size(); ++size) {
    const char letter = text[size];
    if (letter == '/' && (between_slashes || text.find('/', size + 1) != std::string_view::npos)) {
      between_slashes = !between_slashes;
    }
    const bool ends = kSeparators.find(letter) != std::string_view::npos;
    if ((ends && !between_slashes) || letter == '{' || letter == '}') break;
  }
  const std::string_view word = text.substr(0, size);
  text.remove_prefix(size);
  return word;
}

void add_modifiers(Event& event, std::string_view modifiers) {
  // H is perf's "host", so only U and K may be taken for their lower case.
  const size_t other = modifiers.find_first_not_of("ukhUK");
  if (other != std::string_view::npos) {
    throw Error("the modifier " + in_quotes(modifiers.substr(other, 1)) + " of " +
                    in_quotes(event.name) + " is not supported",
                "use :u (user), :k (kernel) or :h (hypervisor)");
  }
  const std::string wanted = event.scope + lowercase(modifiers);
  event.scope.clear();
  for (const char level : {'u', 'k', 'h'}) {
    if (wanted.find(level) != std::string::npos) event.scope += level;
  }
  if (event.perf && !event.scope.empty()) {
    event.perf->exclude_user = wanted.find('u') == std::string::npos;
    event.perf->exclude_kernel = wanted.find('k') == std::string::npos;
    event.perf->exclude_hypervisor = wanted.find('h') == std::string::npos;
  }
}

Event parse_event(std::string_view word) {
  const size_t mark = word.find_last_of(":/");
  const std::string_view modifiers = mark == std::string_view::npos ? "" : word.substr(mark + 1);
  // What follows the colon of a tracepoint is part of its name.
  if (mark == std::string_view::npos ||
      modifiers.find_first_not_of(kPerfModifiers) != std::string_view::npos) {
    return find_event(word);
  }
  Event event = find_event(word.substr(0, word[mark] == '/' ? mark + 1 : mark));
  add_modifiers(event, modifiers);
  return event;
}

}  // namespace

std::vector<Event> parse_events(std::string_view list) {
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
      } else if (rest.starts_with(':')) {
        const std::string_view modifiers = take_word(rest).substr(1);
        for (size_t at = group_start; at < events.size(); ++at)
          add_modifiers(events[at], modifiers);
      }
    } else {
      events.push_back(parse_event(take_word(rest)));
    }
  }
  if (in_group) throw unbalanced();
  if (events.empty()) throw Error("no event is named", "give one, such as instructions");
  return events;
}

}  // namespace perfslice
