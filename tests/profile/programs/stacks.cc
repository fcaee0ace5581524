// Reaches spin() in the way that its argument names. spin(N) is 2N + 1 instructions.
#include <pthread.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <csetjmp>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <utility>

#define WHOLE __attribute__((noinline, noipa))

asm(R"(
  .text
  .type spin, @function
spin:
  dec %rdi
  jnz spin
  ret
  .size spin, . - spin
  .type forwards, @function
forwards:
  add %rdi, %rdi
  jmp spin
  .size forwards, . - forwards
)");

extern "C" {

void spin(long rounds);
void forwards(long rounds);

WHOLE void odd(int depth);
WHOLE void even(int depth) { depth == 0 ? spin(100) : odd(depth - 1); }
WHOLE void odd(int depth) { even(depth - 1); }
WHOLE void recursion() { even(10); }

WHOLE void tail() {
  forwards(50);
  spin(200);
}

WHOLE int compare(const void* /*left*/, const void* /*right*/) {
  spin(100);
  return 0;
}
WHOLE void callback() {
  std::array<int, 2> pair = {};
  qsort(pair.data(), pair.size(), sizeof pair[0], compare);
  spin(200);
}

static sigjmp_buf landing;
WHOLE void leave() {
  spin(100);
  siglongjmp(landing, 1);
}
WHOLE void between() { leave(); }
WHOLE void jump() {
  if (sigsetjmp(landing, 1) == 0) between();
  spin(200);
}

struct Guard {
  WHOLE ~Guard() { spin(300); }
};
WHOLE void thrower() {
  spin(100);
  throw 1;
}
WHOLE void guarded() {
  const Guard guard;
  thrower();
}
WHOLE void exception() {
  try {
    guarded();
  } catch (int) {
    spin(50);
  }
  spin(150);
}

WHOLE void handler(int /*signal*/) { spin(100); }
WHOLE void escaper(int /*signal*/) { leave(); }
static void raise_with(void (*action)(int)) {
  static std::array<char, 1 << 16> memory;
  const stack_t stack = {memory.data(), 0, memory.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction wanted = {};
  wanted.sa_handler = action;
  wanted.sa_flags = SA_ONSTACK;
  sigaction(SIGUSR1, &wanted, nullptr);
  raise(SIGUSR1);
}
WHOLE void signalled() {
  raise_with(handler);
  spin(200);
}
WHOLE void escape() {
  if (sigsetjmp(landing, 1) == 0) raise_with(escaper);
  spin(200);
}

static std::array<ucontext_t, 3> contexts;
WHOLE void yield(int self) { swapcontext(&contexts[self], contexts.data()); }
WHOLE void ping() {
  for (;; yield(1)) spin(100);
}
WHOLE void pong() {
  for (;; yield(2)) spin(200);
}
WHOLE void coroutines() {
  static std::array<std::array<char, 1 << 16>, 3> stacks;
  for (const int at : {1, 2}) {
    getcontext(&contexts[at]);
    contexts[at].uc_stack = {stacks[at].data(), 0, stacks[at].size()};
    makecontext(&contexts[at], at == 1 ? ping : pong, 0);
  }
  for (int turn = 0; turn < 6; ++turn) swapcontext(contexts.data(), &contexts[1 + turn % 2]);
  spin(400);
}

WHOLE void* worker(void* /*unused*/) {
  spin(100);
  return nullptr;
}
WHOLE void threads() {
  std::array<pthread_t, 3> all = {};
  for (pthread_t& each : all) pthread_create(&each, nullptr, worker, nullptr);
  for (const pthread_t each : all) pthread_join(each, nullptr);
}

WHOLE void in_child() { spin(100); }
WHOLE void children() {
  if (fork() == 0) {
    in_child();
    execl("/proc/self/exe", "stacks", "tail", nullptr);
  }
  wait(nullptr);
}

WHOLE void descend(int depth) { depth == 0 ? spin(100) : descend(depth - 1); }
WHOLE void* diver(void* /*unused*/) {
  descend(2'000'000);
  spin(200);
  return nullptr;
}
WHOLE void deep() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 256 << 20);
  pthread_t thread = {};
  pthread_create(&thread, &attributes, diver, nullptr);
  pthread_join(thread, nullptr);
}

__attribute__((always_inline)) inline void melted() { spin(100); }
WHOLE void inlined() { melted(); }

WHOLE void slow_path() { spin(50'000); }
WHOLE void handle(int request) { request == 3 ? slow_path() : spin(1000); }
WHOLE void requests() {
  for (int request = 0; request < 6; ++request) handle(request);
}

WHOLE void clocks() {
  timespec now = {};
  for (int round = 0; round < 1000; ++round) clock_gettime(CLOCK_MONOTONIC, &now);
}

}  // extern "C"

int main(int /*count*/, char** words) {
  const std::array<std::pair<const char*, void (*)()>, 14> ways = {{{"recursion", recursion},
                                                                    {"tail", tail},
                                                                    {"callback", callback},
                                                                    {"jump", jump},
                                                                    {"exception", exception},
                                                                    {"signalled", signalled},
                                                                    {"escape", escape},
                                                                    {"coroutines", coroutines},
                                                                    {"threads", threads},
                                                                    {"children", children},
                                                                    {"deep", deep},
                                                                    {"inlined", inlined},
                                                                    {"requests", requests},
                                                                    {"clocks", clocks}}};
  for (const auto& [name, way] : ways) {
    if (strcmp(name, words[1]) == 0) way();
  }
}
