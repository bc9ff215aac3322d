// Module-level assembly that defines, uses and renames symbols. `main` returns 0 if all of it works.
#include <string.h>

long base = 30;
long twice(long x) { return 2 * x; }

__asm__(".globl sum\n"
        ".type sum, @function\n"
        ".p2align 4\n"
        "nothing: blr\n"
        "sum: addis 2, 12, .TOC.-sum@ha\n"
        "  addi 2, 2, .TOC.-sum@l\n"
        ".localentry sum, .-sum\n"
        "  addis 4, 2, .Lnumbers@toc@ha\n"
        "  ld 4, .Lnumbers@toc@l(4)\n"
        "  add 3, 3, 4\n"
        "  blr\n"
        ".size sum, .Lend-sum\n"
        ".Lend:\n"
        "jump: b sum\n"
        ".pushsection .data.rel.ro, \"aw\", @progbits\n"
        ".balign 8\n"
        ".Lnumbers: .quad 5\n"
        ".globl table, distance\n"
        "table: .quad base, .Lnumbers\n"
        "distance: .long .Ltext - .\n"
        ".section .rodata\n"
        ".Ltext: .asciz \"hi\"\n"
        ".popsection\n"
        ".weak doubled\n"
        ".set doubled, twice\n"
        ".symver old_length, strlen@GLIBC_2.17\n");

long sum(long), jump(long), doubled(long), old_length(const char *);
extern long *table[];
extern int distance;

int main(void) {
    long (*volatile through_pointer)(long) = sum;
    const char *text = (const char *)&distance + distance;
    return sum(1) != 6 || jump(2) != 7 || through_pointer(3) != 8 || doubled(4) != 8 || *table[0] + *table[1] != 35 ||
           strcmp(text, "hi") || old_length(text) != 2;
}
