#include "output/page/page.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "analysis/profile/stack_tree.h"
#include "analysis/rows/column_notes.h"
#include "core/text.h"
#include "output/fields.h"
#include "output/grids.h"

namespace perfslice {
namespace {

using Json = nlohmann::json;

// Control characters and bytes that are not UTF-8 show as \xNN, as in a terminal.
Json json_text(std::string_view text) { return printable(text); }

// An integer, or five significant digits, which keeps the page small.
Json json_number(double value) {
  if (!std::isfinite(value)) return nullptr;
  if (std::abs(value) >= 0x1p63) return value;
  if (value == std::trunc(value) || std::abs(value) >= 1e5) return std::llround(value);
  return std::stod(fmt::format("{:.5g}", value));
}

template <typename Range, typename Convert>
Json json_array(const Range& range, Convert convert) {
  Json array = Json::array();
  for (const auto& element : range) array.push_back(std::invoke(convert, element));
  return array;
}

Json grid_json(const Grid& grid) {
  const Style style{.thousands_mark = ","};
  // A number is wrapped in an array, so that the page can tell it from text.
  const auto cell_json = [&](const Cell& cell) {
    const std::string text = cell_text(cell, style);
    const bool is_text = text.empty() || std::holds_alternative<std::string>(cell);
    return is_text ? json_text(text) : Json::array({text});
  };
  return {
      {"header", json_array(grid.header, json_text)},
      {"rows", json_array(grid.rows, [&](const auto& row) { return json_array(row, cell_json); })}};
}

// Numbers a run's functions from 1, busiest first, until the names fill `most_bytes`. Others get 0.
class FunctionNumbers {
 public:
  FunctionNumbers(const Overview& overview, size_t most_bytes) {
    std::unordered_map<const Function*, uint64_t> work;
    for (const Track& track : overview.tracks()) {
      for (const Profile::Stretch& stretch : track.profile.stretches()) {
        for (const auto& [function, counts] : stretch.functions) work[function] += counts[0];
      }
    }
    // With a profile, these come from another table than the stretches' do.
    for (const Track& track : overview.tracks()) {
      for (const Bin& bin : track.bins.all()) {
        for (const CodePlace* place : {bin.curves[0].at_low, bin.curves[0].at_high}) {
          if (place != nullptr) work.try_emplace(place->function);
        }
      }
    }
    for (const auto& [function, count] : work) ranked_.push_back(function);
    std::ranges::sort(ranked_, [&](const Function* left, const Function* right) {
      return std::tie(work[right], left->name, left->file) <
             std::tie(work[left], right->name, right->file);
    });
    size_t bytes = 0;
    for (const Function* function : ranked_) {
      // An angle bracket takes six bytes once escaped.
      const std::string name = name_of(*function);
      bytes += name.size() + 10 * static_cast<size_t>(std::ranges::count(name, '<')) +
               base_name(function->file).size() + 8;
      if (bytes > most_bytes) break;
      numbers_.emplace(function, numbers_.size() + 1);
    }
    ranked_.resize(numbers_.size());
  }

  size_t of(const Function* function) const {
    const auto found = numbers_.find(function);
    return found == numbers_.end() ? 0 : found->second;
  }

  Json json() const {
    const auto pair_of = [](const Function& function) {
      return Json::array({json_text(name_of(function)), json_text(base_name(function.file))});
    };
    Json pairs = Json::array({pair_of({"[rare functions]", ""})});
    for (const Function* function : ranked_) pairs.push_back(pair_of(*function));
    return pairs;
  }

 private:
  static std::string name_of(const Function& function) {
    constexpr size_t kLongest = 400;
    return function.name.size() > kLongest ? function.name.substr(0, kLongest) + "..."
                                           : function.name;
  }

  std::vector<const Function*> ranked_;
  std::unordered_map<const Function*, size_t> numbers_;
};

// What web/run.js reads.
class RunData {
 public:
  RunData(const PageRun& run, size_t runs)
      : run_(run),
        overview_(*run.overview),
        layout_(overview_.layout()),
        functions_(overview_, 1'200'000 / runs) {}

