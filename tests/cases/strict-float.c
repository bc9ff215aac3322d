// flags: -ffp-model=strict
// Operations see the rounding mode of their moment, and raise their flags even if nothing uses their results.
#define CHECK(condition) do { if (!(condition)) return __LINE__; } while (0)
enum { TO_ZERO, TO_NEAREST, UPWARD, DOWNWARD };
enum { INVALID = 1 << 29, DIVIDED_BY_ZERO = 1 << 26 };

volatile double one = 1, zero = 0, quiet = __builtin_nan("");
register unsigned long stack __asm__("r1");

static long flags(void) {
  long status;
  __asm__ volatile("mffs %0" : "=d"(status));
  return status;
}

static void clear_flags(void) { __asm__ volatile("mtfsf 255,%0" : : "d"(0.0)); }

int main(void) {
  double a = one, three = a + 2;
  CHECK(__builtin_flt_rounds() == TO_NEAREST);
  __builtin_set_flt_rounds(UPWARD);
  double above = a / three;
  CHECK(__builtin_flt_rounds() == UPWARD);
  __builtin_set_flt_rounds(DOWNWARD);
  double below = a / three;
  __builtin_set_flt_rounds(TO_ZERO);
  CHECK(__builtin_flt_rounds() == TO_ZERO && (flags() & 3) == 1);
  CHECK(below < above && (int)(float)three == 3 && __builtin_fma(a, three, a) == 4 && (long double)three * 2 == 6);

  CHECK(!(flags() & (INVALID | DIVIDED_BY_ZERO)));
  (void)(a / zero);
  CHECK(quiet != a);
  CHECK((flags() & (INVALID | DIVIDED_BY_ZERO)) == DIVIDED_BY_ZERO);
  CHECK(!(quiet < a));
  CHECK(flags() & INVALID);

  typedef double doubles __attribute__((vector_size(16)));
  doubles pair = {a, quiet};
  long double pair_of_doubles = quiet;
  clear_flags();
  CHECK((pair == pair)[1] == 0 && pair_of_doubles != a && !(flags() & INVALID));
  CHECK((pair <= pair)[1] == 0 && flags() & INVALID);
  clear_flags();
  CHECK(!(pair_of_doubles < a) && flags() & INVALID);
  CHECK((unsigned long)&a - stack < 4096);
  return 0;
}
