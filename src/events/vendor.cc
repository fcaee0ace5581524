#include "events/vendor.h"

// libpfm4 has its own copy of <linux/perf_event.h>, so this file must not include the kernel's.
#include <perfmon/pfmlib_perf_event.h>

#include <algorithm>
#include <cstdlib>

#include "core/error.h"
#include "core/text.h"
#include "events/perf_names.h"
#include "events/pmu.h"

namespace perfslice {
namespace {

// Newest first.
std::vector<std::string> models_of(Vendor vendor) {
  if (vendor == Vendor::kIntel) return {"spr", "icx", "skx", "bdw", "hsw"};
  return {"amd64_fam19h_zen4", "amd64_fam19h_zen3", "amd64_fam17h_zen2", "amd64_fam17h_zen1"};
}

// Keeps libpfm4 initialised for this object's lifetime.
class Library {
 public:
  explicit Library(const Machine& machine) {
    constexpr const char* kOtherCpus = "LIBPFM_ENCODE_INACTIVE";
    if (machine.vendor) setenv(kOtherCpus, "1", 1);
    pfm_initialize();
    if (machine.vendor) unsetenv(kOtherCpus);
  }
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library() { pfm_terminate(); }
};

std::optional<pfm_pmu_info_t> hardware_pmu(int id) {
  pfm_pmu_info_t info{};
  info.size = sizeof info;
  const bool known = pfm_get_pmu_info(static_cast<pfm_pmu_t>(id), &info) == PFM_SUCCESS;
  if (!known || info.type == PFM_PMU_TYPE_OS_GENERIC) return std::nullopt;
  return info;
}

pfm_event_info_t event_info(int index) {
  pfm_event_info_t info{};
  info.size = sizeof info;
  pfm_get_event_info(index, PFM_OS_NONE, &info);
  return info;
}

// Sets `event` on success; otherwise returns libpfm4's error code.
int encode(const std::string& name, const Machine& machine, std::optional<Event>& event) {
  perf_event_attr attributes{};
  pfm_perf_encode_arg_t result{.attr = &attributes, .size = sizeof result};
  const int error = pfm_get_os_event_encoding(name.c_str(), PFM_PLM0 | PFM_PLM3 | PFM_PLMH,
                                              PFM_OS_PERF_EVENT, &result);
  if (error != PFM_SUCCESS) return error;
  const auto pmu = hardware_pmu(event_info(result.idx).pmu);
  if (!pmu) return PFM_ERR_NOTFOUND;

  event = {.canonical = name.find("::") == std::string::npos ? pmu->name + ("::" + name) : name,
           .perf = PerfEncoding{.type = attributes.type,
                                .config = attributes.config,
                                .config1 = attributes.config1,
                                .config2 = attributes.config2},
           .family = pmu->type == PFM_PMU_TYPE_CORE ? Family::kCore : Family::kUncore};
  if (attributes.exclude_user != attributes.exclude_kernel) {
    event->scope = attributes.exclude_user ? "k" : "u";
  }
  for (const Pmu& each : find_pmus(machine)) {
    if (each.type == attributes.type && each.family == Family::kUncore) event->cpus = each.cpus;
  }
  return PFM_SUCCESS;
}

void add_names(const pfm_pmu_info_t& pmu, std::vector<VendorName>& names) {
  for (int index = pmu.first_event; index != -1; index = pfm_get_event_next(index)) {
    const pfm_event_info_t event = event_info(index);
    const size_t before = names.size();
    for (int at = 0; at < event.nattrs; ++at) {
      pfm_event_attr_info_t mask{};
      mask.size = sizeof mask;
      if (pfm_get_event_attr_info(index, at, PFM_OS_NONE, &mask) == PFM_SUCCESS &&
          mask.type == PFM_ATTR_UMASK) {
        names.push_back({lowercase(std::string(event.name) + "." + mask.name), mask.desc});
      }
    }
    if (names.size() == before) names.push_back({lowercase(event.name), event.desc});
  }
}

// On a hybrid CPU, a name means the event of the big cores, if they have it.
std::optional<Event> find_in_perf(const std::string& name, const Machine& machine) {
  if (name.find_first_of("._") == std::string::npos || library_knows_cpu(machine))
    return std::nullopt;
  const std::vector<Pmu> pmus = find_pmus(machine);
  const PerfName* found = nullptr;
  for (const PerfName& each : perf_names(machine)) {
    if (each.name == lowercase(name) && (found == nullptr || each.pmu == "cpu_core")) found = &each;
  }
  if (found == nullptr) return std::nullopt;
  Event event = pmu_event(*std::ranges::find(pmus, found->pmu, &Pmu::name), found->terms);
  event.name = name;
  return event;
}

}  // namespace

bool library_knows_cpu(const Machine& machine) {
  if (machine.vendor) return true;
  const Library library(machine);
  for (int id = PFM_PMU_NONE; id < PFM_PMU_MAX; ++id) {
    const auto pmu = hardware_pmu(id);
    if (pmu && pmu->is_present && pmu->type == PFM_PMU_TYPE_CORE && id != PFM_PMU_INTEL_X86_ARCH)
      return true;
  }
  return false;
}

std::optional<Event> find_vendor_event(const std::string& name, const Machine& machine) {
  if (auto event = find_in_perf(name, machine)) return event;
  std::vector<std::string> spellings;
  if (machine.vendor && name.find("::") == std::string::npos) {
    for (const std::string& model : models_of(*machine.vendor)) {
      spellings.push_back(model + "::" + name);
    }
  } else {
    spellings.push_back(name);
  }
  const Library library(machine);
  std::optional<Event> event;
  std::optional<int> fault;
  for (const std::string& spelling : spellings) {
    const int error = encode(spelling, machine, event);
    if (event) {
      event->name = name;
      return event;
    }
    if (error != PFM_ERR_NOTFOUND && error != PFM_ERR_INVAL && error != PFM_ERR_NOINIT) {
      fault = error;
    }
  }
  if (!fault) return std::nullopt;
  const size_t start = name.find("::") == std::string::npos ? 0 : name.find("::") + 2;
  throw Error(in_quotes(name) + ": " + pfm_strerror(*fault),
              "`perfslice list " +
                  printable(name.substr(start, name.find_first_of(".:", start) - start)) +
                  "` shows its masks");
}

std::vector<VendorName> vendor_names(const Machine& machine) {
  std::vector<VendorName> names;
  if (!library_knows_cpu(machine)) {
    for (const PerfName& each : perf_names(machine)) {
      if (std::ranges::count(names, each.name, &VendorName::name) == 0)
        names.push_back({each.name, each.description});
    }
  }
  if (!names.empty()) return names;
  const Library library(machine);
  for (int id = PFM_PMU_NONE; id < PFM_PMU_MAX; ++id) {
    const auto pmu = hardware_pmu(id);
    if (pmu && (machine.vendor ? pmu->name == models_of(*machine.vendor)[0] : pmu->is_present)) {
      add_names(*pmu, names);
    }
  }
  return names;
}

}  // namespace perfslice
