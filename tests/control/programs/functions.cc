// Calls functions of known counts in the way that its argument names.
#include <sys/wait.h>
#include <unistd.h>

#include <csetjmp>
#include <csignal>
#include <cstring>
#include <string_view>
#include <thread>

// `countdown` loops back to its first instruction, and takes 2n + 1. `twice` takes 4n + 8, the
// second countdown being a tail call. `descend` calls itself, and takes 5n + 3. `escape` takes 3,
// and leaves as longjmp does.
asm(R"(
  .intel_syntax noprefix
  .macro function name
  .type \name, @function
  \name:
  .endm
  .text
  function countdown
    dec rdi; jnz countdown; ret
  .size countdown, . - countdown
  function twice
    push rdi; call countdown; pop rdi; nop; nop; jmp countdown
  .size twice, . - twice
  function descend
    test rdi, rdi; jz 1f; dec rdi; call descend
  1: ret
  .size descend, . - descend
  function escape
    pop rax; nop; jmp rax
  .size escape, . - escape
  .att_syntax
)");
extern "C" void countdown(long rounds);
extern "C" void twice(long rounds);
extern "C" void descend(long depth);
extern "C" void escape();

namespace {
volatile long sink;
std::jmp_buf recovery;
}  // namespace

namespace game {

template <typename Pixel>
[[gnu::noinline]] Pixel shade(Pixel pixel) {
  sink = sink + static_cast<long>(pixel);
  return pixel;
}
[[gnu::noinline]] void draw(int frame) { sink = frame; }
[[gnu::noinline]] void draw(int frame, const char* title) { sink = frame + *title; }
[[gnu::noinline]] void jump_out() { std::longjmp(recovery, 1); }  // NOLINT(cert-err52-cpp)
[[gnu::noinline]] void throw_out() { throw 1; }

}  // namespace game

extern "C" void on_signal(int /*signal*/) { sink = 0; }
// The C library has one of this name too.
extern "C" [[gnu::noinline]] void step() { sink = 1; }

int main(int argc, char** argv) {
  const std::string_view way = argc > 1 ? argv[1] : "";
  void (*volatile pointer)(long) = countdown;
  for (int frame = 1; frame <= 10; ++frame) {
    if (way == "frames") frame % 2 != 0 ? countdown(frame * 1000L) : pointer(frame * 1000L);
    if (way == "twice") twice(100);
    if (way == "descend") descend(7);
    if (way == "escape") escape();
    if (way == "step") step();
    if (way == "strlen") sink = static_cast<long>(std::strlen(argv[0]));
    if (way == "thread") std::thread(countdown, 100).join();
    if (way == "signal" && std::signal(SIGUSR1, on_signal) != SIG_ERR) std::raise(SIGUSR1);
    if (way == "names") {
      game::draw(game::shade(frame));
      game::draw(game::shade(static_cast<short>(frame)), argv[0]);
    }
    if (way == "fork" && fork() == 0) {
      countdown(100);
      _exit(0);
    }
    if (way == "fork") wait(nullptr);
    if (way == "longjmp" && setjmp(recovery) == 0) game::jump_out();  // NOLINT(cert-err52-cpp)
    try {
      if (way == "throw") game::throw_out();
    } catch (int thrown) {
      sink = thrown;
    }
    if (way == "escape" || way == "longjmp" || way == "throw") countdown(10'000'000);
  }
}
