#pragma once

#include <map>
#include <optional>
#include <string>

namespace perfslice {

// The rank that mpirun or srun gave this process.
std::optional<std::string> job_rank();

// What a recording keeps of this machine. Of the environment, which may hold secrets, that is only
// its size and GLIBC_TUNABLES.
std::map<std::string, std::string> host_facts();

}  // namespace perfslice
