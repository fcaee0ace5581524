#include "measure/host_facts.h"

#include <gnu/libc-version.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <ctime>

#include "core/text.h"
#include "os/descriptor.h"
#include "store/header.h"

namespace perfslice {
namespace {

std::string cpu_field(std::string_view cpuinfo, const std::string& key) {
  const size_t line = cpuinfo.find("\n" + key + "\t");
  const size_t colon = cpuinfo.find(':', line);
  if (colon == std::string_view::npos) return "";
  return std::string(trimmed(cpuinfo.substr(colon + 1, cpuinfo.find('\n', colon) - colon)));
}

// The first CPU's fields are enough, and the kernel is slow to list hundreds.
std::string cpu_name() {
  const std::string cpuinfo = read_file("/proc/cpuinfo", 1024).value_or("");
  const std::string part = cpu_field(cpuinfo, "CPU part");
  if (part.empty()) return cpu_field(cpuinfo, "model name");
  return "implementer " + cpu_field(cpuinfo, "CPU implementer") + ", part " + part;
}

size_t environment_bytes() {
  size_t bytes = 0;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    bytes += std::strlen(*entry) + 1;
  }
  return bytes;
}

std::optional<std::string> first_number(std::initializer_list<const char*> variables) {
  for (const char* variable : variables) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value != '\0' && value[std::strspn(value, "0123456789")] == '\0') {
      return value;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> job_rank() {
  // Slurm's variable comes last: under mpirun it numbers the launcher's daemons, one per host.
  return first_number({"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"});
}

std::map<std::string, std::string> host_facts() {
  utsname system{};
  uname(&system);
  std::map<std::string, std::string> facts = {
      {fact::kRecorder, "perfslice " PERFSLICE_VERSION},
      {fact::kStarted, std::to_string(time(nullptr))},
      {fact::kHost, system.nodename},
      {fact::kKernel, system.release},
      {fact::kArchitecture, system.machine},
      {fact::kCpu, cpu_name()},
      {fact::kLibc, std::string("glibc ") + gnu_get_libc_version()},
      {fact::kEnvironmentSize, std::to_string(environment_bytes())}};
  if (const char* tunables = std::getenv("GLIBC_TUNABLES")) facts[fact::kTunables] = tunables;
  if (const std::optional<std::string> rank = job_rank()) facts[fact::kRank] = *rank;
  if (const auto size =
          first_number({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"})) {
    facts[fact::kRanks] = *size;
  }
  return facts;
}

}  // namespace perfslice
