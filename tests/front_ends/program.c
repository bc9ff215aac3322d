// A spread of C whose IR has changed between releases of LLVM. It prints what it computes.
#include <complex.h>
#include <math.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define OPAQUE __attribute__((noinline))
typedef int Lanes __attribute__((vector_size(16)));

static volatile int seed = 7;
int table[64];
extern int missing __attribute__((weak));
extern int absent(void) __attribute__((weak));
static _Thread_local long per_thread = 5;
static const char *const words[] = {"zero", "one", "two", "three"};

// These were constant expressions until LLVM 17, 18 or 19.
OPAQUE static long addresses(void) {
    long sum = (&missing != 0) + (absent ? absent() : 2) + ((uintptr_t)&table[1] & 3);
    sum += (int)((uintptr_t)&table[9] >> 2) - (int)((uintptr_t)table >> 2);
    sum += ((uintptr_t)&table[2] | 1) * 2 - ((uintptr_t)table << 1);
    return sum + ((double)(uintptr_t)table > 0) + (&missing == table ? 100 : 200) + (long)(uint8_t)((uintptr_t)table % 4);
}

OPAQUE static double loops(int count) {
    float halves[count];
    short small[64];
    int sum = 0, most = -1;
    for (int i = 0; i < count; i++) table[i] = i * seed % 13 - 4;
    for (int i = 0; i < count; i++) halves[i] = table[i] > 0 ? table[i] * 0.5f : 1;
    for (int i = 0; i < count; i++) small[count - 1 - i] = table[i] < 0 ? -table[i] : table[i];
    for (int i = 0; i < count; i++) sum += small[i] * table[i], most = table[i] > most ? table[i] : most;
    return sum + most + halves[seed];
}

OPAQUE static long variadic(int count, ...) {
    va_list list, copy;
    va_start(list, count);
    va_copy(copy, list);
    long sum = va_arg(copy, long);
    while (count--) sum += va_arg(list, long), sum += va_arg(list, double);
    va_end(copy);
    va_end(list);
    return sum;
}

OPAQUE static long atomics(void) {
    static _Atomic char byte = 3;
    static _Atomic long word;
    static _Atomic float real = 1;
    long expected = 0;
    atomic_fetch_xor_explicit(&byte, seed, memory_order_acq_rel);
    atomic_compare_exchange_strong(&word, &expected, 40);
    atomic_thread_fence(memory_order_seq_cst);
    real += 2;
    return byte + atomic_exchange(&word, 1) + (long)real + per_thread++;
}

OPAQUE static long builtins(unsigned x, double y) {
    int product;
    long sum = __builtin_clz(x) + __builtin_popcount(x) + __builtin_bswap16(x) + __builtin_rotateleft32(x, 30);
    sum += __builtin_mul_overflow((int)x, 1 << 30, &product) + __builtin_expect(x > 3, 1) + (x > 9) - (x < 9);
    sum += __builtin_isinf_sign(y) + __builtin_isnormal(y) + __builtin_flt_rounds() + __builtin_constant_p(x);
    sum += fmax(y, 2) + fabs(-y) + floor(y) + ldexp(y, x) + __builtin_powi(y, x) + lround(y) + creal((y + I) * (y - I));
    Lanes lanes = {x, 2, 3, 4};
    lanes = __builtin_shufflevector(lanes, lanes + 1, 7, 0, 5, 2);
    return sum + __builtin_reduce_max(lanes) + (long)((long double)y / 3 * 300) + ((__int128)x << 70) / 3 % 1000;
}

OPAQUE static int control(int x) {
    static const int offsets[] = {&&first - &&first, &&second - &&first};
    struct { char text[40]; unsigned bits : 3; } record = {"kept", 5}, copy;
    memcpy(&copy, &record, sizeof record);
    __asm__ goto("cmpwi %0,0\n\tbeq %l1" : : "r"(x) : "cr0" : first);
    goto *(&&first + offsets[x & 1]);
first:
    return 0;
second:
    switch (x) {
    case 1: return 10;
    case 3: return puts("three");
    case 5: return 14;
    case 7: return strlen(copy.text) + copy.bits + strlen(words[x & 3]);
    }
    __builtin_unreachable();
}

int main(void) {
    printf("%ld %g %ld ", addresses(), loops(seed * 9), variadic(2, 1L, 2.0, 3L, 4.0));
    printf("%ld %ld %d\n", atomics(), builtins(seed, seed / 2.0), control(seed));
}
