# Three loops of different speeds, of 200,000, 300,000 and 500,000 instructions.
  .intel_syntax noprefix
  .macro spin turns, instruction:vararg
  mov ecx, \turns
1:
  .rept 8
  \instruction
  .endr
  dec ecx
  jnz 1b
  .endm

  .globl _start
_start:
  spin 20000, add rax, rax
  spin 30000, imul rax, rax
  spin 50000, mov edx, 1
  mov eax, 60
  xor edi, edi
  syscall

  .section .note.GNU-stack, "", @progbits
