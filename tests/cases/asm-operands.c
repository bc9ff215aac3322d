// Each kind of constraint and modifier of inline assembly.
#define CHECK(condition) do { if (!(condition)) return __LINE__; } while (0)
typedef int Words __attribute__((vector_size(16)));

long table[4] = {10, 20, 30, 40};
static long hidden = 77;
_Thread_local long mine = 5;
volatile long three = 3;
volatile double half = 0.5;

__attribute__((used, noinline)) long twice(long x) { return 2 * x; }

static long process_id(void) {
  register long r0 __asm__("r0") = 20, r3 __asm__("r3");
  __asm__ volatile("sc" : "+r"(r0), "=r"(r3) : : "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "cr0", "ctr", "xer", "memory");
  return r3;
}
int getpid(void);

static long add_either(long a, long b) {
  __asm__("add%I2 %0,%1,%2" : "=r"(a) : "b"(a), "rI"(b));
  return a;
}

__attribute__((noinline)) static long clobbering(long a, long b) {
  long sum;
  __asm__ volatile("li 3,0; li 4,0; li 14,0; li 29,0; li 0,0; mtlr 0; mtctr 0; cmpdi 2,3,1; xxlxor 14,14,14; vxor 20,20,20\n"
                   "add %0,%1,%2"
                   : "=r"(sum) : "r"(a), "r"(b) : "r0", "r3", "r4", "r14", "r29", "lr", "ctr", "cr2", "fr14", "v20");
  return sum + a;
}

__attribute__((noinline)) static long calling(long x) {
  register long r3 __asm__("r3") = x;
  __asm__ volatile("bl twice\n nop\n bl %1\n nop" : "+r"(r3) : "i"(twice)
                   : "r0", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "lr", "ctr", "cc", "memory");
  return r3;
}

int main(void) {
  long x = three, y, z;
  CHECK(process_id() == getpid());
  CHECK(add_either(x, 4) == 7 && add_either(x, x) == 6 && add_either(x, 1L << 20) == 3 + (1L << 20));
  CHECK(clobbering(x, 10) == 16 && calling(x) == 12);

  __asm__("li %0,1\n add %0,%0,%1" : "=&r"(y) : "r"(x));
  CHECK(y == 4);
  y = x;
  __asm__("addi %0,%0,1\n add %0,%0,%1" : "+&r"(y) : "r"(x));
  CHECK(y == 7);
  __asm__("ld%U1%X1 %0,%1" : "=r"(y) : "m"(table[x]));
  CHECK(y == 40);
  __asm__("stdbrx %1,%y0" : "=Z"(table[0]) : "r"(x));
  CHECK(table[0] == 3L << 56);
  __asm__("ld %0,%L1" : "=r"(y) : "o"(*(__int128 *)&table[1]));
  CHECK(y == 30);
  __asm__("ld %0,%a1" : "=r"(y) : "b"(&table[1]));
  CHECK(y == 20);
  __asm__("li %0,%n2; li %1,%c2" : "=r"(y), "=r"(z) : "n"(9));
  CHECK(y == -9 && z == 9);
  __asm__("" : "+m,r"(y));
  __asm__("" : "+r,m"(z));
  __asm__("" : "+g"(z));
  CHECK(y == -9 && z == 9);

  unsigned __int128 wide = (unsigned __int128)x << 64 | -1UL;
  __asm__("addic %0,%0,1; addze %L0,%L0" : "+r"(wide) : : "xer");
  CHECK(wide == (unsigned __int128)4 << 64);

  double d = half;
  float f = half;
  __asm__("fadd %0,%1,%1" : "=d"(d) : "d"(d));
  __asm__("xsaddsp %x0,%x0,%x0" : "+wa"(f));
  CHECK(d == 1 && f == 1);
  __asm__("fctidz %0,%1" : "=d"(y) : "d"(d * 41));
  CHECK(y == 41);
  __asm__("mr %0,%1" : "=r"(y) : "r"(d));
  CHECK(y == 0x3ff0000000000000);

  Words v = {x, 2, 3, 4}, w;
  __asm__("vadduwm %0,%1,%1" : "=v"(w) : "v"(v));
  __asm__("xxlor %x0,%x0,%x1" : "+wa"(w) : "v"(v));
  CHECK(w[0] == 7 && w[3] == 12);

  int field;
  __asm__("cmpdi %0,%1,5" : "=y"(field) : "r"(x));
  CHECK(field >> 1 == 4);

  __asm__("addis %0,2,table@toc@ha\n ld %0,table+8@toc@l(%0)" : "=b"(y) : : "memory");
  CHECK(y == 20);
  __asm__("addis %0,2,%1@got@ha\n ld %0,%1@got@l(%0)" : "=b"(y) : "i"(&hidden));
  CHECK(y == (long)&hidden);
  __asm__("addis %0,13,mine@tprel@ha\n addi %0,%0,mine@tprel@l" : "=b"(y));
  CHECK(y == (long)&mine);
  register void *thread __asm__("r13");
  __asm__("" : "=r"(thread));
  CHECK(thread == __builtin_thread_pointer());
  return 0;
}
