#include "engine/translate/profile/thread_profiler.h"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/profile_builder.h"
#include "engine/translate/configuration.h"
#include "engine/translate/profile/call_stack.h"

namespace perfslice {
namespace {

using Leaving = CallStack::Leaving;

// What the threads of a run share.
struct RunProfile {
  RunProfile(const Job& job, Locator& names)
      : locator(names), catalogue(profiled_columns(job.layout)) {
    for (const size_t column : catalogue.code().columns)
      events.push_back(column_event(job, column));
  }

  // A thread's state just before a fork.
  struct Parent {
    CallStack::Stack stack;
    Leaving exit;
    uint32_t stack_pointer;
  };

  Locator& locator;
  CodeCatalogue catalogue;
  std::vector<wire::Event> events;     // For each count of the profile.
  std::map<uint64_t, Parent> parents;  // By the child's lineage.
};

// What one execution of an instruction adds to an event.
uint8_t weight_of(wire::Event event, uint8_t events, wire::ModelledSums sums) {
  using enum wire::ModelledSum;
  if (event <= wire::kSyscalls) return events >> event & 1;
  if (event == wire::kInstructions) return 1;
  if (event == wire::modelled(kFetchCounter)) return sums.fetches;
  if (event == wire::modelled(kLoadCounter) || event == wire::modelled(kTlbLoadCounter))
    return sums.loads;
  return event == wire::modelled(kStoreCounter) || event == wire::modelled(kTlbStoreCounter)
             ? sums.stores
             : 0;
}

Leaving::Kind exit_kind(const wire::PathInstruction& last) {
  if ((last.events & bit(wire::kCalls)) != 0) return Leaving::Kind::kCall;
  if ((last.events & bit(wire::kReturns)) != 0) return Leaving::Kind::kReturn;
  return last.indirect ? Leaving::Kind::kIndirect : Leaving::Kind::kDirect;
}

class ThreadProfiler final : public PathReader {
 public:
  explicit ThreadProfiler(std::shared_ptr<RunProfile> run)
      : run_(std::move(run)),
        catalogue_(run_->catalogue),
        code_(catalogue_.code()),
        width_(code_.width()),
        stack_(catalogue_),
        instructions_(width_) {
    for (size_t column = 0; column < width_; ++column) {
      const wire::Event event = run_->events[column];
      if (event >= wire::kFirstModelled)
        column_of_counter_.at(event - wire::kFirstModelled) = column;
      if (weight_of(event, 0xff, {1, 1, 1}) != 0) weighted_columns_ = column + 1;
    }
  }

  void take(wire::Packet kind, PacketFields fields, const Context& context) override {
    using enum wire::Packet;
    if (kind == kTakenBack) held_.reset();
    // Passages are described ahead of the steps that come before them.
    if (kind == kPassage) return learn(fields, context);
    if (kind == kModelledSums) return fields.take_into(modelled_sums_);
    run_held_instruction();
    if (kind == kSteps) {
      take_steps(fields);
    } else if (kind == kRuntimeInstruction) {
      hold(fields.take<wire::RuntimeInstruction>(), context);
    } else if (kind == kHandler) {
      follow_handler(fields.take<wire::HandlerEdge>());
    } else if (kind == kFork) {
      constexpr size_t kMostUnborn = 1024;
      if (run_->parents.size() == kMostUnborn) run_->parents.clear();
      run_->parents.insert_or_assign(fields.take<uint64_t>(),
                                     RunProfile::Parent{stack_.copy(), exit_, stack_pointer_});
    } else if (kind == kLife) {
      begin_life(fields.take<uint64_t>());
    } else if (kind == kRestart) {
      settle_passages();
      hot_.clear();
      passages_.clear();
      sums_.clear();
      stretches_.clear();
      latest_block_ = {};
    }
  }

  void rows_coming(const Batch& batch, const Context& context) override {
    std::vector<uint64_t> counts(batch.columns());
    for (size_t row = 0; row < batch.size(); ++row) {
      for (size_t column = 0; column < counts.size(); ++column)
        counts[column] = batch.counts(column)[row];
      end_row(counts, false, context);
    }
  }
  void thread_ending(std::span<const uint64_t> counts, const Context& context) override {
    end_row(counts, true, context);
  }

 private:
  // Passages are followed in *runs*. A first loop, without branches, counts them and finds those at
  // which something happens. A second deals with those.
  static constexpr size_t kLongestRun = 255;
  // The sum of some passages' Hot::step.
  struct Progress {
    static constexpr uint32_t kPassage = 1 << 16;
    static constexpr uint32_t kStackPointer = 1 << 24;

