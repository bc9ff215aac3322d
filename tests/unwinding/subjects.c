// A function with each kind of frame. The arguments 0, 1 and 2 take every path.
#define SUBJECT(name) __attribute__((section("subjects"))) long name(long x)
#define OPAQUE(value, kind) __asm__ volatile("" : "+" kind(value))
// Really changes a register of each kind that a call keeps.
#define CLOBBER()                                                                             \
    __asm__ volatile("li 14, 0; li 29, 0; xxlxor 15, 15, 15; vspltisb 21, 1; vspltisb 31, 1\n" \
                     "cmpd 2, 1, 1; cmpd 4, 1, 1" : : : "r14", "r29", "f15", "v21", "v31", "cr2", "cr4")

typedef int Lanes __attribute__((vector_size(16)));
long callee(long, ...);
static volatile long total;

SUBJECT(leaf) {
    CLOBBER();
    return x;
}

SUBJECT(wrapped) {
    if (__builtin_expect(x == 1, 0)) total += callee(x) * x;
    total += 3;
    if (__builtin_expect(x == 2, 0)) total -= callee(x) + callee(total) * x;
    return total;
}

SUBJECT(crowded) {
    double a = x * 0.5, b = a * a;
    Lanes c = {x, 1, 2, 3}, d = c * c;
    long e = x * x, f = e + total;
    for (int round = 0; round < 2; round++) {
        long got = callee(e);
        a += got * b, b /= a + 9, c += d, d ^= c + (int)got, e += f * got, f ^= e >> 3;
        OPAQUE(round, "r");
    }
    return a + b + c[1] + d[2] + e + f;
}

SUBJECT(large) {
    char buffer[40000];
    CLOBBER();
    return callee(x, buffer) + x;
}

SUBJECT(huge) {
    char buffer[300000];
    if (x == 0) return 0;
    CLOBBER();
    return callee(x, buffer) + x;
}

SUBJECT(few_pages) {
    char buffer[10000];
    return callee(x, buffer) + x;
}

SUBJECT(dynamic) {
    for (long size = 8; size < 9000; size *= 1000) {
        char buffer[size + x * 5000];
        CLOBBER();
        callee(x, buffer);
    }
    return x;
}

SUBJECT(aligned) {
    _Alignas(256) char buffer[600];
    CLOBBER();
    return callee(x, buffer) + x;
}

SUBJECT(aligned_dynamic_large) {
    _Alignas(8192) char buffer[70000];
    CLOBBER();
    return callee(x, buffer, __builtin_alloca(x * 3000)) + x;
}

SUBJECT(tail) {
    if (x == 0) return 7;
    CLOBBER();
    long got = callee(x);
    if (x == 1) return got + x;
    __attribute__((musttail)) return leaf(got);
}

long (*const all_subjects[])(long) = {leaf, wrapped, crowded, large, huge, few_pages, dynamic, aligned, aligned_dynamic_large, tail, 0};
