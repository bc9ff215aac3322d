// An exception passes through frames that assembly builds, and describes with `.cfi_*`.
extern "C" void by_module(void (*)());

#define BODY                                                                                          \
    "mflr 0; .cfi_register lr, r0; std 0, 16(1); stdu 1, -32(1); .cfi_def_cfa_offset 32; .cfi_offset lr, 16\n" \
    "stdu 1, -48(1); .cfi_adjust_cfa_offset 48; std 31, 40(1); .cfi_rel_offset %r31, 40; li 31, -1\n"  \
    "stfd 31, 32(1); .cfi_escape 0x80 + 63, 6; xxlxor 31, 31, 31\n"                                    \
    "cmpdi 3, 0; bne 1f; .cfi_remember_state; .cfi_undefined lr; .cfi_def_cfa 1, 0; trap; .cfi_restore_state\n" \
    "1: std 2, 24(1); mr 12, 3; mtctr 12; bctrl; ld 2, 24(1); trap\n"

__asm__(".text; .globl by_module; .type by_module, @function; by_module: .cfi_startproc\n" BODY ".cfi_endproc; nop");

__attribute__((naked, noinline)) void by_naked(void (*)()) { __asm__(
    "mflr 0; std 0, 16(1); stdu 1, -48(1); .cfi_adjust_cfa_offset 48; .cfi_offset 65, 16; std 31, 40(1)\n"
    "stfd 31, 32(1)");
    __asm__(".cfi_rel_offset 31, 40; .cfi_offset f31, -16; li 31, -1; xxlxor 31, 31, 31\n"
            "std 2, 24(1); mr 12, 3; mtctr 12; bctrl; ld 2, 24(1); trap");
}

static void fail() { throw 7; }
static void (*volatile ways[])(void (*)()) = {by_module, by_naked};

int main() {
    for (int way = 0; way < 2; way++) {
        register long word __asm__("r31") = 5;
        register double real __asm__("f31") = 2.5;
        __asm__ volatile("" : "+r"(word), "+f"(real));
        try {
            ways[way](fail);
            return 1;
        } catch (int) {
            __asm__ volatile("" : "+r"(word), "+f"(real));
            if (word != 5 || real != 2.5) return 2;
        }
    }
}