    uint32_t sum;

    uint32_t instructions() const { return sum % kPassage; }
    uint32_t passages() const { return sum / kPassage % 256; }
    uint32_t stack_pointers() const { return sum / kStackPointer; }
  };
  // Something happens at a passage if its `function` is not the `next_function` of the one before.
  struct Hot {
    uint32_t times;
    uint32_t function;
    uint32_t next_function;
    uint32_t step;
  };
  static constexpr uint32_t kAlwaysEventful = CallStack::kNone - 1;

  struct KnownPassage {
    CallStack::Target target;
    Leaving exit;
    uint32_t block;
    // A range in `stretches_`: its inlined code, or if it is split all of it.
    uint32_t first_stretch;
    uint32_t end_stretch;
    bool is_split;  // It runs on into another function.
  };
  // Consecutive instructions of a passage, in one function and inlining.
  struct Stretch {
    uint8_t begin;
    uint8_t end;
    CallStack::Inlined inlined;
  };

  KnownPassage describe(const wire::PassageHeader& header,
                        std::span<const wire::PathInstruction> instructions, std::string_view bytes,
                        const Context& context) {
    context.mappings.announce(context.sink);
    const auto origin_at = [&](uint64_t distance) {
      return run_->locator.origin_of(context.thread.pid,
                                     header.mapping_known ? header.pc + distance : 0);
    };
    const CodeOrigin first = origin_at(0);
    modelled_sums_.resize(instructions.size());
    members_.clear();
    weights_.clear();
    size_t distance = 0;
    for (size_t at = 0; at < instructions.size(); distance += instructions[at++].length) {
      members_.push_back(catalogue_.instruction(
          first.module, first.offset + distance,
          bytes.substr(std::min(distance, bytes.size()), instructions[at].length),
          [&] { return origin_at(distance); }));
      const bool taken = header.taken && at + 1 == instructions.size();
      const auto events =
          static_cast<uint8_t>(instructions[at].events | (taken ? bit(wire::kTakenBranches) : 0));
      for (const wire::Event event : run_->events)
        weights_.push_back(weight_of(event, events, modelled_sums_[at]));
    }
    modelled_sums_.clear();
    return {target_at(members_[0], header.pc),
            exit_at(members_.back(), exit_kind(instructions.back()), header.pc + distance),
            catalogue_.block(members_, weights_)};
  }

  CallStack::Target target_at(uint32_t instruction, uint64_t address) const {
    const CodeCatalogue::Role& role = catalogue_.role_of(instruction);
    return {code_.instructions[instruction].function, static_cast<uint32_t>(address), role.is_entry,
            role.is_stub, role.is_cold};
  }
  Leaving exit_at(uint32_t instruction, Leaving::Kind kind, uint64_t next_address) const {
    return {kind,
            instruction,
            static_cast<uint32_t>(next_address),
            {catalogue_.role_of(instruction).inlining}};
  }

  void learn(PacketFields fields, const Context& context) {
    const auto header = fields.take<wire::PassageHeader>();
    std::vector<wire::PathInstruction> instructions;
    std::string bytes;
    fields.take_into(instructions,
                     std::min<size_t>(header.instructions, Passage::kMostInstructions));
    fields.take_into(bytes);
    if (instructions.empty()) instructions.emplace_back();
    KnownPassage& passage = passages_.emplace_back(describe(header, instructions, bytes, context));

    const auto place_of = [&](size_t at) {
      return std::pair(code_.instructions[members_[at]].function,
                       catalogue_.role_of(members_[at]).inlining);
    };
    std::vector<Stretch> stretches;
    for (size_t at = 0; at < members_.size(); ++at) {
      if (at == 0 || place_of(at) != place_of(at - 1))
        stretches.push_back({static_cast<uint8_t>(at), 0, {place_of(at).second}});
      stretches.back().end = at + 1;
      passage.is_split |= place_of(at).first != passage.target.function;
    }
    passage.first_stretch = stretches_.size();
    std::ranges::copy_if(stretches, std::back_inserter(stretches_), [&](const Stretch& each) {
      return passage.is_split || each.inlined.inlining != 0;
    });
    passage.end_stretch = stretches_.size();

    const auto size = static_cast<uint32_t>(passage.is_split ? 0 : members_.size());
    hot_.push_back(
        {0,
         passage.first_stretch != passage.end_stretch ? kAlwaysEventful : passage.target.function,
         passage.exit.moves_stack() ? CallStack::kNone : place_of(members_.size() - 1).first,
         size + Progress::kPassage +
             (has_stack_pointer(instructions.back()) ? Progress::kStackPointer : 0)});
    sums_.resize(hot_.size() * width_);
    for (size_t at = 0; at < size * width_; ++at)
      sums_[sums_.size() - width_ + at % width_] += weights_[at];
    ran_.resize(hot_.size() / 64 + 1);
  }

