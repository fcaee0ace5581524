#include "events/pmu.h"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <tuple>

#include "core/error.h"
#include "core/text.h"
#include "os/cpu.h"
#include "os/descriptor.h"

namespace perfslice {
namespace {

// The words of perf_event_attr that terms can set.
constexpr std::array<std::pair<std::string_view, uint64_t PerfEncoding::*>, 3> kConfigWords = {
    {{"config", &PerfEncoding::config},
     {"config1", &PerfEncoding::config1},
     {"config2", &PerfEncoding::config2}}};

using Pairs = std::vector<std::pair<std::string, std::string>>;

Pairs built_in_fields(Vendor vendor) {
  Pairs fields = {{"umask", "config:8-15"},
                  {"edge", "config:18"},
                  {"inv", "config:23"},
                  {"cmask", "config:24-31"}};
  if (vendor == Vendor::kAmd) {
    fields.emplace_back("event", "config:0-7,32-35");
  } else {
    fields.insert(fields.end(), {{"event", "config:0-7"},
                                 {"pc", "config:19"},
                                 {"any", "config:21"},
                                 {"offcore_rsp", "config1:0-63"},
                                 {"ldlat", "config1:0-15"},
                                 {"frontend", "config1:0-23"}});
  }
  return fields;
}

Pairs built_in_events(Vendor vendor) {
  const bool amd = vendor == Vendor::kAmd;
  return {{"branch-instructions", amd ? "event=0xc2" : "event=0xc4"},
          {"branch-misses", amd ? "event=0xc3" : "event=0xc5"},
          {"cpu-cycles", amd ? "event=0x76" : "event=0x3c"},
          {"instructions", "event=0xc0"}};
}

std::optional<uint64_t> parse_digits(std::string_view text, int base) {
  const char* end = text.data() + text.size();
  uint64_t value = 0;
  const auto [stop, error] = std::from_chars(text.data(), end, value, base);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

// Returns nullopt for a config word that this build's perf_event_attr lacks.
std::optional<Field> parse_field(const std::string& name, const std::string& place) {
  const size_t colon = place.find(':');
  Field field{name, place};
  for (const auto& [word_name, word] : kConfigWords) {
    if (place.substr(0, colon) == word_name) field.word = word;
  }
  const auto bits = parse_ranges(std::string_view(place).substr(colon + 1), 63);
  if (field.word == nullptr || !bits) return std::nullopt;
  for (const int32_t bit : *bits) field.mask |= uint64_t{1} << bit;
  return field;
}

std::optional<Pmu> read_pmu(const std::string& parent, const std::string& name) {
  Pmu pmu{.name = name, .folder = parent + "/" + name};
  const auto type = parse_integer(read_line(pmu.folder + "/type").value_or(""));
  if (!type) return std::nullopt;
  pmu.type = static_cast<uint32_t>(*type);
  const auto core_cpus = read_line(pmu.folder + "/cpus");
  const auto uncore_cpus = read_line(pmu.folder + "/cpumask");
  if (core_cpus || name == "cpu") {
    pmu.family = Family::kCore;
  } else if (uncore_cpus) {
    pmu.family = Family::kUncore;
  }
  pmu.cpus = parse_ranges(core_cpus.value_or(uncore_cpus.value_or("")), kLargestCpu)
                 .value_or(std::vector<int32_t>{});
  return pmu;
}

std::optional<Vendor> own_vendor() {
  const std::string maker = cpu_maker();
  if (maker == "GenuineIntel") return Vendor::kIntel;
  if (maker == "AuthenticAMD" || maker == "HygonGenuine") return Vendor::kAmd;
  return std::nullopt;
}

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

uint64_t Field::value_in(const PerfEncoding& encoding) const {
  uint64_t value = 0;
  int size = 0;
  for (uint64_t rest = mask; rest != 0; rest &= rest - 1) {
    value |= (encoding.*word >> std::countr_zero(rest) & 1) << size++;
  }
  return value;
}

bool Field::store(uint64_t value, PerfEncoding& encoding) const {
  encoding.*word &= ~mask;
  for (uint64_t rest = mask; rest != 0; rest &= rest - 1, value >>= 1) {
    encoding.*word |= (value & 1) << std::countr_zero(rest);
  }
  return value == 0;
}

std::vector<Field> Pmu::fields() const {
  Pairs places;
  if (vendor) {
    places = built_in_fields(*vendor);
  } else {
    for (const std::string& term : list_folder(folder + "/format")) {
      places.emplace_back(term, read_line(folder + "/format/" + term).value_or(""));
    }
  }
  std::vector<Field> result;
  for (const auto& [term, place] : places) {
    if (auto field = parse_field(term, place)) result.push_back(std::move(*field));
  }
  std::ranges::stable_sort(result, {}, [](const Field& field) {
    return std::tuple(field.place.substr(0, field.place.find(':')), std::countr_zero(field.mask),
                      -std::popcount(field.mask));
  });
  return result;
}

std::vector<std::string> Pmu::event_names() const {
  std::vector<std::string> names;
  if (vendor) {
    for (const auto& event : built_in_events(*vendor)) names.push_back(event.first);
    return names;
  }
  names = list_folder(folder + "/events");
  // NAME.scale and NAME.unit describe NAME.
  std::erase_if(names, [](const std::string& each) { return each.find('.') != std::string::npos; });
  return names;
}

std::optional<std::string> Pmu::terms_of(const std::string& event_name) const {
  if (!vendor) return read_line(folder + "/events/" + event_name);
  for (const auto& [each, terms] : built_in_events(*vendor)) {
    if (each == event_name) return terms;
  }
  return std::nullopt;
}

std::vector<Pmu> find_pmus(const Machine& machine) {
  std::vector<Pmu> pmus;
  if (!machine.vendor) {
    for (const std::string& name : list_folder(machine.pmu_folder)) {
      if (auto pmu = read_pmu(machine.pmu_folder, name)) pmus.push_back(std::move(*pmu));
    }
  }
  if (std::ranges::count(pmus, Family::kCore, &Pmu::family) != 0) return pmus;
  if (const auto vendor = machine.vendor ? machine.vendor : own_vendor()) {
    pmus.push_back(
        {.name = "cpu", .type = PERF_TYPE_RAW, .family = Family::kCore, .vendor = vendor});
  }
  return pmus;
}

std::vector<std::string> split_terms(std::string_view text) {
  std::vector<std::string> terms;
  while (!text.empty()) {
    const size_t size = std::min(text.find(','), text.size());
    if (const auto term = trimmed(text.substr(0, size)); !term.empty()) terms.emplace_back(term);
    text.remove_prefix(std::min(size + 1, text.size()));
  }
  return terms;
}

std::optional<uint64_t> parse_integer(std::string_view text) {
  const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  return hexadecimal ? parse_digits(text.substr(2), 16) : parse_digits(text, 10);
}

std::optional<uint64_t> parse_raw_code(std::string_view text) {
  if (!text.starts_with('r')) return std::nullopt;
  return parse_digits(text.substr(text.starts_with("r0x") ? 3 : 1), 16);
}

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
