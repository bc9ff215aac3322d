// Macros, conditions and data in the styles of kernels, C libraries and SystemTap's probes.
__asm__(".set WORD, 8\n"
        ".macro add_all to:req, first=1, rest:vararg\n"
        "  addi \\to, \\to, \\first\n"
        "  .ifb \\rest; .exitm; .endif\n"
        "  add_all \\to, \\rest\n"
        ".endm\n"
        ".macro pick name, n\n"
        "  .globl picked_\\name; picked_\\name\\():\n"
        "  .if \\n == 1; .long 10; .elseif \\n == 2; .long 20; .else; .long 30; .endif\n"
        ".endm\n"
        ".macro skip; b .Lover\\@; trap; .Lover\\@:\n.endm\n"
        ".pushsection .data; .balign 8\n"
        "pick one 1; pick n=1 + 1, name=two; pick other, 9\n"
        ".globl \"quoted bytes\"; \"quoted bytes\":\n"
        ".irp n, 1, 2; .irpc digit, 34; .byte \\n\\digit; .endr; .endr\n"
        ".ifdef WORD; .byte 1; .endif; .ifndef OTHER; .byte 2; .endif; .ifnc a, b; .byte 3; .endif\n"
        "1: .uleb128 3f - 2f; .sleb128 -2; .fill 2, 2, 0x102; .org 1b + 9, 7; .float 1.5\n"
        "2: .space 200; 3:\n"
        ".popsection\n"
        ".comm shared, 64, 16; .lcomm own, 24, 8\n"
        ".pushsection .text.far, \"ax\"; far: li 3, 77; blr; .popsection\n"
        "branches: cmpdi 3, 0; beq far; blr\n");

extern int picked_one, picked_two, picked_other, branches(long);
extern unsigned char bytes[] __asm__("quoted bytes");
extern long shared[8], own[3], *__start_probes[], *__stop_probes[];
extern char inside[];

#define PROBE()                                                                                           \
    __asm__ volatile("nop; .pushsection probes, \"aw?\", \"progbits\"; .balign 8; .8byte _.base; .popsection\n" \
                     ".ifndef _.base; .pushsection .base, \"aG\", \"progbits\", .base, comdat\n"          \
                     ".weak _.base; .hidden _.base; _.base: .space 1; .size _.base, 1; .popsection; .endif")

__attribute__((noinline)) static int labelled(void) {
    char *here, *toc, *found;
    __asm__ volatile("bcl 20, 31, inside; inside: mflr %0; mr %1, 2; addis %2, %0, .TOC.-inside@ha; addi %2, %2, .TOC.-inside@l"
                     : "=b"(here), "=r"(toc), "=b"(found) : : "lr");
    return here == inside && toc == found;
}

int main(int count, char **words) {
    static const unsigned char expected[] = {13, 14, 23, 24, 1, 2, 3, 200, 1, 126, 2, 1, 2, 1, 7, 7, 0, 0, 0xc0, 0x3f};
    long sum = count;
    __asm__("add_all %0, WORD, 20, 300; add_all %0; skip; skip" : "+b"(sum));
    if (sum != 330) return 1;
    if (picked_one != 10 || picked_two != 20 || picked_other != 30) return 2;
    if (__builtin_memcmp(bytes, expected, sizeof expected)) return 3;
    if (shared[7]++ || own[2]++ || (long)shared % 16) return 4;
    PROBE();
    PROBE();
    if (__stop_probes - __start_probes != 2 || __start_probes[0] != __start_probes[1]) return 5;
    if (branches(0) != 77 || branches(4) != 4) return 6;
    if (!labelled()) return 7;

    long left, link;
    __asm__("bdnz 1f; 1:" : "=c"(left) : "0"(count + 9L));
    __asm__("" : "=l"(link) : "0"(count + 4L));
    _Bool both, yes = count == 1, no = count == 2;
    __asm__("crandc %0, %1, %2" : "=wc"(both) : "wc"(yes), "wc"(no));
    return left != 9 || link != 5 || !both;
}