  // The runtime may yet take it back.
  void hold(const wire::RuntimeInstruction& packet, const Context& context) {
    held_ =
        describe({packet.pc, 1, false, packet.mapping_known}, {&packet.instruction, 1},
                 {reinterpret_cast<const char*>(packet.code.data()), packet.code.size()}, context);
  }
  void run_held_instruction() {
    if (!held_) return;
    stack_.set_counting(true);
    run_part(*held_, 0, 1, true, 0);
    held_.reset();
  }

  void follow_handler(wire::HandlerEdge edge) {
    if (edge.handler_stack == 0) return stack_.resume(exit_, stack_pointer_);
    exit_ = stack_.interrupt(exit_, stack_pointer_, edge.interrupted_stack);
    stack_pointer_ = edge.handler_stack + sizeof(uint64_t);
  }

  void begin_life(uint64_t lineage) {
    auto parent = run_->parents.extract(lineage);
    stack_.replace(parent ? std::move(parent.mapped().stack) : CallStack::Stack());
    exit_ = parent ? parent.mapped().exit : Leaving();
    exit_.forget();
    stack_pointer_ = parent ? parent.mapped().stack_pointer : 0;
  }

  void reach(const CallStack::Target& target) {
    if (exit_.moves_stack() || target.function != stack_.function())
      stack_.arrive(exit_, stack_pointer_, target);
  }

  // Follows some instructions of one function and inlining.
  void run_stretch(const KnownPassage& passage, size_t begin, size_t end, bool counted) {
    const size_t first = code_.blocks[passage.block].begin;
    const uint32_t instruction = code_.members[first + begin];
    reach(begin == 0 ? passage.target : target_at(instruction, 0));
    exit_ = exit_at(code_.members[first + end - 1], Leaving::Kind::kDirect, 0);
    if (!counted) return;
    for (size_t column = 0; column < weighted_columns_; ++column) {
      const uint64_t sum = sum_of(passage, begin, end, column);
      stack_.counts()[column] += sum;
      if (exit_.inlined.inlining != 0) stack_.note_inlined(exit_.inlined, column, sum);
    }
  }

  uint64_t sum_of(const KnownPassage& passage, size_t begin, size_t end, size_t column) const {
    if (column == 0) return end - begin;
    const size_t first = code_.blocks[passage.block].begin;
    uint64_t sum = 0;
    for (size_t at = begin; at < end; ++at) sum += code_.weights[(first + at) * width_ + column];
    return sum;
  }

  void follow_stretches(const KnownPassage& passage, bool counted) {
    if (passage.is_split) exit_ = {};
    for (uint32_t at = passage.first_stretch; at < passage.end_stretch; ++at) {
      Stretch& stretch = stretches_[at];
      if (passage.is_split) run_stretch(passage, stretch.begin, stretch.end, counted);
      for (size_t column = 0; !passage.is_split && counted && column < weighted_columns_;
           ++column) {
        stack_.note_inlined(stretch.inlined, column,
                            sum_of(passage, stretch.begin, stretch.end, column));
      }
    }
  }

  void run_part(const KnownPassage& passage, size_t begin, size_t end, bool counted,
                uint32_t stack_pointer) {
    latest_block_ = code_.blocks[passage.block];
    const size_t size = latest_block_.end - latest_block_.begin;
    for (size_t at = begin; at < std::min(end, size); ++at) {
      run_stretch(passage, at, at + 1, counted);
      const size_t member = latest_block_.begin + at;
      uint64_t* counts = instructions_.at(instructions_.slot_of(code_.members[member]));
      for (size_t column = 0; counted && column < width_; ++column)
        counts[column] += code_.weights[member * width_ + column];
    }
    if (end != size) return;
    exit_ = passage.exit;
    stack_pointer_ = stack_pointer;
  }