  Json json() {
    Json data = {
        {"command", json_text(run_.command)},
        {"file", json_text(run_.file)},
        {"clock", clock_json()},
        {"hasSpread", Spread::find(layout_.columns).has_value()},
        {"columns",
         json_array(layout_.columns, [](const Column& each) { return json_text(each.name); })},
        {"curves",
         json_array(overview_.curves(), [&](const Curve& each) { return curve_json(each); })},
        {"functions", functions_.json()},
        {"tracks",
         json_array(overview_.tracks(), [&](const Track& each) { return track_json(each); })}};
    data["isExact"] = run_.is_exact && overview_.code() != nullptr;
    data["places"] = places_;
    if (overview_.code() != nullptr) {
      data["flame"] = {{"event", json_text(layout_.columns[overview_.code()->columns[0]].name)},
                       {"frames", frames_},
                       {"names", frame_names_}};
    }
    if (const std::optional<CpiStack> stack = CpiStack::find(layout_.columns)) {
      data["stack"] = {{"instructions", stack->instructions},
                       {"parts", stack->parts},
                       {"names", CpiStack::kParts}};
    }
    return data;
  }

 private:
  Json clock_json() {
    const bool by_event = layout_.clock.kind == Clock::Kind::kEvent;
    return {{"name", json_text(by_event ? layout_.columns[0].name : "time")},
            {"isEvent", by_event},
            {"hasRows", layout_.clock.kind != Clock::Kind::kNone},
            {"isTime", !by_event || layout_.columns[0].unit == Unit::kNanoseconds},
            {"period", layout_.clock.rate_hz != 0 ? 0 : layout_.clock.period}};
  }

  Json curve_json(const Curve& curve) {
    const auto* column = std::get_if<size_t>(&curve.source);
    const Curve::Weight weight = curve.weight();
    Json json = {{"name", json_text(curve.name)},
                 {"unit", json_text(curve.unit)},
                 {"shown", curve.shown},
                 {"isCount", column != nullptr},
                 {"weight", weight.is_wall_time ? "width" : "rows"}};
    if (weight.column) json["weight"] = *weight.column;
    if (column != nullptr) json["origin"] = origin_words(layout_, layout_.columns[*column]);
    return json;
  }

  Json track_json(const Track& track) {
    const auto span_json = [](const Span& span) {
      return Json::array({json_text(*span.name), span.begin,
                          span.is_point ? Json() : Json(span.end - span.begin)});
    };
    const auto phase_json = [&](const Phase& phase) -> Json {
      return {{"begin", phase.begin},
              {"end", phase.end},
              {"kind", phase.kind},
              {"name", phase.kind_name()},
              {"function", functions_.of(phase.function)}};
    };
    Json json = {{"title", json_text(track.title())},
                 {"pid", track.thread.pid},
                 {"tid", track.thread.tid},
                 {"begin", track.begin},
                 {"rows", track.rows},
                 {"work", track.work},
                 {"profile", profile_json(track)},
                 {"spans", json_array(track.spans.within(track.begin, track.end), span_json)},
                 {"phases", json_array(track.phases, phase_json)},
                 {"phaseTable", grid_json(phase_grid({&track}, layout_, run_.metrics, true))}};
    add_bins(track, json);
    if (overview_.code() != nullptr) json["stacks"] = stacks_json(track);
    return json;
  }

  void add_bins(const Track& track, Json& json) {
    const std::vector<Bin>& bins = track.bins.all();
    json["rowsPerBin"] = track.bins.rows_per_bin();
    json["widths"] = json_array(bins, [](const Bin& bin) { return bin.end - bin.begin; });
    json["notes"] = json_array(bins, [](const Bin& bin) { return flags_of(bin.notes); });
    json["doubtful"] = json_array(bins, &Bin::doubtful_rows);
    for (size_t column = 0; column < layout_.columns.size(); ++column) {
      json["counts"].push_back(
          json_array(bins, [&](const Bin& bin) { return bin.counts[column]; }));
    }
    for (size_t curve = 0; curve < overview_.curves().size(); ++curve) {
      json["curves"].push_back(envelopes_json(track, curve));
    }
  }

