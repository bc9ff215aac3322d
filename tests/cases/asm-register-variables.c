// An output that names the same register as an input holds that input, though the IR does not tie the two.
__attribute__((noinline)) static double through(long n, double x) {
    register long a __asm__("r20") = n + 1;
    register long b __asm__("r5") = 40;
    register double c __asm__("f20") = x * 2;
    __asm__ volatile("" : "+r"(a), "+r"(b), "+f"(c));
    return a + b + c;
}

int main(void) {
    volatile long n = 1;
    return through(n, n) != 44;
}
