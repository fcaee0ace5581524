#include "output/export/profiles.h"

#include <fmt/format.h>
#include <zlib.h>
#include <protozero/pbf_writer.hpp>

#include <algorithm>
#include <cctype>
#include <map>
#include <utility>

#include "core/text.h"

namespace perfslice {
namespace {

std::string node_name(const ProfiledCode& code, uint32_t function) {
  return function == StackTree::kOthers ? kOtherCallees : printable(code.name_of(function));
}

void put_gzip(std::string bytes, TextBuffer& out) {
  constexpr int kGzipWindow = 15 + 16;
  z_stream stream = {};
  deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kGzipWindow, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, bytes.size()), 0);
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = bytes.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, Z_FINISH);
  out.put({packed.data(), stream.total_out});
  deflateEnd(&stream);
}

// Callgrind's format names a thing once, as "(7) name", and from then on as "(7)".
class NumberedNames {
 public:
  std::string operator()(uint32_t number, const std::string& name) {
    named_.resize(std::max<size_t>(named_.size(), number + 1));
    if (named_[number]) return fmt::format("({})", number + 1);
    named_[number] = true;
    return fmt::format("({}) {}", number + 1, name.empty() ? "???" : printable(name));
  }

 private:
  std::vector<bool> named_;
};

class CallgrindFile {
 public:
  CallgrindFile(const ProfileExport& profile, TextBuffer& out)
      : profile_(profile),
        sum_(profile.sum),
        code_(sum_.code()),
        out_(out),
        entries_(code_.functions.size()) {
    for (uint32_t id = 0; id < code_.instructions.size(); ++id) order_.push_back(id);
    std::ranges::sort(order_, {}, [&](uint32_t id) {
      return std::pair(code_.instructions[id].function, code_.instructions[id].offset);
    });
    for (auto id = order_.rbegin(); id != order_.rend(); ++id)
      entries_[code_.instructions[*id].function] = *id;
    for (uint32_t call = 0; call < sum_.calls().size(); ++call) {
      if (!is_zero(sum_.calls()[call]) && code_.calls[call].instruction != ProfiledCode::kStart)
        calls_.emplace(code_.calls[call].instruction, call);
    }
  }

  void put() {
    put_header();
    for (const uint32_t id : order_) {
      const auto [first, end] = calls_.equal_range(id);
      if (id >= sum_.instructions().size() || (first == end && is_zero(sum_.instructions()[id])))
        continue;
      move_to(code_.instructions[id]);
      put_costs(code_.instructions[id], sum_.instructions()[id]);
      for (auto call = first; call != end; ++call) put_call(call->second);
    }
    out_.put(fmt::format("\ntotals: {}\n", fmt::join(sum_.total(), " ")));
  }

 private:
  void put_header() {
    out_.put(fmt::format(
        "# callgrind format\nversion: 1\ncreator: perfslice\ncmd: {}\npositions: instr line\n",
        printable(profile_.command)));
    std::string events = "events:";
    for (const size_t index : code_.columns) {
      const Column& column = profile_.layout.columns[index];
      std::string name =
          column.origin == Origin::kCounted && column.name == "instructions:u" ? "Ir" : column.name;
      while (name.ends_with('/')) name.pop_back();
      std::ranges::replace_if(
          name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
      out_.put(fmt::format("event: {} : {}\n", name, printable(column.name)));
      events += " " + name;
    }
    out_.put(fmt::format("{}\nsummary: {}\n", events, fmt::join(sum_.total(), " ")));
  }

  std::string file(uint32_t text) { return files_(text, code_.texts[text]); }
  // "ob=", "fl=" and "fn=", or a callee's three.
  void put_function(uint32_t function, const char* object_key, const char* file_key,
                    const char* name_key) {
    out_.put(fmt::format("{}={}\n", object_key,
                         objects_(code_.functions[function].binary, code_.binary_of(function))));
    out_.put(fmt::format("{}={}\n", file_key, file(code_.instructions[entries_[function]].source)));
    out_.put(fmt::format("{}={}\n", name_key, functions_(function, code_.name_of(function))));
  }

  void move_to(const ProfiledCode::Instruction& instruction) {
    const uint32_t own_source = code_.instructions[entries_[instruction.function]].source;
    if (std::exchange(function_, instruction.function) != instruction.function) {
      out_.put('\n');
      put_function(function_, "ob", "fl", "fn");
      source_ = own_source;
    }
    if (std::exchange(source_, instruction.source) == instruction.source) return;
    out_.put(fmt::format("{}={}\n", source_ == own_source ? "fe" : "fi", file(source_)));
  }

  void put_costs(const ProfiledCode::Instruction& instruction, std::span<const uint64_t> counts) {
    out_.put_address(instruction.offset);
    out_.put(' ');
    out_.put_integer(instruction.line);
    for (const uint64_t count : counts) {
      out_.put(' ');
      out_.put_integer(count);
    }
    out_.put('\n');
    out_.end_row();
  }

  // Readers take the costs after "calls=0" for the caller's own. That is a call which began before
  // the range, or one that was only sampled.
  void put_call(uint32_t id) {
    const ProfiledCode::Call& call = code_.calls[id];
    const ProfiledCode::Instruction& entry = code_.instructions[entries_[call.callee]];
    put_function(call.callee, "cob", "cfi", "cfn");
    out_.put(fmt::format("calls={} {:#x} {}\n", std::max<uint64_t>(sum_.calls()[id][0], 1),
                         entry.offset, entry.line));
    put_costs(code_.instructions[call.instruction], sum_.calls()[id].subspan(1));
  }

  const ProfileExport& profile_;
  const ProfileSum& sum_;
  const ProfiledCode& code_;
  TextBuffer& out_;
  std::vector<uint32_t> order_;              // The instructions, by function and offset.
  std::vector<uint32_t> entries_;            // Each function's first instruction.
  std::multimap<uint32_t, uint32_t> calls_;  // By instruction.
  NumberedNames objects_, files_, functions_;
  uint32_t function_ = ~0U;
  uint32_t source_ = 0;
};

}  // namespace

