// Ten instructions that handle SIGUSR1 and call getpid, then 2,000 turns of a loop of two, then
// exit(7). The handler writes, as two 64-bit words, the turns that are left and the distance of the
// next instruction from the loop's first. It has twelve instructions, with its sigreturn.
  .globl _start
_start:
#ifdef __x86_64__
  mov $13, %eax
  mov $10, %edi
  mov $action, %esi
  xor %edx, %edx
  mov $8, %r10d
  syscall
  mov $2000, %ebx
  mov $39, %eax
  syscall
  nop
loop:
  sub $1, %rbx  // Four bytes, as on Arm.
  jnz loop
  mov $60, %eax
  mov $7, %edi
  syscall
handler:
  push 168(%rdx)
  subq $loop, (%rsp)
  push %rbx
  mov $1, %eax
  mov %eax, %edi
  mov %rsp, %rsi
  mov $16, %edx
  syscall
  add $16, %rsp
  ret
restorer:
  mov $15, %eax
  syscall
#else
  mov x8, 134
  mov x0, 10
  adr x1, action
  mov x2, 0
  mov x3, 8
  svc 0
  mov x19, 2000
  mov x8, 172
  svc 0
  nop
loop:
  subs x19, x19, 1
  b.ne loop
  mov x8, 93
  mov x0, 7
  svc 0
handler:
  ldr x3, [x2, 440]
  adr x4, loop
  sub x3, x3, x4
  stp x19, x3, [sp, -16]!
  mov x8, 64
  mov x0, 1
  mov x1, sp
  mov x2, 16
  svc 0
  add sp, sp, 16
restorer:
  mov x8, 139
  svc 0
#endif
  .balign 8
action:
  .quad handler, 0x04000004, restorer, 0  // SA_RESTORER and SA_SIGINFO.
  .section .note.GNU-stack, "", %progbits
