#pragma once

#include <map>
#include <optional>
#include <string>

namespace perfslice {

// The rank that mpirun or srun gave this process.
std::optional<std::string> job_rank();

// What a recording stores about this machine. The environment may hold secrets, so only its size
// and GLIBC_TUNABLES are stored.
std::map<std::string, std::string> host_facts();

}  // namespace perfslice