  void charge(uint32_t instruction, size_t column, uint64_t amount) {
    instructions_.at(instructions_.slot_of(instruction))[column] += amount;
    stack_.counts()[column] += amount;
    CallStack::Inlined inlined = {catalogue_.role_of(instruction).inlining};
    if (inlined.inlining != 0 && code_.instructions[instruction].function == stack_.function())
      stack_.note_inlined(inlined, column, amount);
  }

  // The time since the last reading goes to one instruction of the latest passage.
  void charge_time(wire::Event event, uint64_t total) {
    const auto column =
        static_cast<size_t>(std::ranges::find(run_->events, event) - run_->events.begin());
    if (column == width_ || total <= stack_.counts()[column]) return;
    const uint32_t size = latest_block_.end - latest_block_.begin;
    const uint32_t instruction =
        size != 0 ? code_.members[latest_block_.begin + next_random(random_) % size]
                  : exit_.instruction;
    if (code_.instructions[instruction].function != stack_.function()) return;
    charge(instruction, column, total - stack_.counts()[column]);
  }

  // The steps are in memory that the program could write to, so nothing in them is trusted.
  struct Steps {
    const uint32_t* next;
    const uint32_t* end;
    const uint32_t* stack_pointer;
    const uint32_t* last_word;

    uint32_t take() { return next != end ? *next++ : 0; }
    uint32_t stack_pointer_at(ptrdiff_t index) const {
      return *std::min(stack_pointer + index, last_word);
    }
  };

  void take_tagged_step(uint32_t word, Steps& steps, bool counted) {
    if ((word & wire::kChargeStep) != 0) {
      uint32_t counters = steps.take() & ((1U << wire::kModelledEvents) - 1);
      const uint32_t amount = steps.take();
      const uint32_t member = latest_block_.begin + (word & 0xff);
      for (; counted && member < latest_block_.end && counters != 0; counters &= counters - 1) {
        if (const size_t column = column_of_counter_[std::countr_zero(counters)])
          charge(code_.members[member], column, amount);
      }
    } else if (const uint32_t number = steps.take(); number < hot_.size()) {
      const size_t end = word & 0xff;
      run_part(passages_[number], word >> 8 & 0xff, end, counted, steps.stack_pointer_at(0));
      if (end == latest_block_.end - latest_block_.begin)
        steps.stack_pointer += Progress{hot_[number].step}.stack_pointers();
    }
  }

  // Follows one run, which ends before any tagged step. Returns whether it had any passage.
  template <size_t kWidth>
  bool run_passages(Steps& steps, const uint32_t* stop, bool counted) {
    std::array<uint32_t, kLongestRun> numbers;
    std::array<Progress, kLongestRun + 1> events;
    const size_t most = std::min<size_t>(stop - steps.next, kLongestRun);
    const uint32_t* const words = steps.next;
    Hot* const hot = hot_.data();
    const size_t known = hot_.size();
    const uint32_t once = counted ? 1 : 0;
    uint32_t expected = exit_.moves_stack() ? CallStack::kNone : stack_.function();
    Progress* next_event = events.data();
    Progress all = {};
    size_t size = 0;
    for (uint32_t number = 0; size < most && (number = words[size]) < known; ++size) {
      Hot& passage = hot[numbers[size] = number];
      if (passage.times == 0) [[unlikely]]
        ran_[number / 64] |= uint64_t{once} << number % 64;
      passage.times += once;
      *next_event = all;
      next_event += passage.function != std::exchange(expected, passage.next_function) ? 1 : 0;
      all.sum += passage.step;
    }
    if (size == 0) return false;

    uint64_t* const counts = stack_.counts();
    Progress done = {};
    const auto count_up_to = [&](Progress progress) {
      counts[0] += (progress.instructions() - done.instructions()) & -once;
      for (size_t column = 1; kWidth != 1 && counted && column < weighted_columns_; ++column) {
        for (size_t at = done.passages(); at < progress.passages(); ++at)
          counts[column] += sums_[numbers[at] * width_ + column];
      }
      done = progress;
    };
    KnownPassage* const passages = passages_.data();
    for (const Progress event : std::span(events.data(), next_event)) {
      count_up_to(event);
      const size_t at = event.passages();
      const KnownPassage& passage = passages[numbers[at]];
      Leaving& exit = at != 0 ? passages[numbers[at - 1]].exit : exit_;
      if (exit.moves_stack() || passage.target.function != stack_.function()) {
        const uint32_t stack_pointer =
            at != 0 ? steps.stack_pointer_at(ptrdiff_t{event.stack_pointers()} - 1)
                    : stack_pointer_;
        stack_.arrive<kWidth>(exit, stack_pointer, passage.target);
      }
      if (passage.first_stretch != passage.end_stretch) follow_stretches(passage, counted);
    }
    count_up_to(all);

    const KnownPassage& last = passages[numbers[size - 1]];
    exit_ = last.exit;
    latest_block_ = code_.blocks[last.block];
    steps.next += size;
    steps.stack_pointer += all.stack_pointers();
    stack_pointer_ = steps.stack_pointer_at(-1);
    return true;
  }

