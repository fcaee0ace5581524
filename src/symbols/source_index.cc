#include "symbols/source_index.h"

#include <dwarf.h>

#include <filesystem>

#include "symbols/function_names.h"

namespace perfslice {
namespace {

// Code that the linker has dropped keeps its ranges, from address 0.
template <typename Visit>
void for_each_range(Dwarf_Die& die, Visit visit) {
  Dwarf_Addr base = 0;
  Dwarf_Addr begin = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &begin, &end)) > 0;) {
    if (begin != 0) visit(begin, end);
  }
}

const char* text_of(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
}

std::string function_name(Dwarf_Die& die) {
  for (const unsigned attribute : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name}) {
    if (const char* name = text_of(die, attribute)) return demangled(name);
  }
  return kUnknownCode;
}

}  // namespace

// libdw's own search needs .debug_aranges, which Clang does not write.
SourceIndex::SourceIndex(Dwarf* dwarf, uint64_t shift) : shift_(shift) {
  Dwarf_Die die;
  Dwarf_Die split;
  uint8_t type = 0;
  for (Dwarf_CU* next = nullptr; dwarf != nullptr && dwarf_get_units(dwarf, next, &next, nullptr,
                                                                     &type, &die, &split) == 0;) {
    if (type != DW_UT_compile && type != DW_UT_skeleton) continue;
    Unit& unit = units_.emplace_back(Unit{die, split.cu != nullptr ? split : die});
    for_each_range(die,
                   [&](uint64_t begin, uint64_t end) { by_address_.assign(begin, end, &unit); });
  }
}

void SourceIndex::read_inlinings(Dwarf_Die& parent, const Inlining* outer, int depth, Unit& unit) {
  constexpr int kDeepest = 500;
  Dwarf_Die die;
  if (depth == kDeepest || dwarf_child(&parent, &die) != 0) return;
  do {
    const int tag = dwarf_tag(&die);
    const Inlining* inner = tag == DW_TAG_subprogram ? nullptr : outer;
    if (tag == DW_TAG_inlined_subroutine) {
      inner = &inlinings_.emplace_back(Inlining{outer, function_name(die)});
      for_each_range(
          die, [&](uint64_t begin, uint64_t end) { unit.inlinings.assign(begin, end, inner); });
    }
    read_inlinings(die, inner, depth + 1, unit);
  } while (dwarf_siblingof(&die, &die) == 0);
}

SourcePlace SourceIndex::at(uint64_t address) {
  address += shift_;
  Unit* const* found = by_address_.find(address);
  if (found == nullptr) return {};
  Unit& unit = **found;
  if (!unit.read) read_inlinings(unit.contents, nullptr, 0, unit);
  unit.read = true;

  SourcePlace place;
  if (const Inlining* const* inlining = unit.inlinings.find(address)) place.inlining = *inlining;
  Dwarf_Line* entry = dwarf_getsrc_die(&unit.die, address);
  const char* file = dwarf_linesrc(entry, nullptr, nullptr);
  int line = 0;
  if (file == nullptr || dwarf_lineno(entry, &line) != 0) return place;
  const auto [path, is_new] = unit.paths.try_emplace(file);
  if (is_new) {
    // A relative folder is what a reproducible build left of the real one, and libdw has added it.
    const char* folder = text_of(unit.die, DW_AT_comp_dir);
    path->second =
        (std::filesystem::path(folder != nullptr && folder[0] == '/' ? folder : "") / file)
            .lexically_normal();
  }
  place.file = path->second;
  place.line = line;
  return place;
}

}  // namespace perfslice
