#include "measure/cpu_model.h"

#include <fmt/core.h>
#include <unistd.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <map>
#include <optional>
#include <string>

#include "core/error.h"
#include "core/text.h"
#include "measure/cpu_model_keys.h"
#include "model/counter.h"
#include "model/presets.h"
#include "os/cpu.h"
#include "os/descriptor.h"

namespace perfslice {
namespace {

std::string_view nearest_preset() {
  constexpr size_t kFirstProcessor = 8192;
  std::string cpu = read_file("/proc/cpuinfo", kFirstProcessor).value_or("");
  std::ranges::replace(cpu, '\n', ' ');
  const auto has = [&](const char* word) { return cpu.find(word) != std::string::npos; };
  if (has("AuthenticAMD") || has("HygonGenuine")) {
    if (has(" avx512f ")) return has(" avx512_vp2intersect ") ? "zen5" : "zen4";
    return has(" vaes ") ? "zen3" : "zen2";
  }
  if (has(" amx_tile ")) return "sapphire-rapids";
  if (has(" avx_vnni ")) return "golden-cove";
  return has(" gfni ") ? "ice-lake" : "skylake";
}

// Where a virtual machine hides a cache or reports an impossible one, the preset's values are kept.
void read_caches(model::Parameters& cpu) {
  for (int index = 0;; ++index) {
    const auto field = [&](const char* name) {
      return read_file(fmt::format("/sys/devices/system/cpu/cpu0/cache/index{}/{}", index, name))
          .value_or("");
    };
    const auto number = [&](const char* name) {
      return std::strtoull(field(name).c_str(), nullptr, 10);
    };
    const uint64_t level = number("level");
    if (level == 0 || level > 3) return;
    const uint64_t ways = number("ways_of_associativity");
    const uint64_t bytes = number("size") << 10;
    if (ways == 0 || ways > 64 || bytes > (level == 1 ? 1 << 20 : 1 << 30)) continue;
    const uint64_t sets = bytes / model::kLineBytes / ways;
    if (sets == 0 || (level == 1 && !std::has_single_bit(sets))) continue;

    model::CacheParameters& first = field("type").starts_with("Data") ? cpu.l1d : cpu.l1i;
    model::CacheParameters& cache = level == 1 ? first : level == 2 ? cpu.l2 : cpu.llc;
    cache.bytes = sets * ways * model::kLineBytes;
    cache.ways = ways;
  }
}

// The preset that is nearest to this machine's CPU, with the sizes of its own caches.
model::Preset host_cpu() {
  model::Preset preset =
      *std::ranges::find(model::kPresets, nearest_preset(), &model::Preset::name);
  read_caches(preset.parameters);

  // A guest sees the size of the whole last-level cache, but gets about its own cores' share. A
  // virtual CPU is usually half a core.
  const uint64_t share =
      uint64_t{preset.llc_bytes_per_core} * ((sysconf(_SC_NPROCESSORS_CONF) + 1) / 2);
  if (!hypervisor_signature().empty() && share < preset.parameters.llc.bytes) {
    preset.parameters.llc_share = share;
  }
  return preset;
}

using Json = nlohmann::ordered_json;
using Kind = CpuModelKey::Kind;

constexpr size_t kLargestFile = 64 << 10;
constexpr int kDeepestNesting = 3;
constexpr const char* kSeeKeys = "`perfslice list --cpu-model host` prints a whole file";

std::string normalised(std::string_view name) {
  std::string text = lowercase(trimmed(name));
  std::ranges::replace_if(
      text, [](char letter) { return letter == '_' || letter == ' '; }, '-');
  return text;
}

std::optional<model::Preset> find_preset(std::string_view name) {
  const auto letters = [](std::string text) {
    std::erase(text, '-');
    return text;
  };
  const std::string wanted = letters(normalised(name));
  if (wanted == "host") return host_cpu();
  for (const model::Preset& preset : model::kPresets) {
    if (letters(std::string(preset.name)) == wanted) return preset;
  }
  return std::nullopt;
}

std::string choices() {
  std::string text = "give host";
  for (const model::Preset& preset : model::kPresets) text += fmt::format(", {}", preset.name);
  return text;
}

std::string suggest_preset(std::string_view name, const std::string& otherwise) {
  std::vector<std::string> names = {"host"};
  for (const model::Preset& preset : model::kPresets) names.emplace_back(preset.name);
  return suggestion(normalised(name), names, otherwise);
}

// Flattens the JSON to a map from dotted names, such as "l1d.size", to values.
std::map<std::string, Json> read_values(const std::string& text) {
  std::map<std::string, Json> values;
  std::vector<std::string> path;
  const auto take = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > kDeepestNesting) throw Error("it is nested too deeply", kSeeKeys);
    if (event == Json::parse_event_t::key) {
      path.resize(depth - 1);
      path.push_back((path.empty() ? "" : path.back() + ".") +
                     normalised(parsed.get<std::string>()));
    }
    if (event != Json::parse_event_t::value && event != Json::parse_event_t::array_start)
      return true;
    if (depth == 0) throw Error("it is not a JSON object", kSeeKeys);
    if (!values.emplace(path.back(), parsed).second) {
      throw Error(in_quotes(path.back()) + " is given twice", "keep one");
    }
    return event == Json::parse_event_t::value;
  };
  try {
    std::ignore = Json::parse(text, take, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    throw Error(std::string(what.substr(what.find("] ") + 2)), "correct the JSON");
  }
  return values;
}

// 32768, "32K", "32 KiB" or "1.25MB".
std::optional<double> bytes_in(const std::string& text) {
  const std::string word = lowercase(trimmed(text));
  double count = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), count);
  std::string_view unit = trimmed({end, word.data() + word.size()});
  const size_t prefix =
      unit.empty() ? std::string_view::npos : std::string_view("kmg").find(unit[0]);
  if (prefix != std::string_view::npos) unit.remove_prefix(1);
  if (error != std::errc() || !(unit.empty() || unit == "b" || unit == "ib")) return std::nullopt;
  return std::ldexp(count, 10 * static_cast<int>(prefix + 1));
}