  void run_steps(Steps& steps, const uint32_t* stop, bool counted) {
    while (steps.next < stop) {
      const bool ran = width_ == 1 ? run_passages<1>(steps, stop, counted)
                                   : run_passages<0>(steps, stop, counted);
      if (!ran) take_tagged_step(steps.take(), steps, counted);
    }
  }

  void take_steps(PacketFields fields) {
    const auto header = fields.take<wire::StepsHeader>();
    const std::span words = fields.words();
    if (header.steps == 0 || header.steps > words.size()) return;
    Steps steps = {words.data(), words.data() + header.steps, words.data() + header.steps,
                   &words.back()};
    // No passage's count may wrap around.
    if ((unsettled_steps_ += header.steps) >> 31 != 0) settle_passages();
    stack_.set_counting(header.counted);
    if (header.counted && (header.cycles | header.ticks) != 0) {
      // The time was read after them all, and a random one of them stands for the rest.
      run_steps(steps, steps.next + 1 + next_random(random_) % header.steps, true);
      charge_time(wire::kCycles, header.cycles);
      charge_time(wire::kTicks, header.ticks);
    }
    run_steps(steps, steps.end, header.counted);
  }

  void settle_passages() {
    unsettled_steps_ = 0;
    for (size_t word = 0; word < ran_.size(); ++word) {
      for (uint64_t rest = std::exchange(ran_[word], 0); rest != 0; rest &= rest - 1) {
        const size_t number = 64 * word + std::countr_zero(rest);
        blocks_.ids.push_back(passages_[number].block);
        blocks_.counts.push_back(std::exchange(hot_[number].times, 0));
      }
    }
  }

  void end_row(std::span<const uint64_t> counts, bool is_last, const Context& context) {
    run_held_instruction();
    for (size_t column = 0; column < width_; ++column) {
      const uint64_t total = counts[code_.columns[column]];
      if (wire::is_time(run_->events[column])) charge_time(run_->events[column], total);
      // A thread that was killed may have counted more than it told of.
      if (!is_last || total <= stack_.counts()[column]) continue;
      instructions_.at(instructions_.slot_of(ProfiledCode::kUnknown))[column] +=
          total - stack_.counts()[column];
      stack_.add_lost(column, total - stack_.counts()[column]);
    }
    settle_passages();
    RowProfile profile = {catalogue_.shared_code(), std::exchange(blocks_, {}),
                          instructions_.take()};
    stack_.end_row(profile);
    context.sink.profiled(context.thread, std::move(profile));
  }

  const std::shared_ptr<RunProfile> run_;
  CodeCatalogue& catalogue_;
  const ProfiledCode& code_;
  const size_t width_;
  size_t weighted_columns_ = 1;  // Later columns get nothing from a block's weights.
  std::array<size_t, wire::kModelledEvents> column_of_counter_ = {};  // 0 if it has none.

  // By passage number.
  std::vector<Hot> hot_;
  std::vector<KnownPassage> passages_;
  std::vector<uint32_t> sums_;  // Of the weights, for each column.
  std::vector<uint64_t> ran_;   // A bit for each whose `times` is not 0.
  std::vector<Stretch> stretches_;
  uint64_t unsettled_steps_ = 0;

  CallStack stack_;
  Leaving exit_;  // The latest instruction, and the stack pointer before it if it has one.
  uint32_t stack_pointer_ = 0;
  ProfiledCode::Block latest_block_;
  std::optional<KnownPassage> held_;
  uint64_t random_ = 0;
  CountList blocks_;
  Tally instructions_;

  // For describe().
  std::vector<wire::ModelledSums> modelled_sums_;
  std::vector<uint32_t> members_;
  std::vector<uint8_t> weights_;
};

}  // namespace

PathReaders profilers(const Job& job, Locator& locator) {
  return [run = std::make_shared<RunProfile>(job, locator)] {
    return std::make_unique<ThreadProfiler>(run);
  };
}

}  // namespace perfslice
