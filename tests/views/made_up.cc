#include "views/made_up.h"

#include <algorithm>
#include <utility>

#include "core/job.h"
#include "store/recording_writer.h"

namespace perfslice::test {
namespace {

constexpr uint64_t kCodeStart = 0x10000;
constexpr uint64_t kFunctionSize = 256;

void play_thread(const MadeUpThread& thread, int32_t tid, const std::vector<Symbol>& symbols,
                 Sink& sink) {
  Batch batch(3);
  batch.thread() = {100, tid, thread.name};
  for (const Mark& mark : thread.marks) sink.marked(batch.thread(), mark);
  std::vector<uint64_t> counts(3);
  for (const EqualRows& stretch : thread.stretches) {
    const uint64_t offset = std::ranges::find(symbols, stretch.function, &Symbol::name)->offset;
    for (uint64_t row = 0; row < stretch.rows; ++row) {
      counts[0] += kRowWidth;
      counts[1] += stretch.cycles;
      counts[2] += stretch.branches;
      batch.append({counts, stretch.notes, {}, kCodeStart + offset});
      if (!batch.full()) continue;
      sink.snapshots(batch);
      batch.clear();
    }
  }
  sink.snapshots(batch);
  sink.thread_ended(batch.thread(), {counts});
}

}  // namespace

std::string made_up_recording(const std::vector<MadeUpThread>& threads,
                              const std::string& command) {
  std::vector<Symbol> symbols;
  for (const MadeUpThread& thread : threads) {
    for (const EqualRows& stretch : thread.stretches) {
      if (std::ranges::count(symbols, stretch.function, &Symbol::name) != 0) continue;
      symbols.push_back({(symbols.size() + 1) * kFunctionSize, kFunctionSize, stretch.function});
    }
  }
  Header header;
  header.job.subject = {command};
  header.job.engine = Engine::kTranslate;
  header.job.layout = {{{"instructions:u", Origin::kCounted, {}, "instructions"},
                        {"tsc/cycles/", Origin::kPerturbed, {}, "cycles"},
                        {"branches:u", Origin::kCounted, {}, "branches"}},
                       {Clock::Kind::kEvent, kRowWidth},
                       {1, 2}};
  set_estimation(header.job);
  std::string file;
  std::vector<SymbolTable> unwritten = {{"/nowhere/job", "abcd", symbols}};
  RecordingWriter writer(header, {.write = [&](std::string_view bytes) { file += bytes; },
                                  .take_symbols = [&] { return std::exchange(unwritten, {}); }});
  writer.run_began(100);
  writer.code_mapped({100, kCodeStart, 2 * kCodeStart, 0, "/nowhere/job", "abcd"});
  int32_t tid = 100;
  for (const MadeUpThread& thread : threads) play_thread(thread, tid++, symbols, writer);
  writer.run_ended({});
  writer.end();
  return file;
}

std::string spiked_recording() {
  return made_up_recording({{{{40'000, 500, 100, "parse"},
                              {20'000, 2000, 100, "solve"},
                              {1, 2000, 9000, "solve"},
                              {19'999, 2000, 100, "solve"}}}});
}

std::string recording_named(const std::string& name) {
  const std::vector<Mark> marks = {{Mark::Kind::kBegin, name, 0, {0, 0, 0}},
                                   {Mark::Kind::kPoint, name, 10},
                                   {Mark::Kind::kEnd, "", 19'000, {19'000, 19'000, 1900}}};
  const MadeUpThread thread = {{{20, 1000, 100, name}}, name, marks};
  return made_up_recording({thread, thread}, name);
}

}  // namespace perfslice::test
