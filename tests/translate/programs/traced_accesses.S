# Each comment gives the lines of `trace --what memory`: the kind, the place from `memory`, the size.
  .intel_syntax noprefix
  .globl _start
_start:
  lea rbx, [rip + memory]
  lea rsp, [rbx + 2048]
  mov al, [rbx + 1]                       # load 1 1
  mov [rip + memory + 8], rax             # store 8 8
  add dword ptr [rbx + 16], 1             # modify 16 4
  lea r10, [rbx + 32]
  mov r11d, 3
  mov cx, [r10 + 2 * r11]                 # load 38 2
  movups xmm0, [rbx + 60]                 # load 60 16
  fxsave [rbx + 512]                      # store 512 512
  prefetcht0 [rbx]
  nop dword ptr [rbx]
  push rbx                                # store 2040 8
  push [rbx + 8]                          # load 8 8; store 2032 8
  pop [rsp + 16]                          # store 2056 8; load 2032 8
  call leaf                               # store 2032 8
  jmp 1f
leaf:
  push rbp                                # store 2024 8
  mov rbp, rsp
  sub rsp, 64
  leave                                   # load 2024 8
  ret                                     # load 2032 8
1:
  mov eax, 0x1205
  xlatb                                   # load 0 1

  lea rsi, [rbx + 100]
  lea rdi, [rbx + 300]
  movsq                                   # store 300 8; load 100 8
  mov ecx, 10
  rep movsd                               # store 308 40; load 108 40
  rep stosb                               # store 348 0
  std
  mov ecx, 3
  rep stosw                               # store 344 6
  cld

  mov eax, 158  # arch_prctl
  mov edi, 0x1002
  lea rsi, [rbx + 1024]
  syscall
  mov eax, 158
  mov edi, 0x1001
  lea rsi, [rbx + 1536]
  syscall
  mov ecx, 4
  mov rax, fs:[0x28]                      # load 1064 8
  mov gs:[rcx], eax                       # store 1540 4
  cmp ecx, 4
  jne exit

  vmovdqu ymm1, [rbx + 4096]              # load 4096 32
  vmovdqu ymm2, [rbx + 4128]              # load 4128 32
  vpgatherdd ymm0, [rbx + 4 * ymm1 + 64], ymm2  # load 64 4; load 0 4; load 864 4
exit:
  mov eax, 60
  lea edi, [rcx - 4]
  syscall

  .data
  .p2align 12
memory:
  .skip 4096
  .long 0, 15, 16, -16, 100, 200, 300, 301
  .long -1, 0, 0, -1, 0, -1, 0, 0

  .section .note.GNU-stack, "", @progbits
