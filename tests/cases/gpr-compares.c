// Compares and selects of every width, against the same tests made by branches.
#include <stdint.h>

#define TYPES(X) X(int8_t) X(uint8_t) X(int16_t) X(uint16_t) X(int32_t) X(uint32_t) X(int64_t) X(uint64_t)
#define SHAPES(X, T)                                                                                                   \
    X(T, less, a < b, 1, 0) X(T, at_least, a >= b, -1, 0) X(T, equal, a == 87, 5, 4) X(T, range, (T)(a - 10) < 20, 8, 0) \
    X(T, both, (a > 1) & (b != 0), 1, 0) X(T, count, a >= b, (T)(b + 1u), b) X(T, bit, a & 64, a, -1)                  \
    X(T, least, a < b, a, b) X(T, order, a < b, -1, a > b) X(T, floats, (double)a < (double)b, 3, 2)

static volatile int opaque;
#define DEFINE(T, name, test, yes, no)                                                                                 \
    __attribute__((noinline)) T name##_##T(T a, T b) { return (test) ? (yes) : (no); }                                 \
    __attribute__((noinline)) T slow_##name##_##T(T a, T b) {                                                          \
        if (test) {                                                                                                    \
            opaque = 1;                                                                                                \
            return yes;                                                                                                \
        }                                                                                                              \
        return no;                                                                                                     \
    }
#define DEFINE_ALL(T) SHAPES(DEFINE, T)
TYPES(DEFINE_ALL)

#define CHECK(T, name, test, yes, no)                                                                                  \
    if ((int64_t)name##_##T(x, y) != (int64_t)slow_##name##_##T(x, y)) return 1;
#define CHECK_ALL(T) SHAPES(CHECK, T)

int main(void) {
    static volatile int64_t edges[] = {0, 1, 2, -1, 10, 29, 30, 87, 127, 128, 0x7fff, 0x8000, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN};
    for (int i = 0; i < 256; i++) {
        int64_t x = edges[i / 16], y = edges[i % 16];
        TYPES(CHECK_ALL)
    }
    return 0;
}
