// Phases of very different code, each timed by the program itself. It prints `name ticks` for each,
// and calls next_phase() before each and after the last. With arguments, it runs those phases only,
// and prints nothing. `--tick-rate` prints the ticks in a second.
#include <x86intrin.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <random>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

extern "C" [[gnu::noipa]] void next_phase() {}

namespace {

template <typename T>
void keep(T& value) {
  asm volatile("" : "+r,m"(value) : : "memory");
}

std::vector<uint32_t> noise;

void dependent_multiplies() {
  uint64_t product = 3;
  for (int round = 0; round < 40'000'000; ++round) asm volatile("imul %0, %0" : "+r"(product));
}

void short_loop() {
  uint32_t sum = 0;
  for (int round = 0; round < 30'000; ++round) {
    for (int at = 0; at < 4096; ++at) keep(sum ^= noise[at]);
  }
}

void binary_searches() {
  std::vector<uint32_t> sorted(1 << 14);
  std::iota(sorted.begin(), sorted.end(), 0);
  size_t found = 0;
  for (const uint32_t key : noise)
    found += std::binary_search(sorted.begin(), sorted.end(), key >> 17);
  keep(found);
}

[[gnu::noipa]] uint64_t mix(uint64_t value) { return (value ^ value >> 7) * 9; }

void leaf_calls() {
  uint64_t sum = 0;
  for (int round = 0; round < 30'000'000; ++round) sum += mix(round);
  keep(sum);
}

[[gnu::noipa]] int takeuchi(int x, int y, int z) {
  return y < x ? takeuchi(takeuchi(x - 1, y, z), takeuchi(y - 1, z, x), takeuchi(z - 1, x, y)) : z;
}

void recursion() {
  int result = takeuchi(28, 19, 10);
  keep(result);
}

struct Expression {
  virtual ~Expression() = default;
  virtual int64_t value(int64_t x) const = 0;
};
struct Variable : Expression {
  int64_t value(int64_t x) const override { return x; }
};
template <typename Operator>
struct Binary : Expression {
  int64_t value(int64_t x) const override {
    return Operator()(left->value(x), right->value(x + 1)) & 0xffff;
  }
  std::unique_ptr<Expression> left, right;
};

template <typename Operator>
std::unique_ptr<Expression> binary(int depth);

std::unique_ptr<Expression> random_tree(int depth) {
  static size_t next = 0;
  const uint32_t kind = noise[next++] % 4;
  if (depth == 0) return std::make_unique<Variable>();
  return kind == 0   ? binary<std::multiplies<>>(depth)
         : kind == 1 ? binary<std::bit_xor<>>(depth)
                     : binary<std::plus<>>(depth);
}

template <typename Operator>
std::unique_ptr<Expression> binary(int depth) {
  auto node = std::make_unique<Binary<Operator>>();
  node->left = random_tree(depth - 1);
  node->right = random_tree(depth - 1);
  return node;
}

void virtual_calls() {
  const std::unique_ptr<Expression> tree = random_tree(5);
  int64_t sum = 0;
  for (int x = 0; x < 300'000; ++x) sum += tree->value(x);
  keep(sum);
}

void interpreter() {
  std::array<uint8_t, 40> program;
  for (size_t at = 0; at < program.size(); ++at) program[at] = noise[at] % 8;
  std::array<uint64_t, 4> slots = {1, 2, 3, 4};
  keep(program);
  for (int round = 0; round < 700'000; ++round) {
    for (const uint8_t operation : program) {
      keep(slots);
      switch (operation) {
        case 0:
          slots[0] += slots[1];
          break;
        case 1:
          slots[1] ^= slots[2] >> 3;
          break;
        case 2:
          slots[2] = slots[3] * 5 + 1;
          break;
        case 3:
          std::swap(slots[0], slots[3]);
          break;
        case 4:
          slots[3] -= slots[0] & 255;
          break;
        case 5:
          slots[1] = std::max(slots[1], slots[2]);
          break;
        case 6:
          slots[2] += round;
          break;
        default:
          slots[0] = ~slots[0];
      }
    }
  }
}

void matrix_product() {
  constexpr size_t kSide = 96;
  static std::array<std::array<double, kSide>, kSide> a, b, c;
  for (int round = 0; round < 200; ++round) {
    keep(a), keep(b);
    for (size_t i = 0; i < kSide; ++i) {
      for (size_t k = 0; k < kSide; ++k) {
        for (size_t j = 0; j < kSide; ++j) c[i][j] += a[i][k] * b[k][j];
      }
    }
  }
  keep(c);
}

void library_maths() {
  double sum = 0;
  for (int step = 0; step < 2'000'000; ++step)
    sum += std::sin(step * 1e-6) * std::exp(step * -1e-6);
  keep(sum);
}

// ChaCha's rounds, which use every register.
void cipher() {
  std::array<uint32_t, 16> x;
  std::copy_n(noise.begin(), x.size(), x.begin());
  const auto quarter = [](uint32_t& a, uint32_t& b, uint32_t& c, uint32_t& d) {
    d = __rold(d ^ (a += b), 16), b = __rold(b ^ (c += d), 12);
    d = __rold(d ^ (a += b), 8), b = __rold(b ^ (c += d), 7);
  };
  for (int round = 0; round < 4'000'000; ++round) {
    quarter(x[0], x[4], x[8], x[12]), quarter(x[1], x[5], x[9], x[13]);
    quarter(x[2], x[6], x[10], x[14]), quarter(x[3], x[7], x[11], x[15]);
    quarter(x[0], x[5], x[10], x[15]), quarter(x[1], x[6], x[11], x[12]);
    quarter(x[2], x[7], x[8], x[13]), quarter(x[3], x[4], x[9], x[14]);
  }
  keep(x);
}

void containers() {
  std::map<uint32_t, int> ordered;
  std::unordered_map<std::string, int> hashed;
  for (size_t at = 0; at < 600'000; ++at) {
    ++ordered[noise[at] % 1000];
    ++hashed[std::to_string(noise[at] % 1000)];
  }
}

void formatting() {
  std::array<char, 64> text;
  for (size_t at = 0; at < 600'000; ++at) {
    snprintf(text.data(), text.size(), "%u %s %x", noise[at], "word", noise[at]);
    long value = strtol(text.data(), nullptr, 10);
    keep(value);
  }
}

double tick_rate() {
  const auto start = std::chrono::steady_clock::now();
  const uint64_t first = __rdtsc();
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  return static_cast<double>(__rdtsc() - first) /
         std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 1 && argv[1] == std::string("--tick-rate")) return printf("%.0f\n", tick_rate()) < 0;
  noise.resize(1 << 20);
  std::generate(noise.begin(), noise.end(), std::mt19937(1));
#define PHASE(name) \
  { #name, name }
  struct {
    const char* name;
    void (*run)();
    unsigned long long ticks;
  } phases[] = {PHASE(dependent_multiplies),
                PHASE(short_loop),
                PHASE(binary_searches),
                PHASE(leaf_calls),
                PHASE(recursion),
                PHASE(virtual_calls),
                PHASE(interpreter),
                PHASE(matrix_product),
                PHASE(library_maths),
                PHASE(cipher),
                PHASE(containers),
                PHASE(formatting)};
  for (auto& phase : phases) {
    const auto times = argc == 1 ? 1 : std::count(argv + 1, argv + argc, std::string(phase.name));
    if (times == 0) continue;
    next_phase();
    const uint64_t start = __rdtsc();
    for (int run = 0; run < times; ++run) phase.run();
    phase.ticks = __rdtsc() - start;
  }
  next_phase();
  for (const auto& phase : phases) {
    if (argc == 1) printf("%s %020llu\n", phase.name, phase.ticks);
  }
}
