#include "core/profile_builder.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace perfslice {
namespace {

// The number of `key`'s entry in `table`, to which `make()` is added if there is none.
template <typename Entry, typename Make>
uint32_t numbered(WordTable<uint32_t>& numbers, uint64_t key, std::vector<Entry>& table,
                  Make make) {
  const auto [found, is_new] = numbers.try_emplace(key, table.size());
  if (is_new) table.push_back(make());
  return found->second;
}

}  // namespace

CodeCatalogue::CodeCatalogue(std::vector<size_t> columns)
    : code_(std::make_shared<ProfiledCode>(std::move(columns))),
      roles_(ProfiledCode::kFirstReal),
      inlinings_(1) {
  for (uint32_t number = 0; number < code_->texts.size(); ++number)
    texts_[code_->texts[number]] = number;
  functions_[pair_key(text(kUnknownCode), 2 * text(kUnknownCode))] = ProfiledCode::kUnknown;
}

uint32_t CodeCatalogue::text(std::string_view text) {
  if (text.empty()) return 0;
  const auto [found, is_new] = texts_.try_emplace(std::string(text), code_->texts.size());
  if (is_new) code_->texts.emplace_back(text);
  return found->second;
}

uint32_t CodeCatalogue::function(const Function& function, bool inlined) {
  const ProfiledCode::Function entry = {text(function.name), text(function.file), function.named,
                                        inlined};
  return numbered(functions_, pair_key(entry.name, 2 * entry.binary + (inlined ? 1 : 0)),
                  code_->functions, [&] { return entry; });
}

uint32_t CodeCatalogue::inlining(const Inlining* inlining, const Function& holder) {
  if (inlining == nullptr) return 0;
  const ProfiledCode::Context entry = {this->inlining(inlining->outer, holder),
                                       function({inlining->name, holder.file}, true)};
  return numbered(known_inlinings_, pair_key(entry.parent, entry.function), inlinings_,
                  [&] { return entry; });
}

uint32_t CodeCatalogue::add_instruction(const CodeOrigin& origin, std::string_view bytes) {
  const auto [real, is_new] = real_functions_.try_emplace(origin.function);
  if (is_new) real->second = function(*origin.function, false);
  ProfiledCode::Instruction entry = {origin.offset, real->second, text(origin.source), origin.line};
  entry.length = (bytes.empty() ? origin.code : bytes).copy(entry.code.data(), entry.code.size());
  code_->instructions.push_back(entry);
  roles_.push_back({inlining(origin.inlining, *origin.function), origin.is_entry, origin.is_stub,
                    origin.is_cold});
  return roles_.size() - 1;
}

uint32_t CodeCatalogue::block(std::span<const uint32_t> instructions,
                              std::span<const uint8_t> weights) {
  uint64_t key = std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(weights.data()), weights.size()});
  for (const uint32_t instruction : instructions) key = scrambled(key + instruction);
  return numbered(blocks_, key, code_->blocks, [&] {
    const auto begin = static_cast<uint32_t>(code_->members.size());
    code_->members.insert(code_->members.end(), instructions.begin(), instructions.end());
    code_->weights.insert(code_->weights.end(), weights.begin(), weights.end());
    return ProfiledCode::Block{begin, static_cast<uint32_t>(code_->members.size())};
  });
}

uint32_t CodeCatalogue::context(uint32_t parent, uint32_t function) {
  std::vector<ProfiledCode::Context>& contexts = code_->contexts;
  const auto [found, is_new] = contexts_.try_emplace(pair_key(parent, function), contexts.size());
  if (!is_new) return found->second;
  for (uint32_t caller = parent;
       caller != ProfiledCode::kRoot && !code_->functions[function].inlined;
       caller = contexts[caller].parent) {
    if (contexts[caller].function == function) return found.value() = caller;
  }
  contexts.push_back({parent, function});
  return found->second;
}

uint32_t CodeCatalogue::context_in(uint32_t parent, uint32_t inlining) {
  if (inlining == 0) return parent;
  return context(context_in(parent, inlinings_[inlining].parent), inlinings_[inlining].function);
}

uint32_t CodeCatalogue::call(uint32_t instruction, uint32_t callee) {
  return numbered(calls_, pair_key(instruction, callee), code_->calls, [&] {
    return ProfiledCode::Call{instruction, callee};
  });
}

uint32_t Tally::slot_of(uint32_t id) {
  const uint32_t slot = numbered(slots_, id, ids_, [&] { return id; });
  counts_.resize(ids_.size() * width_);
  touched_.resize(ids_.size() / 64 + 1);
  return slot;
}

CountList Tally::take() {
  CountList list;
  for (size_t word = 0; word < touched_.size(); ++word) {
    for (uint64_t rest = std::exchange(touched_[word], 0); rest != 0; rest &= rest - 1) {
      const size_t slot = 64 * word + std::countr_zero(rest);
      const std::span counts(&counts_[slot * width_], width_);
      if (std::ranges::all_of(counts, [](uint64_t count) { return count == 0; })) continue;
      list.ids.push_back(ids_[slot]);
      for (uint64_t& count : counts) list.counts.push_back(std::exchange(count, 0));
    }
  }
  return list;
}

}  // namespace perfslice
