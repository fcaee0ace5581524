// Exactly 10,000,004 instructions.
  .globl _start
_start:
#ifdef __x86_64__
  mov $5000000, %ecx
1:
  dec %ecx
  jnz 1b
  mov $60, %eax
  xor %edi, %edi
  syscall
#else
  ldr x1, =5000000
1:
  subs x1, x1, 1
  b.ne 1b
  mov x8, 93
  mov x0, 0
  svc 0
#endif
  .section .note.GNU-stack, "", %progbits