Json shown(const CpuModelKey& key, uint32_t value) {
  if (key.kind == Kind::kSwitch) return value != 0;
  if (key.kind != Kind::kCycles) return value;
  return value % model::kCycle == 0 ? Json(value / model::kCycle)
                                    : Json(1.0 * value / model::kCycle);
}

void set(const CpuModelKey& key, const Json& value) {
  std::optional<double> number;
  if (key.kind == Kind::kSwitch) {
    if (!value.is_boolean())
      throw Error(in_quotes(key.name) + " is a switch", "give true or false");
    number = value.get<bool>();
  } else if (value.is_number()) {
    number = key.kind == Kind::kCycles ? std::round(value.get<double>() * model::kCycle)
                                       : value.get<double>();
  } else if (value.is_string() && key.kind == Kind::kBytes) {
    number = bytes_in(value.get<std::string>());
  }

  const bool fits =
      number && *number >= key.least && *number <= key.most && *number == std::floor(*number) &&
      (key.kind != Kind::kPowerOfTwo || std::has_single_bit(static_cast<uint32_t>(*number)));
  if (!fits) {
    constexpr std::array kWhat = {"a whole number", "a power of two",
                                  "bytes, such as 32768 or \"32K\",", "cycles"};
    throw Error(fmt::format("{} cannot be {}", in_quotes(key.name),
                            value.is_discarded() ? "a list" : in_quotes(value.dump())),
                fmt::format("give {} from {} to {}", kWhat[static_cast<size_t>(key.kind)],
                            shown(key, key.least).dump(), shown(key, key.most).dump()));
  }
  key.value = static_cast<uint32_t>(*number);
}