  Json envelopes_json(const Track& track, size_t curve) {
    const std::vector<Bin>& bins = track.bins.all();
    const auto of_each = [&](auto value_of) {
      return json_array(bins, [&](const Bin& bin) {
        const Envelope& envelope = bin.curves[curve];
        return envelope.empty() ? Json()
                                : json_number(static_cast<double>(std::invoke(value_of, envelope)));
      });
    };
    Json json;
    json["mean"] = of_each(&Envelope::mean);
    if (track.bins.rows_per_bin() > 1 || overview_.curves()[curve].spread) {
      json["low"] = of_each(&Envelope::low);
      json["high"] = of_each(&Envelope::high);
    }
    if (curve == 0 && track.profile.size() != 0) {
      const auto function_at = [&](const CodePlace* place) {
        return functions_.of(place != nullptr ? place->function : &kPartialRows);
      };
      json["atLow"] = of_each([&](const Envelope& each) { return function_at(each.at_low); });
      json["atHigh"] = of_each([&](const Envelope& each) { return function_at(each.at_high); });
      uint64_t first_row = 0;
      json["lowRow"] = json_array(bins, [&](const Bin& bin) {
        return bin.curves[0].low_row -
               std::min(bin.curves[0].low_row, std::exchange(first_row, first_row + bin.rows));
      });
      json["lowPlace"] =
          json_array(bins, [&](const Bin& bin) { return place_number(bin.curves[0]); });
    }
    // A curve gets its own notes only if they differ from those of the rows.
    const std::vector<size_t> parts = overview_.curves()[curve].parts();
    const auto own = [&](const Bin& bin) { return notes_on(bin.notes, layout_.columns, parts); };
    if (std::ranges::any_of(bins,
                            [&](const Bin& bin) { return own(bin) != flags_of(bin.notes); })) {
      json["notes"] = json_array(bins, own);
    }
    return json;
  }

  // An index into `places_`, whose first is empty.
  size_t place_number(const Envelope& envelope) {
    constexpr size_t kMostPlaces = 8000;
    const auto known = place_numbers_.find({envelope.at_low, envelope.low_address});
    if (known != place_numbers_.end()) return known->second;
    if (envelope.at_low == nullptr || places_.size() == kMostPlaces) return 0;
    places_.push_back(json_text(
        fmt::format("{:#x} {}", envelope.low_address, base_name(envelope.at_low->source))));
    return place_numbers_[{envelope.at_low, envelope.low_address}] = places_.size() - 1;
  }

  // Each is the number of its parent, its name's, and whether it is inlined. The first is the root.
  size_t frame_number(uint32_t stack) {
    const ProfiledCode& code = *overview_.code();
    std::vector<uint32_t> unnumbered;
    for (uint32_t each = stack; each != 0 && !frame_numbers_.contains(each);) {
      unnumbered.push_back(each);
      each = each % 2 != 0 ? each - 1 : 2 * code.contexts[each / 2].parent;
    }
    for (; !unnumbered.empty(); unnumbered.pop_back()) {
      const uint32_t each = unnumbered.back();
      const ProfiledCode::Context context = code.contexts[each / 2];
      const bool is_rest = each % 2 != 0;
      const auto [name, is_new] =
          name_numbers_.try_emplace(is_rest ? ~0U : context.function, frame_names_.size());
      if (is_new)
        frame_names_.push_back(json_text(
            is_rest ? kOtherCallees : shortened_name(code.name_of(context.function), 120)));
      frames_.insert(frames_.end(),
                     {frame_numbers_[is_rest ? each - 1 : 2 * context.parent], name->second,
                      !is_rest && code.functions[context.function].inlined ? 1U : 0U});
      frame_numbers_[each] = frames_.size() / 3 - 1;
    }
    return frame_numbers_[stack];
  }

  // For each stretch, pairs of a frame's number and its own count.
  Json stacks_json(const Track& track) {
    return json_array(track.profile.stretches(), [&](const Profile::Stretch& stretch) {
      std::vector<uint64_t> numbers;
      for (const auto& [stack, count] : std::map(stretch.stacks.begin(), stretch.stacks.end()))
        numbers.insert(numbers.end(), {frame_number(stack), count});
      return numbers;
    });
  }

  // Each stretch is an array: its width, then for each function its number and its three counts.
  Json profile_json(const Track& track) {
    uint64_t begin = track.begin;
    return json_array(track.profile.stretches(), [&](const Profile::Stretch& stretch) {
      std::vector<std::pair<size_t, Profile::Counts>> entries;
      for (const auto& [function, counts] : stretch.functions) {
        entries.emplace_back(functions_.of(function), counts);
      }
      std::ranges::sort(entries);
      std::vector<uint64_t> numbers = {stretch.end - std::exchange(begin, stretch.end)};
      for (const auto& [number, counts] : entries) {
        numbers.push_back(number);
        numbers.insert(numbers.end(), counts.begin(), counts.end());
      }
      return numbers;
    });
  }

