#include "fuzz/read_all.h"

#include <functional>

#include "analysis/rows/row_pipeline.h"
#include "analysis/simpoints/row_vectors.h"
#include "core/error.h"
#include "output/export/profiles.h"
#include "output/formats.h"
#include "output/trace/trace_printer.h"
#include "store/input.h"
#include "support/memory_source.h"

namespace perfslice::test {
namespace {

class Dice {
 public:
  explicit Dice(std::string_view file) : bits_(std::hash<std::string_view>()(file)) {}

  size_t roll(size_t sides) {
    const size_t side = bits_ % sides;
    bits_ /= sides;
    return side;
  }

 private:
  size_t bits_;
};

class Nowhere final : public Locator {
 public:
  void code_mapped(const CodeMapping& /*mapping*/) override {}
  const CodePlace& locate(int32_t /*pid*/, uint64_t /*address*/) override { return place_; }
  CodeOrigin origin_of(int32_t /*pid*/, uint64_t address) override {
    return {&function_, 0, address};
  }

 private:
  Function function_ = {kUnknownCode, kUnknownCode};
  CodePlace place_ = {&function_};
};

Query query_for(Input& input, Dice& dice) {
  const Layout& layout = input.header().job.layout;
  Query query;
  query.totals = dice.roll(4) == 0;
  query.per_thread = dice.roll(2) == 0;
  if (query.totals || layout.clock.kind == Clock::Kind::kNone) return query;
  if (dice.roll(3) == 0) input.cut_by_time(10'000'000);
  if (dice.roll(3) == 0) query.every = {dice.roll(layout.columns.size()), 30'000};
  if (dice.roll(4) == 0) query.from = {0, 5'000};
  if (dice.roll(4) == 0) {
    query.top = 3;
    query.by = Metric::of_column(0);
  }
  return query;
}

void read_trace(Input& input, Dice& dice, TextBuffer& text) {
  const TracePrinter::Options options = {
      .request = {static_cast<Traced>(dice.roll(kTracedNames.size())), dice.roll(100)},
      .recounts = dice.roll(2) == 0,
      .style = {static_cast<TraceFormat>(dice.roll(3)), true,
                [](uint64_t /*address*/, std::string_view code) { return std::string(code); }}};
  TracePrinter printer(options, text);
  input.replay(printer, Detail::kPaths, {});
}

void read_vectors(Input& input, const Query& query) {
  RowVectors vectors(input.header().job.layout, query, [](const VectorRow& /*row*/) {});
  input.replay(vectors, Detail::kPaths, {});
}

void read_profile(Input& input, Query query, TextBuffer& text) {
  Job job = input.header().job;
  job.layout.clock.kind = Clock::Kind::kEvent;
  query = {.from = query.from, .profiles = true, .sums_rows = true};
  Nowhere nowhere;
  ProfileSum sum(job.layout, &nowhere);
  RowPipeline pipeline(job, query, sum, &nowhere);
  input.replay(pipeline, Detail::kProfiles, [](const SymbolTable&) {});
  if (sum.empty() || pipeline.runs() == 0) return;
  by_function(sum);
  by_line(sum);
  const ProfileExport profile = {sum, job.layout, 0, "job"};
  put_callgrind(profile, text);
  const Stacks stacks(sum, 20);
  put_folded(profile, stacks, text);
  put_pprof(profile, stacks, text);
}

}  // namespace

void read_all(std::string_view file) {
  // A few bytes can rightly stand for millions of rows, which would only slow the search.
  constexpr size_t kEnoughText = 1 << 20;
  Dice dice(file);
  MemorySource source(file, dice.roll(8) == 0);
  try {
    const std::unique_ptr<Input> input = open_input(source, "the file");
    const Query query = query_for(*input, dice);
    const Job& job = input->header().job;
    const Layout layout = result_layout(job.layout, query);
    size_t printed = 0;
    TextBuffer text([&](std::string_view piece) {
      if ((printed += piece.size()) > kEnoughText) throw Error("enough");
    });
    if (job.trace) return read_trace(*input, dice, text);
    if ((job.profile || job.call_chains) && dice.roll(4) != 0)
      return read_profile(*input, query, text);
    if (job.block_vectors && dice.roll(4) != 0) return read_vectors(*input, query);
    const auto renderer = make_renderer(layout, {static_cast<Format>(dice.roll(6)), ","}, text);
    renderer->begin();
    RowPipeline pipeline(job, query, *renderer);
    input->replay(pipeline, query.needs_rows() ? Detail::kAddresses : Detail::kTotals,
                  [](const SymbolTable&) {});
    if (pipeline.runs() != 0) renderer->end(pipeline.summary());
  } catch (const Error&) {
    // A refusal is a right answer.
  }
}

}  // namespace perfslice::test
