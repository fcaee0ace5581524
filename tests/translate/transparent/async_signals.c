// build: -O2 -D_GNU_SOURCE
// Checks timer signals in a hot loop with live CF, DF, red zone and ymm registers (needs AVX2),
// that handlers see the program's own rip, and that they can break a jump-to-self.
#include <signal.h>
#include <stdint.h>
#include <sys/time.h>
#include <ucontext.h>

#include "check.h"

enum { WANTED_SIGNALS = 200 };

uint64_t hot_loop(uint64_t rounds);
void spin_forever(void);
extern const char hot_begin[], hot_end[], spin_exit[];

__asm__(
    ".intel_syntax noprefix\n"
    ".text\n"
    "hot_loop:\n"
    "  movabs rdx, 0x9e3779b97f4a7c15\n"
    "  vmovq xmm1, rdx\n"
    "  vpbroadcastq ymm1, xmm1\n"
    "  vpxor ymm15, ymm15, ymm15\n"
    "  lea rsi, [rip + 1f]\n"
    "  xor eax, eax\n"
    "  mov [rsp - 128], rax\n"
    "  std\n"
    "hot_begin:\n"
    "  adc rax, rdx\n"
    "  vpaddq ymm15, ymm15, ymm1\n"
    "  jmp rsi\n"
    "1:adc [rsp - 128], rax\n"
    "  dec rdi\n"
    "  jnz hot_begin\n"
    "hot_end:\n"
    "  xor rax, [rsp - 128]\n"
    "  lea rsi, [rsp - 8]\n"
    "  mov rcx, rax\n"
    "  lodsb\n"
    "  cld\n"
    "  sub rsi, rsp\n"
    "  vextracti128 xmm0, ymm15, 1\n"
    "  vmovq rax, xmm0\n"
    "  add rax, rcx\n"
    "  add rax, rsi\n"
    "  vzeroupper\n"
    "  ret\n"
    "spin_forever:\n"
    "  jmp spin_forever\n"
    "spin_exit:\n"
    "  ret\n"
    ".att_syntax\n");

static volatile sig_atomic_t inside_loop, saw_direction_flag;

static void on_alarm(int signal, siginfo_t* info, void* context) {
  (void)signal, (void)info;
  greg_t* rip = &((ucontext_t*)context)->uc_mcontext.gregs[REG_RIP];
  if (*rip >= (greg_t)hot_begin && *rip < (greg_t)hot_end) inside_loop++;
  if (*rip == (greg_t)spin_forever) *rip = (greg_t)spin_exit;
  if (__builtin_ia32_readeflags_u64() & 0x400) saw_direction_flag = 1;
  __asm__ volatile("vpcmpeqd %%ymm1, %%ymm1, %%ymm1; vmovdqa %%ymm1, %%ymm15; stc" ::
                       : "xmm1", "xmm15", "cc");
}

int main(void) {
  const uint64_t rounds = 100000, undisturbed = hot_loop(rounds);
  const struct sigaction action = {.sa_sigaction = on_alarm, .sa_flags = SA_SIGINFO | SA_RESTART};
  CHECK(sigaction(SIGALRM, &action, NULL) == 0);
  CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL) == 0);
  while (inside_loop < WANTED_SIGNALS) CHECK(hot_loop(rounds) == undisturbed);
  printf("result %016lx\n", undisturbed);
  spin_forever();
  puts("left the jump-to-self");
  printf("DF set in a handler: %d\n", saw_direction_flag);
}
