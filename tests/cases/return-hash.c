// flags: -mrop-protect
// A function that saves its return address stores a hash of it below its saved registers, and checks that.
enum { MASK = 0xfc1ffffe, HASHST = 0x7c0105a4, HASHCHK = 0x7c0105e4, BLR = 0x4e800020 };

__attribute__((weak)) long next(long x) { return x + 1; }
__attribute__((weak)) long guarded(long x) { return next(x) * x; }

static long offset_of(long word) { return -512 + (word & 1) * 256 + (word >> 21 & 31) * 8; }

int main(void) {
  long stored = 0, checked = 0;
  for (const unsigned *code = (const unsigned *)guarded; *code != BLR; code++) {
    if ((*code & MASK) == HASHST) stored = offset_of(*code);
    if ((*code & MASK) == HASHCHK) checked = offset_of(*code);
  }
  return stored > -8 || checked != stored || guarded(6) != 42;
}
