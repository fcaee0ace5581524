#include "os/own_limits.h"

#include <sys/resource.h>

#include <array>
#include <optional>

namespace perfslice {
namespace {

constexpr std::array kRaised = {RLIMIT_AS,     RLIMIT_CPU,   RLIMIT_DATA,
                                RLIMIT_NOFILE, RLIMIT_NPROC, RLIMIT_STACK};
std::array<std::optional<rlimit>, kRaised.size()> given_limits;

}  // namespace

void raise_own_limits() {
  for (size_t which = 0; which < kRaised.size(); ++which) {
    rlimit limit{};
    if (getrlimit(kRaised[which], &limit) != 0 || limit.rlim_cur == limit.rlim_max) continue;
    given_limits[which] = limit;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(kRaised[which], &limit);
  }
}

void restore_given_limits() {
  for (size_t which = 0; which < kRaised.size(); ++which) {
    if (const std::optional<rlimit>& limit = given_limits[which])
      setrlimit(kRaised[which], &*limit);
  }
}

}  // namespace perfslice
