#include "events/pmu_event.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "core/error.h"
#include "core/text.h"

namespace perfslice {
namespace {

// Builds an encoding term by term. Later terms override earlier ones.
class TermEncoder {
 public:
  TermEncoder(const Pmu& pmu, Event& event) : pmu_(pmu), event_(event), fields_(pmu.fields()) {
    for (const auto& [name, word] : kConfigWords) {
      fields_.push_back({std::string(name), fmt::format("{}:0-63", name), word, ~uint64_t{0}});
    }
  }

  void add(const std::string& term) {
    const size_t equals = term.find('=');
    const std::string key = lowercase(trimmed(std::string_view(term).substr(0, equals)));
    if (equals != std::string::npos) return set(key, trimmed(term.substr(equals + 1)));
    if (add_named_event(key)) return;
    if (const auto code = parse_raw_code(key)) {
      event_.perf->config = *code;
    } else {
      set(key, "1");
    }
  }

 private:
  bool add_named_event(const std::string& key) {
    const std::vector<std::string> names = pmu_.event_names();
    const std::string usual = key == "cycles"     ? "cpu-cycles"
                              : key == "branches" ? "branch-instructions"
                                                  : key;
    const auto found = std::ranges::find_if(names, [&](const std::string& name) {
      std::string dashed = lowercase(name);
      std::ranges::replace(dashed, '_', '-');
      return lowercase(name) == key || dashed == usual;
    });
    if (found == names.end()) return false;
    for (const std::string& term : split_terms(pmu_.terms_of(*found).value_or(""))) {
      const size_t equals = term.find('=');
      // "?" is a value that the user is to give.
      if (term.ends_with("=?")) continue;
      set(term.substr(0, equals), equals == std::string::npos ? "1" : term.substr(equals + 1));
    }
    if (const auto scale = pmu_.terms_of(*found + ".scale")) {
      event_.scale = trimmed(*scale + " " + pmu_.terms_of(*found + ".unit").value_or(""));
    }
    return true;
  }

  void set(const std::string& key, std::string_view text) {
    const auto field = std::ranges::find(fields_, key, &Field::name);
    if (field == fields_.end()) refuse_term(key);
    const auto value = parse_integer(text);
    if (!value) {
      throw Error(fmt::format("{} in {} is not a number", in_quotes(text), in_quotes(event_.name)),
                  "write it in decimal, or in hexadecimal after 0x");
    }
    if (field->store(*value, *event_.perf)) return;
    throw Error(fmt::format("{} in {} has only {} bits ({})", key, in_quotes(event_.name),
                            std::popcount(field->mask), field->place),
                key == "event" ? "give the mask apart, as in event=0xb0,umask=0x01"
                               : "give a smaller value");
  }

  [[noreturn]] void refuse_term(const std::string& key) const {
    std::vector<std::string> known = pmu_.event_names();
    std::string terms;
    for (const Field& field : fields_) {
      known.push_back(field.name);
      terms += field.name + ", ";
    }
    throw Error(fmt::format("the PMU {} has no term or event {}", pmu_.name, in_quotes(key)),
                suggestion(key, known, "its terms are " + terms + "and name"));
  }

  const Pmu& pmu_;
  Event& event_;
  std::vector<Field> fields_;
};

}  // namespace

Event pmu_event(const Pmu& pmu, const std::vector<std::string>& terms) {
  Event event{.perf = PerfEncoding{pmu.type}, .family = pmu.family};
  for (const std::string& term : terms) event.name += (event.name.empty() ? "" : ",") + term;
  event.canonical = event.name = pmu.name + "/" + event.name + "/";
  if (pmu.family == Family::kUncore) event.cpus = pmu.cpus;
  TermEncoder encoder(pmu, event);
  for (const std::string& term : terms) encoder.add(term);
  return event;
}

}  // namespace perfslice
