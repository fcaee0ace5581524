#include "measure/trace_namer.h"

namespace perfslice {

void TraceNamer::code_mapped(const CodeMapping& mapping) {
  CodeMapping identified = mapping;
  identified.identity = identities_.of(mapping.path);
  symbolizer_.code_mapped(identified);
  biases_[mapping.pid].assign(
      mapping.start, mapping.end,
      mapping.path.empty() ? std::nullopt : std::optional(mapping.start - mapping.offset));
}

void TraceNamer::passage_described(const Thread& thread, const Passage& passage) {
  if (!passage.mapping_known) return next_->passage_described(thread, passage);
  named_ = passage;
  uint64_t address = passage.address;
  for (uint32_t at = 0; at < passage.instructions.size(); ++at) {
    const Function* function = symbolizer_.locate(thread.pid, address).function;
    if (at == 0 || function != named_.names.back().function) {
      const std::optional<uint64_t>* bias = biases_[thread.pid].find(address);
      named_.names.push_back(
          {at, function, bias != nullptr ? address - bias->value_or(address) : 0});
    }
    address += passage.instructions[at].length;
  }
  next_->passage_described(thread, named_);
}

}  // namespace perfslice
