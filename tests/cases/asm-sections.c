// Module-level assembly, and `asm` statements that add to other sections.
#define CHECK(condition) do { if (!(condition)) return __LINE__; } while (0)

long base = 40;
long plus_one(long x) { return x + 1; }

__asm__(".abiversion 2; STEP = 2\n"
        ".pushsection .text.by_hand,\"ax\",@progbits\n"
        ".balign 16; .globl by_hand; .type by_hand,@function\n"
        "by_hand: addis 2,12,.TOC.-by_hand@ha; addi 2,2,.TOC.-by_hand@l\n"
        ".localentry by_hand,.-by_hand\n"
        "addis 4,2,base@toc@ha; ld 4,base@toc@l(4); add 3,3,4; b helper\n"
        ".size by_hand,.-by_hand\n"
        ".popsection\n"
        "helper: addi 3,3,STEP; blr\n"
        ".section .data; .p2align 3; .hidden pointers; .globl pointers\n"
        "pointers: .quad base+8, .Lmessage, (2f-1f)/2\n"
        ".section .rodata; .Lmessage: 1: .asciz \"hello\"; 2:\n"
        ".bss; .balign 8; blank: .zero 16\n"
        ".weak renamed; .set renamed, plus_one; .set second_name, by_hand\n"
        ".section .note.GNU-stack,\"\",@progbits\n"
        ".text");

long by_hand(long), renamed(long), second_name(long);
extern char *pointers[3];
extern long blank[2];
extern const struct { int place, number; } __start_marks[], __stop_marks[];

static inline __attribute__((always_inline)) char *mark(int number) {
  char *place;
  __asm__ volatile("bcl 20,31,1f\n1: mflr %0\n.pushsection marks,\"a\"\n.balign 4\n.long 1b-., %1\n.popsection"
                   : "=r"(place) : "i"(number) : "lr");
  return place;
}

int main(void) {
  long (*volatile indirect)(long) = by_hand;
  CHECK(by_hand(1) == 43 && indirect(2) == 44 && renamed(1) == 2 && second_name(0) == 42);
  CHECK(pointers[0] == (char *)(&base + 1) && pointers[1][4] == 'o' && (long)pointers[2] == 3 && blank[1] == 0);

  char *places[] = {mark(0), mark(1)};
  CHECK(__stop_marks - __start_marks == 2);
  for (int index = 0; index < 2; index++)
    CHECK((char *)&__start_marks[index] + __start_marks[index].place == places[__start_marks[index].number]);

  long value;
  __asm__(".section .rodata\n.balign 8\n1: .quad 99\n.previous\n"
          "addis %0,2,1b@toc@ha; ld %0,1b@toc@l(%0); b 2f\n3:\n"
          ".pushsection .text.aside,\"ax\"\n2: addi %0,%0,1; b 3b\n.popsection" : "=b"(value));
  CHECK(value == 100);
  return 0;
}
