#include <stdio.h>

struct point { int x; long y; unsigned flag : 3; enum { LEFT, RIGHT } side; const char *name; };
struct point origin = {1, 2, 5, RIGHT, 0};
volatile long sink;

__attribute__((noinline)) void observe(long value) { sink = value; }
__attribute__((noinline)) void fill(struct point *p) { *p = origin; p->y = sink; }

static inline __attribute__((always_inline)) long triple(long seed) {
    long tripled = seed * 3;
    observe(tripled);
    return tripled + sink;
}

__attribute__((noinline)) long work(int count) {
    struct point local;
    long total = 100;
    fill(&local);
    for (int i = 0; i < count; i++)
        total += triple(total + i);
    return total + local.x;
}

int main(void) {
    sink = 7;
    printf("%ld\n", work(sink - 4));
}
