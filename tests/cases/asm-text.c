// Labels, expressions and directives in inline assembly, `asm goto`, and naked functions.
#define CHECK(condition) do { if (!(condition)) return __LINE__; } while (0)

volatile long ten = 10;

static inline long sum_to(long n) {
  long sum;
  __asm__("li %0,0; mtctr %1 # a comment; with a semicolon\n"
          "again%=: mfctr %%r0 /* another\n comment */\n add %0,%0,r0\n bdnz+ again%=\n"
          "1: b 1f\n li %0,0\n1: b .+8\n b 1b"
          : "=&r"(sum) : "r"(n) : "ctr", "r0");
  return sum;
}

__attribute__((noinline)) static long classify(long x) {
  long a, b;
  __asm__ goto("addi %0,%2,100; addi %1,%2,200; cmpdi cr1,%2,0; blt cr1,%l[negative]; bt 4*cr1+eq,%l[zero]"
               : "=&r"(a), "=&r"(b) : "b"(x) : "cr1" : negative, zero);
  return a + b;
negative:
  return a;
zero:
  return b;
}

__attribute__((noinline)) static long count_down(long n) {
  long rounds = 0;
again:
  rounds++;
  __asm__ goto("addic. %0,%0,-1; bne %l[again]" : "+r"(n) : : "cc", "xer" : again);
  return rounds + n;
}

__attribute__((naked, noinline)) static long difference(long a, long b) { __asm__("sub 3,3,4; blr"); }

int main(void) {
  long x = ten, y;
  CHECK(sum_to(x) == 55 && sum_to(x + 1) == 66);
  CHECK(classify(x) == 320 && classify(-x) == 90 && classify(x - 10) == 200);
  CHECK(count_down(x) == 10 && difference(x, 3) == 7);

  __asm__(".long 14 << 26 | %0 << 21 | %1 << 16 | 'a'" : "=r"(y) : "b"(x));
  CHECK(y == 107);
  __asm__("li %0,1+2*3-(0x10>>2)+010+0b11+(1|2+4)+~0" : "=r"(y));
  CHECK(y == 20);
  __asm__("lis %0,%1@ha; addi %0,%0,%1@l" : "=b"(y) : "i"(0x1234abcd));
  CHECK(y == 0x1234abcd);
  __asm__("{lil|li} %0,2f-1f\n1: .p2align 2\n nop\n .rept 3\n nop\n .endr\n2:" : "=r"(y));
  CHECK(y == 16);
  __asm__(".set n%=, %1\n.if n%= > 4\n li %0,1\n.else\n li %0,n%=\n.endif" : "=r"(y) : "i"(3));
  CHECK(y == 3);
  __asm__ volatile("nop\n .balign 128\n bcl 20,31,1f\n .asciz \"a;#\"\n .short 1,2\n1: mflr %0" : "=r"(y) : : "lr");
  CHECK(y % 128 == 4 && ((char *)y)[1] == ';' && ((short *)y)[3] == 2);
  return 0;
}
