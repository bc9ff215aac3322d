// Statements in the styles of kernels, C libraries and benchmark libraries.
typedef int Lanes __attribute__((vector_size(16)));
struct Large { long words[50]; };

_Thread_local long counter = 42;
extern long magnitude(long), absent(void);
extern unsigned __int128 wide;
__asm__("magnitude = labs; .weakref absent, nowhere\n"
        ".pushsection .rodata; .balign 16; wide: .octa 0x0123456789abcdef0000000000000007; .popsection");

// Outputs are valid at the labels too.
__attribute__((noinline)) static long divided(long value, long by) {
    long quotient, copy;
    __asm__ goto("mr %1, %2; li %0, -1; cmpdi %3, 0; beq %l[zero]; divd %0, %2, %3; blt %l[negative]"
                 : "=&r"(quotient), "=&r"(copy) : "r"(value), "r"(by) : "cr0" : zero, negative);
    return quotient + copy;
zero:
    return quotient * copy;
negative:
    return quotient - copy;
}

__attribute__((noinline)) static int thread_local_models(void) {
    register long *general __asm__("r3");
    long exec, initial, near;
    __asm__ volatile("addis %0, 13, counter@tprel@ha; ld %0, counter@tprel@l(%0)" : "=b"(exec));
    __asm__ volatile("ld %0, counter@got@tprel(2); ldx %0, %0, counter@tls" : "=b"(initial));
    __asm__ volatile("lwz %0, counter@tprel(13)" : "=r"(near));
    __asm__ volatile("addis 3, 2, counter@got@tlsgd@ha; addi 3, 3, counter@got@tlsgd@l\n"
                     "bl __tls_get_addr(counter@tlsgd); nop"
                     : "=r"(general) : : "r0", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "lr", "ctr", "cc");
    return general == &counter && exec == 42 && initial == 42 && near == 42;
}

int main(int count, char **words) {
    if (divided(12, 3 * count) != 16 || divided(12, count - 1) != -12 || divided(12, -3 * count) != -16) return 1;
    if (!thread_local_models()) return 2;
    long (*missing)(void);
    __asm__("ld %0, absent@got(2)" : "=r"(missing));
    if (magnitude(-count) != 1 || missing) return 3;
    if (wide >> 64 != 0x0123456789abcdef || (long)wide != 7) return 4;

    struct Large large = {{count}};
    Lanes lanes = {count, 2, 3, 4};
    __asm__ volatile("std %1, %0" : "+r,m"(large) : "r,r"(9L) : "memory");
    int first;
    __asm__ volatile("lwz %0, %1" : "=r,r"(first) : "r,m"(lanes));
    if (large.words[0] != 9 || first != 1) return 5;

    long bits;
    __asm__("li %0, %w1; oris %0, %0, %u1; sldi %0, %0, %H2; addi %0, %0, %h2; addi %0, %0, %p3; addi %0, %0, %k3"
            : "=b"(bits) : "n"(0x50003), "n"(65), "n"(16));
    if (bits != 0xa0006 + 1 + 4 - 17) return 6;

    long rounds = 0;
#pragma nounroll
    for (long left = 20L * count; left; left--) __asm__ volatile("mtctr %1; addi %0, %0, 1" : "+b"(rounds) : "r"(1L) : "ctr");
    if (rounds != 20) return 7;

    __asm__ volatile("1: nop; .pushsection .sites, \"ao\", @progbits, main; .long 1b - .; .popsection");
    if (count > 1) __asm__ volatile("tbegin.; tsuspend.; tresume.; tabort. 3; tend." : : : "cr0");
    return (char *)__builtin_stack_address() > (char *)&large;
}