void put_folded(const ProfileExport& profile, const Stacks& stacks, TextBuffer& out) {
  const ProfiledCode& code = profile.sum.code();
  const std::vector<ProfiledCode::Context>& nodes = stacks.tree.nodes();
  std::map<uint32_t, std::string> names;
  std::vector<const std::string*> frames;
  for (uint32_t node = 1; node < nodes.size(); ++node) {
    const uint32_t function = nodes[node].function;
    if (const auto [name, is_new] = names.try_emplace(function); is_new) {
      // Flame-graph scripts give this suffix a colour of its own.
      name->second =
          node_name(code, function) +
          (function != StackTree::kOthers && code.functions[function].inlined ? "_[i]" : "");
      std::ranges::replace(name->second, ';', ':');
    }
    if (stacks.counts[node][profile.key] == 0) continue;
    for (uint32_t frame = node; frame != 0; frame = nodes[frame].parent)
      frames.push_back(&names[nodes[frame].function]);
    for (; !frames.empty(); frames.pop_back()) {
      out.put(*frames.back());
      out.put(frames.size() == 1 ? ' ' : ';');
    }
    out.put_integer(stacks.counts[node][profile.key]);
    out.put('\n');
    out.end_row();
  }
}

// The numbers are those of the fields in pprof's profile.proto.
void put_pprof(const ProfileExport& profile, const Stacks& stacks, TextBuffer& out) {
  using protozero::pbf_writer;
  const ProfiledCode& code = profile.sum.code();
  const std::vector<ProfiledCode::Context>& nodes = stacks.tree.nodes();
  std::string bytes;
  pbf_writer file(bytes);
  std::vector<std::string> texts = {""};
  const auto text = [&](std::string content) {
    texts.push_back(std::move(content));
    return static_cast<int64_t>(texts.size() - 1);
  };
  for (size_t column = 0; column < code.width(); ++column) {
    const Column& shown = profile.layout.columns[code.columns[column]];
    const int64_t name = text(printable(shown.name));
    if (column == profile.key) file.add_int64(14, name);
    pbf_writer type(file, 1);
    type.add_int64(1, name);
    type.add_int64(2, text(shown.unit == Unit::kNanoseconds ? "nanoseconds" : "count"));
  }
  file.add_int64(13, text(printable(profile.command)));

  std::vector<const ProfiledCode::Instruction*> entries(code.functions.size());
  for (const ProfiledCode::Instruction& each : code.instructions) {
    const ProfiledCode::Instruction*& entry = entries[each.function];
    if (entry == nullptr || each.offset < entry->offset) entry = &each;
  }
  // Each function has one location, of the same number.
  std::map<uint32_t, uint64_t> numbers;
  for (uint32_t node = 1; node < nodes.size(); ++node) {
    const uint32_t function = nodes[node].function;
    if (numbers.try_emplace(function, numbers.size() + 1).second) {
      const ProfiledCode::Instruction* entry =
          function < entries.size() ? entries[function] : nullptr;
      {
        pbf_writer described(file, 5);
        described.add_uint64(1, numbers.size());
        described.add_int64(2, text(node_name(code, function)));
        if (entry != nullptr) described.add_int64(4, text(printable(code.texts[entry->source])));
      }
      pbf_writer location(file, 4);
      location.add_uint64(1, numbers.size());
      pbf_writer(location, 4).add_uint64(1, numbers.size());
    }
    if (is_zero(stacks.counts[node])) continue;
    std::vector<uint64_t> frames;
    for (uint32_t frame = node; frame != 0; frame = nodes[frame].parent)
      frames.push_back(numbers[nodes[frame].function]);
    pbf_writer sample(file, 2);
    sample.add_packed_uint64(1, frames.begin(), frames.end());
    sample.add_packed_uint64(2, stacks.counts[node].begin(), stacks.counts[node].end());
  }
  for (const std::string& each : texts) file.add_string(6, each);
  put_gzip(std::move(bytes), out);
}

void put_callgrind(const ProfileExport& profile, TextBuffer& out) {
  CallgrindFile(profile, out).put();
}

}  // namespace perfslice