// A file overrides the preset named by "base". The default, zen4, does not depend on the host.
model::Parameters parameters_in(const std::string& text) {
  std::map<std::string, Json> values = read_values(text);
  const auto named = values.extract("base");
  const Json base = named ? named.mapped() : "zen4";
  const std::string base_name = base.is_string() ? base.get<std::string>() : base.dump();
  std::optional<model::Preset> preset = find_preset(base_name);
  if (!preset) {
    throw Error("'base' cannot be " + in_quotes(base_name), suggest_preset(base_name, choices()));
  }

  const std::vector<CpuModelKey> keys = keys_of(preset->parameters);
  for (const auto& [name, value] : values) {
    const auto key = std::ranges::find(keys, name, &CpuModelKey::name);
    if (key == keys.end()) {
      std::vector<std::string> names = {"base"};
      for (const CpuModelKey& known : keys) names.push_back(known.name);
      throw Error("unknown key " + in_quotes(name), suggestion(name, names, kSeeKeys));
    }
    set(*key, value);
  }
  check_geometry(preset->parameters);
  return preset->parameters;
}

model::Parameters read_parameters(const std::string& path) {
  if (access(path.c_str(), F_OK) != 0 && path.find_first_of("./") == std::string::npos) {
    throw Error("unknown CPU model " + in_quotes(path),
                suggest_preset(path, choices() + " or a JSON file"));
  }
  const std::optional<std::string> text = read_file(path, kLargestFile + 1);
  if (!text)
    throw Error::from_errno("cannot read the CPU model " + in_quotes(path), errno,
                            choices() + " or a JSON file");
  try {
    if (text->size() > kLargestFile) throw Error("it is over 64 KiB", kSeeKeys);
    return parameters_in(*text);
  } catch (const Error& error) {
    throw Error(fmt::format("CPU model {}: {}", in_quotes(path), error.what()));
  }
}

CpuModel described(const std::string& name, model::Parameters cpu) {
  Json json;
  for (const CpuModelKey& key : keys_of(cpu)) {
    std::string pointer = "/" + key.name;
    std::ranges::replace(pointer, '.', '/');
    json[Json::json_pointer(pointer)] = shown(key, key.value);
  }
  const auto words = std::bit_cast<std::array<uint32_t, sizeof cpu / sizeof(uint32_t)>>(cpu);
  const std::string share =
      cpu.llc_share == 0
          ? ""
          : fmt::format("; cycles assume that neighbours leave it {} KiB of the last level",
                        cpu.llc_share >> 10);
  return {fmt::format("{}, version {}{}", name, model::kVersion, share),
          json.dump(2),
          {words.begin(), words.end()}};
}

// Programs miss the second level every few hundred instructions, so the last one fills slowly. With
// a shorter warm-up, the cycles of programs with large heaps come out too high.
uint32_t warm_up_for(const Layout& layout, const CpuModel& described) {
  constexpr uint32_t kLongest = 1 << 26;
  model::CounterSet wanted = 0;
  for (const Column& column : layout.columns) {
    if (const auto* event = std::get_if<ModelledEvent>(&column.encoding))
      wanted |= model::set_of(event->counter);
  }
  const model::SimulatedParts parts(wanted);
  if (!parts.outer_caches && !parts.tlbs) return 0;
  model::Parameters cpu = {};
  std::memcpy(&cpu, described.words.data(), sizeof cpu);
  const bool counts_misses = (wanted & model::set_of(model::kLlcMisses, model::kLlcLoadMisses,
                                                     model::kLlcStoreMisses)) != 0;
  const uint32_t bytes = cpu.llc_share != 0 && !counts_misses ? cpu.llc_share : cpu.llc.bytes;
  return std::min(bytes + bytes / 4, kLongest);
}

}  // namespace

CpuModel choose_cpu_model(const std::string& choice) {
  const std::optional<model::Preset> preset = find_preset(choice);
  if (!preset) return described(in_quotes(choice), read_parameters(choice));
  const std::string name(preset->name);
  return described(normalised(choice) == "host" ? name + " with this machine's caches" : name,
                   preset->parameters);
}

std::optional<CpuModel> model_for(const Layout& layout, const std::string& choice) {
  if (std::ranges::count(layout.columns, Origin::kModelled, &Column::origin) != 0) {
    CpuModel chosen = choose_cpu_model(choice);
    chosen.warm_up = warm_up_for(layout, chosen);
    return chosen;
  }
  // Validate the model now, even though this run does not need it.
  if (choice != "host") choose_cpu_model(choice);
  return std::nullopt;
}

}  // namespace perfslice
