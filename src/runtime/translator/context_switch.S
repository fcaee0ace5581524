// The context switch between translated code and the runtime. The runtime leaves vector registers
// and FS alone, so only general registers and flags are saved. Nothing here touches the program's
// stack.
#include "runtime/translator/context.h"

#define TRAP_FLAG 0x100
#define DIRECTION_AND_ALIGNMENT_FLAGS 0x40400
#define GPR(number) gs:[CONTEXT_GPR + 8 * number]

        .intel_syntax noprefix
        .section .note.GNU-stack, "", @progbits
        .bss
        .balign 8
        .globl  perfslice_dispatcher
perfslice_dispatcher:
        .quad   0

        .text
        .globl  perfslice_leave, perfslice_leave_rcx_saved, perfslice_enter_runtime

.macro each_plain_register operation
        \operation rax, 0
        \operation rdx, 2
        \operation rbx, 3
        \operation rbp, 5
        \operation rsi, 6
        \operation rdi, 7
        .irp    number, 8, 9, 12, 13, 14, 15
        \operation r\number, \number
        .endr
        \operation rsp, 4
.endm
.macro save register, number
        mov     GPR(\number), \register
.endm
.macro restore register, number
        mov     \register, GPR(\number)
.endm

        .balign 64
perfslice_leave:
        save    rcx, 1
perfslice_leave_rcx_saved:
        mov     gs:[CONTEXT_LIVE_R11], r11
        each_plain_register save
        mov     rsp, gs:[CONTEXT_RUNTIME_STACK]
        pushfq
        pop     rax
        mov     rcx, gs:[CONTEXT_FLAGS]
        and     ecx, TRAP_FLAG
        or      rcx, rax
        mov     gs:[CONTEXT_FLAGS], rcx
        test    eax, DIRECTION_AND_ALIGNMENT_FLAGS
        jnz     clear_flags

// A new thread and a thread that faulted start here, with their state in the Context.
perfslice_enter_runtime:
        cmp     byte ptr gs:[CONTEXT_IS_TIMED], 0
        je      1f
        lfence  // Or the time that the program still has in flight would be left out.
        rdtsc
        shl     rdx, 32
        or      rax, rdx
        mov     gs:[CONTEXT_EXITED_AT], rax
1:      mov     rsp, gs:[CONTEXT_RUNTIME_STACK]
        mov     rdi, gs:[CONTEXT_SELF]
        call    [rip + perfslice_dispatcher]
        mov     gs:[CONTEXT_RESUME], rax

        mov     rax, gs:[CONTEXT_FLAGS]
        test    eax, DIRECTION_AND_ALIGNMENT_FLAGS
        jnz     restore_all_flags
        // Faster than popfq: the addition sets the overflow flag, and sahf the other five.
        rol     ax, 8
        and     al, 8
        add     al, 0x78
        sahf
2:      each_plain_register restore
        restore rcx, 1
        restore r10, 10
        mov     r11, gs:[CONTEXT_LIVE_R11]
        jmp     gs:[CONTEXT_RESUME]

clear_flags:
        and     eax, ~DIRECTION_AND_ALIGNMENT_FLAGS
        push    rax
        popfq
        jmp     perfslice_enter_runtime

restore_all_flags:
        and     eax, ~TRAP_FLAG
        push    rax
        popfq
        jmp     2b

// In the native pass the dispatcher returns one of these two. No check would notice a signal later,
// so they look for one, and the signal handler sends a thread that is here back to the runtime.
        .globl  perfslice_enter_native, perfslice_enter_native_trapping, perfslice_enter_native_end
perfslice_enter_native:
        mov     ecx, gs:[CONTEXT_PENDING_SIGNALS]
        jrcxz   1f
        jmp     perfslice_leave_rcx_saved
1:      restore rcx, 1
        jmp     gs:[CONTEXT_RIP]

// Only iretq can set the trap flag for the program's next instruction.
perfslice_enter_native_trapping:
        mov     ecx, gs:[CONTEXT_PENDING_SIGNALS]
        jrcxz   1f
        jmp     perfslice_leave_rcx_saved
1:      restore rcx, 1
        mov     rsp, gs:[CONTEXT_RUNTIME_STACK]
        push    0x2b
        push    qword ptr GPR(4)
        push    qword ptr gs:[CONTEXT_FLAGS]
        push    0x33
        push    qword ptr gs:[CONTEXT_RIP]
        iretq
perfslice_enter_native_end:
