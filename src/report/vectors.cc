#include "report/vectors.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <tuple>

#include "analysis/rows/ending.h"
#include "core/error.h"
#include "os/output_file.h"
#include "report/output.h"
#include "store/vectors_chunk.h"

namespace perfslice {
namespace {

// Numbers the blocks from 1, by file and offset. The program's own blocks come first, so that they
// keep their ids even if a library takes another path. Code without a file is last, in the order in
// which it first ran.
std::vector<uint32_t> ids_of(const std::vector<CodeBlock>& blocks) {
  std::vector<uint32_t> order(blocks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](uint32_t at) {
    const CodeBlock& block = blocks[at];
    return std::tuple(block.path.empty(), block.load_order, std::string_view(block.path),
                      block.path.empty() ? at : block.offset);
  });
  std::vector<uint32_t> ids(blocks.size());
  for (uint32_t at = 0; at < order.size(); ++at) ids[order[at]] = at + 1;
  return ids;
}

void write_vectors(std::string_view packed, const std::vector<uint32_t>& ids, OutputFile& file) {
  file.commit();
  TextBuffer text([&](std::string_view piece) { file.write(piece); });
  std::vector<BlockCount> counts;
  for (ByteReader rows(packed); !rows.empty();) {
    read_block_counts(rows, ids.size(), counts);
    for (BlockCount& count : counts) count.block = ids[count.block];
    std::ranges::sort(counts, {}, &BlockCount::block);
    for (const BlockCount& count : counts) {
      text.put(&count == counts.data() ? "T:" : " :");
      text.put_integer(count.block);
      text.put(':');
      text.put_integer(count.instructions);
    }
    text.put('\n');
    text.end_row();
  }
  text.flush();
  file.close();
}

}  // namespace

void read_vectors(Recording& recording, const Query& query, RowVectors& vectors) {
  if (!recording.job().block_vectors) {
    throw Error(recording.name() + " has no basic-block vectors",
                "record it with --bbv -I 10M:instructions");
  }
  if (query.has_range() || query.totals) {
    throw Error(
        "vectors are for all the rows of a thread, so that their numbers tell where they lie",
        "leave out --from, --to and --totals");
  }
  if (query.every && !is_multiple(recording.layout(), *query.every)) {
    throw Error("-I: vectors can be merged only into multiples of the recorded interval, " +
                    clock_text(recording.header()),
                "give such a multiple, or record again");
  }
  recording.play(vectors);
  if (recording.extent().kind == Extent::Kind::kIncomplete) tell(recording.extent().problem);
  std::ranges::for_each(all_remarks(recording.job(), vectors.outcome()),
                        [](const std::string& line) { tell(line); });
  if (!vectors.threads().empty()) return;
  recording.check_readable();
  throw Error(
      recording.name() + (query.selects_threads() ? " has no such thread" : " holds no rows"),
      "`perfslice report --totals --per-thread` lists its threads");
}

void report_vectors(Recording& recording, const Query& query, const Output& output) {
  std::unique_ptr<OutputFile> file = output.open();
  recording.protect_from(*file);
  // Block ids are known only at the end, so the vectors are held in packed form.
  std::vector<std::string> packed;
  RowVectors vectors(recording.layout(), query, [&](const VectorRow& row) {
    packed.resize(std::max(packed.size(), row.thread + 1));
    put_block_counts(packed[row.thread], row.blocks);
  });
  read_vectors(recording, query, vectors);
  packed.resize(vectors.threads().size());

  const std::vector<uint32_t> ids = ids_of(vectors.blocks());
  const std::vector<size_t> order = vectors.thread_order();
  const bool has_name = output.names_file() && file->is_regular_file();
  write_vectors(packed[order[0]], ids, *file);
  for (size_t at = 1; has_name && at < order.size(); ++at) {
    OutputFile next(fmt::format("{}.{}", *output.path, at + 1), output.append);
    recording.protect_from(next);
    write_vectors(packed[order[at]], ids, next);
  }
  if (order.size() > 1) {
    tell(
        has_name
            ? fmt::format("wrote the vectors of {0} threads: the first to {1}, the last to {1}.{0}",
                          order.size(), *output.path)
            : fmt::format("these are the vectors of the first of {} threads; -o FILE writes a "
                          "file for each, and --tid picks one",
                          order.size()));
  }
  recording.check_readable();
}

}  // namespace perfslice
