#pragma once

#include <string>

namespace perfslice {

// A remark that says how to get the names of a stripped file's functions.
std::string stripped_file_notice(const std::string& path);

}  // namespace perfslice
