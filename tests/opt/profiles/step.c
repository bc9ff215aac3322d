// One site, which is true for a quarter of the numbers. STEP names the function.
static volatile int sink;

// The runtime must reach the C library's `open`, not this one.
__attribute__((noinline)) static void open(int i) { sink = i; }

void STEP(int i) {
  if (i % 4 == 0) open(i);
}
