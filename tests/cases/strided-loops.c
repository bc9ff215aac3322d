// Addresses that move by a stride that is known only at run time, in either direction and with every kind of base.
#include <stdio.h>

#define LOOPS(name, how) \
    how static long name##_column(const int *a, long rows, long width, long column) { \
        long sum = 0; \
        for (long i = 0; i < rows; i++) sum = sum * 3 + a[i * width + column]; \
        return sum; \
    } \
    how static long name##_neighbours(const short *a, long first, long last, long width) { \
        long sum = 0; \
        for (long i = last; i > first; i -= 2) \
            sum = sum * 3 + a[(i - 1) * width] + 5 * a[i * width + 1] - a[i * width - 2] + a[(3 - i) * width + i]; \
        return sum; \
    } \
    how static long name##_diagonal(unsigned char *to, const int *from, int count, int width, int other) { \
        long sum = 0; \
        for (int i = 1; i < count; i++) { \
            to[i * width + i] = from[i * other] + from[i]; \
            if (from[i] & 3) sum += to[(i - 1) * width + i - 1]; \
        } \
        return sum; \
    }

LOOPS(fast, __attribute__((noinline)))
LOOPS(plain, __attribute__((noinline, optnone)))

static int ints[4000];
static short shorts[4000];
static unsigned char bytes[2][4000];

int main(void) {
    for (unsigned i = 0; i < 4000; i++) shorts[i] = ints[i] = i * 2654435761u >> 9;
    int wrong = 0;
    for (volatile int width = -9; width <= 9; width++) {
        for (volatile int count = 0; count < 20; count++) {
            wrong += fast_column(ints + 2000, count, width, count) != plain_column(ints + 2000, count, width, count);
            wrong += fast_neighbours(shorts + 2000, -width, count, width) !=
                     plain_neighbours(shorts + 2000, -width, count, width);
            wrong += fast_diagonal(bytes[0] + 2000, ints + 2000, count, width, 4 - width) !=
                     plain_diagonal(bytes[1] + 2000, ints + 2000, count, width, 4 - width);
        }
    }
    if (wrong) printf("%d wrong\n", wrong);
    return wrong != 0;
}
