// Three conditions with one source location: a random one, then one that is never true, and one that always is.
volatile int never, always = 1, sink;

#define CHECKS(x) if (x >> 63) { if (never) sink = 1; } if (always) sink = 2

__attribute__((noinline)) void checks(unsigned long x) { CHECKS(x); }

int main(void) {
  unsigned long state = 1;
  for (int i = 0; i < 4000; i++) checks(state = state * 6364136223846793005 + 1442695040888963407);
}