  const PageRun& run_;
  const Overview& overview_;
  const Layout& layout_;
  const FunctionNumbers functions_;
  // These tables grow as the tracks refer to them.
  Json places_ = Json::array({""});
  std::map<std::pair<const CodePlace*, uint64_t>, size_t> place_numbers_;
  std::vector<size_t> frames_ = {0, 0, 0};
  Json frame_names_ = Json::array({"all"});
  std::unordered_map<uint32_t, size_t> frame_numbers_, name_numbers_;
};

void put_page_data(const PageContent& content, TextBuffer& out) {
  const auto run_json = [&](const PageRun& run) {
    return RunData(run, content.runs.size()).json();
  };
  const auto section_json = [](const PageSection& section) -> Json {
    return {{"text", json_text(section.text)}, {"grid", grid_json(section.grid)}};
  };
  const auto verdict_json = [](const PageVerdict& verdict) -> Json {
    constexpr std::array kTones = {"", "passed", "failed"};
    return {{"text", json_text(verdict.text)},
            {"tone", kTones.at(static_cast<size_t>(verdict.tone))}};
  };
  const auto place_json = [](const PagePlace& place) -> Json {
    return {{"run", place.run},           {"pid", place.pid}, {"tid", place.tid},
            {"from", place.from},         {"to", place.to},   {"text", json_text(place.text)},
            {"isMarked", place.is_marked}};
  };
  Json data = {{"runs", json_array(content.runs, run_json)},
               {"sections", json_array(content.sections, section_json)},
               {"notices", json_array(content.notices, json_text)},
               {"alarms", json_array(content.alarms, json_text)},
               {"verdicts", json_array(content.verdicts, verdict_json)},
               {"places", json_array(content.places, place_json)}};
  if (content.ranked_by) {
    const Column& column = *content.ranked_by;
    if (column.event == "cycles" || column.event == "instructions")
      data["rankedBy"] = {{"key", column.event}, {"name", json_text(column.name)}};
  }
  // The data is inside a script element, which a "</script>" in a name must not end.
  for (const char letter : data.dump(-1, ' ', /*ensure_ascii=*/true)) {
    letter == '<' ? out.put("\\u003c") : letter == '>' ? out.put("\\u003e") : out.put(letter);
  }
}

}  // namespace

Overview::Limits page_limits(const Layout& layout, size_t curves, size_t runs) {
  constexpr size_t kNumbersInBins = 500'000;
  const size_t numbers_in_bin = 3 * curves + layout.columns.size() + 6;
  return {.bins = kNumbersInBins / numbers_in_bin / runs,
          .functions = 120'000 / runs,
          .spans = 10'000 / runs,
          .phases = true};
}

void raise_alarms(const Summary& summary, const Overview& overview, const std::string& subject,
                  PageContent& content) {
  if (!summary.flaw.empty())
    content.alarms.push_back(subject + " " + summary.flaw +
                             ", so this page may not show all its work");
  for (const std::string& omission : summary.omissions) {
    std::erase(content.notices, omission);
    content.alarms.push_back(subject + " was not counted in full: " + omission);
  }
  const auto is_one_partial_row = [](const Track& track) {
    return track.rows == 1 && (track.bins.all()[0].notes & kNotePartial) != 0;
  };
  if (overview.layout().clock.period != 0 && !overview.tracks().empty() &&
      std::ranges::all_of(overview.tracks(), is_one_partial_row)) {
    content.alarms.push_back(subject +
                             " is shorter than one interval, so the interval is too long for a "
                             "timeline; record it with a shorter -I");
  }
}

std::string origin_words(const Layout& layout, const Column& column) {
  if (layout.estimated && column.estimation == Estimation::kScaled)
    return "Estimated from the kernel's samples";
  if (column.is_spread())
    return "From the fastest or the slowest native run of each stretch between landmarks";
  if (column.is_native())
    return "Measured in a native run, and joined to the translated one at landmarks";
  switch (column.origin) {
    case Origin::kCounted:
      return "Counted exactly, instruction by instruction, in user code";
    case Origin::kPerturbed:
      if (column.is_translated()) {
        return "Measured by the kernel under the translator, whose own share is included";
      }
      return "Real time under the translator, inflated by the cost of counting";
    case Origin::kModelled:
      return "Simulated by a model of a CPU, not measured";
    case Origin::kMeasured:
      break;
  }
  return "Measured by the kernel";
}

void put_page(const PageContent& content, TextBuffer& out) {
  std::string_view rest = kPageTemplate;
  const auto put_up_to = [&](std::string_view slot) {
    const size_t place = rest.find(slot);
    out.put(rest.substr(0, place));
    rest.remove_prefix(place + slot.size());
  };
  put_up_to("{{title}}");
  out.put(markup_text(content.runs[0].command));
  put_up_to("{{data}}");
  put_page_data(content, out);
  out.put(rest);
}

}  // namespace perfslice
