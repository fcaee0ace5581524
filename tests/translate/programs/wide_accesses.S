# Each system call ends a row, with the loads and stores, in lines, that its comment gives.
  .intel_syntax noprefix
  .macro row
  mov eax, 39  # getpid
  syscall
  .endm

  .globl _start
_start:
  lea rbx, [rip + memory]
  vmovdqu ymm0, [rbx + 32]
  vmovdqu [rbx + 33], ymm0
  row  # 1, 2

  lea rsi, [rbx + 4096]
  lea rdi, [rbx + 16384 + 1]
  mov ecx, 6400
  rep movsb
  row  # 100, 101

  xor ecx, ecx
  rep stosb
  row  # 0, 0

  std
  lea rdi, [rbx + 32768 - 8]
  mov ecx, 80
  rep stosq
  cld
  row  # 0, 10

  vmovdqu ymm1, [rip + indices]
  vmovdqu ymm2, [rip + mask]
  vpgatherdd ymm0, [rbx + 4 * ymm1 + 40960], ymm2
  row  # 2 + 5, 0

  mov eax, 60
  xor edi, edi
  syscall

  .data
  .p2align 6
indices: .long 0, 15, 16, -16, 100, 200, 300, 301
mask: .long -1, -1, -1, -1, 0, -1, -1, -1

  .bss
  .p2align 12
memory: .skip 65536

  .section .note.GNU-stack, "", @progbits
