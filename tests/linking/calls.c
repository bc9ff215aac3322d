// Compiled twice, by two compilers: with CALLER it passes and checks what the other copy receives and returns.
#include <stdarg.h>
#include <stdio.h>

typedef int vector __attribute__((vector_size(16)));
typedef struct { float x, y, z; } floats;
typedef struct { double d[8]; } doubles;
typedef struct { char c[3]; } tiny;
typedef struct { long a; int b; } pair;
typedef struct { long l[12]; } large;
typedef struct { vector a, b; } vectors;

signed char narrow(signed char, unsigned short, int, unsigned);
long many(long, long, long, long, long, long, long, long, int, short, long);
double mixed(float, int, double, floats, doubles, float, double, long);
floats rotate(floats);
pair combine(tiny, pair, large);
large fill(long);
vectors swap(int, vectors, vector);
__int128 wide(int, __int128, __int128);
long double precise(long double, double, long double);
double variadic(int, ...);
long apply(long (*)(long), long);

#ifdef CALLER
static int failures;
#define CHECK(condition) (condition) || (printf("line %d\n", __LINE__), failures++)

long bias = 5;
static long biased(long x) { return x + bias; }

int main(void) {
    CHECK(narrow(-1, 65535, -70000, 4000000000u) == -2);
    CHECK(many(1, 2, 3, 4, 5, 6, 7, 8, -9, -10, 11) == 1 + 2 + 3 + 4 + 5 + 6 + 7 + 8 - 900 - 10000 + 110000);
    floats f = {1, 2, 3};
    CHECK(mixed(0.5f, 1, 0.25, f, (doubles){{1, 2, 3, 4, 5, 6, 7, 8}}, 16, 32, 64) == 124.75);
    f = rotate(f);
    CHECK(f.x == 2 && f.y == 3 && f.z == 1);
    large l = fill(100);
    pair p = combine((tiny){{1, 2, 3}}, (pair){10, -20}, l);
    CHECK(l.l[5] == 105 && p.a == 124 && p.b == 81);
    vectors v = swap(1, (vectors){{1, 2, 3, 4}, {5, 6, 7, 8}}, (vector){10, 20, 30, 40});
    CHECK(v.a[0] == 15 && v.a[3] == 48 && v.b[1] == 3);
    CHECK(wide(3, (__int128)1 << 100, -1) == ((__int128)3 << 100) - 1);
    CHECK(precise(1, 2, 0x1p-80L) - 2 == 0x1p-80L);
    CHECK(variadic(5, 1, 0.5, 2, 0.5, 3, 0.5, 4, 0.5, 5, 0.25) == 6.25);
    CHECK(apply(biased, 1) == 11);
    return failures;
}
#else
signed char narrow(signed char a, unsigned short b, int c, unsigned d) {
    return (long)a + b + c + d == 3999995534 ? -2 : 0;
}
long many(long a, long b, long c, long d, long e, long f, long g, long h, int i, short j, long k) {
    return a + b + c + d + e + f + g + h + 100 * i + 1000 * j + 10000 * k;
}
double mixed(float a, int b, double c, floats d, doubles e, float f, double g, long h) {
    return a + b + c + d.z + e.d[7] + f + g + h;
}
floats rotate(floats f) { return (floats){f.y, f.z, f.x}; }
pair combine(tiny t, pair p, large l) { return (pair){t.c[2] + p.a + l.l[11], t.c[0] + p.b + l.l[0]}; }
large fill(long first) {
    large l;
    for (int i = 0; i < 12; i++) l.l[i] = first + i;
    return l;
}
vectors swap(int n, vectors v, vector w) { return (vectors){v.b + w, v.a + n}; }
__int128 wide(int n, __int128 a, __int128 b) { return n * a + b; }
long double precise(long double a, double b, long double c) { return a * b + c; }
double variadic(int count, ...) {
    va_list list;
    va_start(list, count);
    double sum = 0;
    while (count--) {
        int factor = va_arg(list, int);
        sum += factor * va_arg(list, double);
    }
    va_end(list);
    return sum;
}
long apply(long (*function)(long), long x) { return function(function(x)); }
#endif
