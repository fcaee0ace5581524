// Profiles in the formats of other tools.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "analysis/profile/stack_tree.h"
#include "analysis/rows/totals.h"
#include "core/layout.h"
#include "output/text_buffer.h"

namespace perfslice {

// In these, `layout` has the names that the profile's columns are shown under, and `key` is the
// place of the main one among ProfiledCode::columns.
struct ProfileExport {
  const ProfileSum& sum;
  const Layout& layout;
  size_t key;
  std::string command;
};

// For flame-graph scripts: "main;parse;next_token 1200".
void put_folded(const ProfileExport& profile, const Stacks& stacks, TextBuffer& out);
void put_pprof(const ProfileExport& profile, const Stacks& stacks, TextBuffer& out);
void put_callgrind(const ProfileExport& profile, TextBuffer& out);

}  // namespace perfslice
