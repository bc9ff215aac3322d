// `__builtin_longjmp` comes back with the caller's registers and the frame's pointers intact.
void *buffer[5];
volatile long one = 1;

__attribute__((noinline)) static void leave(void) {
  __asm__ volatile("li 14,0; li 28,0; li 29,0; li 30,0; xxlxor 31,31,31" : : : "r14", "r28", "r29", "r30", "fr31");
  __builtin_longjmp(buffer, 1);
}

__attribute__((noinline)) static long catcher(long size) {
  volatile char *grown = __builtin_alloca(size);
  _Alignas(64) volatile long aligned = 5;
  grown[0] = 2;
  if (__builtin_setjmp(buffer)) return grown[0] + aligned + size;
  leave();
  return 0;
}

__attribute__((noinline)) static long plain(long x) {
  if (__builtin_setjmp(buffer)) return x;
  leave();
  return 0;
}

int main(void) {
  long a = one, b = one + 1;
  double c = one;
  return catcher(a + 99) != 107 || plain(b) != 2 || a + b + c != 4;
}
