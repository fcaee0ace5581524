#include "analysis/profile/profile_sum.h"

#include <map>
#include <numeric>
#include <tuple>
#include <utility>

#include "analysis/profile/profile.h"

namespace perfslice {
namespace {

std::vector<size_t> every_column(const Layout& layout) {
  std::vector<size_t> columns(layout.columns.size());
  std::iota(columns.begin(), columns.end(), 0);
  return columns;
}

}  // namespace

void CountTable::add(const CountList& list) {
  const uint64_t* next = list.counts.data();
  for (const uint32_t id : list.ids) {
    for (size_t column = 0; column < width_; ++column) counts_[id * width_ + column] += *next++;
  }
}

void add_counts(std::span<const uint64_t> counts, std::span<uint64_t> sums) {
  for (size_t column = 0; column < sums.size(); ++column) sums[column] += counts[column];
}

bool is_zero(std::span<const uint64_t> counts) {
  return std::ranges::all_of(counts, [](uint64_t count) { return count == 0; });
}

RowProfiler::RowProfiler(const Layout& layout, Locator* locator)
    : locator_(locator), catalogue_(every_column(layout)), sampled_{catalogue_.shared_code()} {}

uint32_t RowProfiler::instruction_at(int32_t pid, uint64_t address) {
  const CodeOrigin origin = locator_->origin_of(pid, address);
  return catalogue_.instruction(origin.module, origin.offset, {}, [&] { return origin; });
}

uint32_t RowProfiler::last_instruction(int32_t pid, const Row& row) {
  if ((row.notes & kNotePartial) == 0) return instruction_at(pid, row.address);
  return catalogue_.instruction(~0U, 0, {}, [] { return CodeOrigin{&kPartialRows}; });
}

const RowProfile* RowProfiler::of(const Thread& thread, const Row& row) {
  if (row.profile != nullptr || locator_ == nullptr) return row.profile;
  sampled_.calls.ids.clear();
  sampled_.calls.counts.clear();
  callees_.clear();
  uint32_t context = ProfiledCode::kRoot;
  uint32_t instruction = ProfiledCode::kStart;
  for (size_t depth = std::max<size_t>(row.chain.size(), 1); depth-- != 0;) {
    // A return address may lie past the end of the caller.
    const uint32_t site =
        std::exchange(instruction, depth == 0 ? last_instruction(thread.pid, row)
                                              : instruction_at(thread.pid, row.chain[depth] - 1));
    const uint32_t function = catalogue_.code().instructions[instruction].function;
    context = catalogue_.context_in(catalogue_.context(context, function),
                                    catalogue_.role_of(instruction).inlining);
    if (std::ranges::count(callees_, function) != 0) continue;
    callees_.push_back(function);
    sampled_.calls.ids.push_back(catalogue_.call(site, function));
    sampled_.calls.counts.push_back(0);
    sampled_.calls.counts.insert(sampled_.calls.counts.end(), row.counts.begin(), row.counts.end());
  }
  sampled_.instructions.ids = {instruction};
  sampled_.contexts.ids = {context};
  sampled_.instructions.counts.assign(row.counts.begin(), row.counts.end());
  sampled_.contexts.counts = sampled_.instructions.counts;
  return &sampled_;
}

void ProfileSum::rows(const RowBatch& batch) {
  for (const Row& row : batch.rows) {
    const RowProfile* profile = ended_ ? nullptr : profiler_.of(batch.thread, row);
    if (profile == nullptr) continue;
    if (empty()) {
      code_ = profile->code;
      instructions_ = contexts_ = CountTable(code_->width());
      calls_ = CountTable(1 + code_->width());
    }
    if (profile->code != code_) continue;
    blocks_.grow_to(code_->blocks.size());
    instructions_.grow_to(code_->instructions.size());
    contexts_.grow_to(code_->contexts.size());
    calls_.grow_to(code_->calls.size());
    blocks_.add(profile->blocks);
    instructions_.add(profile->instructions);
    contexts_.add(profile->contexts);
    calls_.add(profile->calls);
  }
}

void ProfileSum::run_ended(const Totals& /*totals*/) {
  if (std::exchange(ended_, true) || empty()) return;
  const size_t width = code_->width();
  for (size_t block = 0; block < blocks_.size(); ++block) {
    const uint64_t times = blocks_[block][0];
    for (size_t at = code_->blocks[block].begin; times != 0 && at < code_->blocks[block].end;
         ++at) {
      const std::span counts = instructions_[code_->members[at]];
      for (size_t column = 0; column < width; ++column)
        counts[column] += times * code_->weights[at * width + column];
    }
  }
  total_.resize(width);
  for (size_t id = 0; id < instructions_.size(); ++id) add_counts(instructions_[id], total_);
}

std::vector<FunctionCounts> by_function(const ProfileSum& sum) {
  if (sum.empty()) return {};
  const ProfiledCode& code = sum.code();
  const std::vector<uint64_t> zeros(code.width());
  std::vector<FunctionCounts> functions(code.functions.size(), {0, 0, zeros, zeros});
  for (uint32_t id = 0; id < functions.size(); ++id) functions[id].function = id;
  for (size_t id = 0; id < sum.instructions().size(); ++id)
    add_counts(sum.instructions()[id], functions[code.instructions[id].function].own);
  for (size_t id = 0; id < sum.calls().size(); ++id) {
    FunctionCounts& callee = functions[code.calls[id].callee];
    callee.calls += sum.calls()[id][0];
    add_counts(sum.calls()[id].subspan(1), callee.inclusive);
  }
  std::erase_if(functions, [](const FunctionCounts& each) {
    return each.calls == 0 && is_zero(each.own) && is_zero(each.inclusive);
  });
  return functions;
}

std::vector<LineCounts> by_line(const ProfileSum& sum) {
  std::map<std::tuple<uint32_t, uint32_t, uint32_t>, std::vector<uint64_t>> sums;
  for (size_t id = 0; id < sum.instructions().size(); ++id) {
    if (is_zero(sum.instructions()[id])) continue;
    const ProfiledCode::Instruction& instruction = sum.code().instructions[id];
    std::vector<uint64_t>& counts =
        sums[{instruction.function, instruction.source, instruction.line}];
    counts.resize(sum.code().width());
    add_counts(sum.instructions()[id], counts);
  }
  std::vector<LineCounts> lines;
  lines.reserve(sums.size());
  for (auto& [place, counts] : sums)
    lines.push_back(
        {std::get<0>(place), std::get<1>(place), std::get<2>(place), std::move(counts)});
  return lines;
}

}  // namespace perfslice
