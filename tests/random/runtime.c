// The fixed half of each random program. It runs every test on a few inputs, and prints a hash of what each left in
// memory. A test that crashes or never ends gets a line too, so the others still run.
#define _GNU_SOURCE
#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unwind.h>

enum { ROUNDS = 8, SECONDS_ALLOWED = 2 };

extern uint64_t input[32], memory[512], other[32], record[512];
extern const struct row {
    long number;
    void (*run)(void);
} tests[];

static uint64_t hash;
static sigjmp_buf next_test;

static void mix(uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 32;
}

void absorb(const unsigned char *bytes, long count) {
    while (count--) mix(*bytes++);
}

// Changes registers of every kind, as any callee may.
void clobber(void) {
#ifdef __powerpc64__
    __asm__ volatile(".irp r,0,3,4,5,6,7,8,9,10,11,12\nli \\r,-77\n.endr\n"
                     "mtctr 3\nmtxer 3\nmtcrf 0xc7,3\n"
                     ".irp r,0,1,2,3,4,5,6,7,8,9,10,11,12,13,32,33,34,35,36,37,38,39,40,41,42,43,44,45,46,47,48,49,50,51\n"
                     "mtvsrd \\r,3\nxxspltw \\r,\\r,1\n.endr");
#endif
}

static _Unwind_Reason_Code keep_going(int version, _Unwind_Action actions, _Unwind_Exception_Class kind,
                                      struct _Unwind_Exception *exception, struct _Unwind_Context *context, void *data) {
    if (actions & _UA_END_OF_STACK) abort();
    return _URC_NO_REASON;
}

// Enters the nearest landing pad, which need not resume.
void unwind(void) {
    static struct _Unwind_Exception exception;
    _Unwind_ForcedUnwind(&exception, keep_going, NULL);
    abort();
}

#ifdef __powerpc64__
// GCC's library has no conversions of `half` for POWER.
float __extendhfsf2(uint64_t half) {
    int exponent = half >> 10 & 31, fraction = half & 1023;
    float magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                      : exponent     ? ldexpf(1024 + fraction, exponent - 25)
                                     : ldexpf(fraction, -24);
    return half & 0x8000 ? -magnitude : magnitude;
}

uint16_t __truncdfhf2(double value) {
    int sign = signbit(value) ? 0x8000 : 0;
    if (isnan(value)) return sign | 0x7e00;
    if (fabs(value) >= 65520) return sign | 0x7c00;
    int exponent = fabs(value) < 0x1p-14 ? -14 : ilogb(value);
    return sign | (((exponent + 14) << 10) + (int)rint(ldexp(fabs(value), 10 - exponent)));
}

uint16_t __truncsfhf2(float value) { return __truncdfhf2(value); }

// The library's reads the FPSCR with an instruction that POWER8 takes for `mffs`, and QEMU 7.2's POWER8 for illegal.
_Float128 nearbyintf128(_Float128 value) { return rintf128(value); }
#endif

// Mostly values near the edges of some width.
static uint64_t any_word(void) {
    mix(1);
    uint64_t bits = hash, edge = (uint64_t)1 << ((8 << (hash >> 8 & 3)) - 1);
    mix(2);
    switch (hash % 8) {
    case 0: return bits % 4;
    case 1: return bits % 64 - 32;
    case 2: return edge - bits % 2;
    case 3: return (bits & 0x8080808080808080) - (bits >> 1 & 0x0101010101010101);
    default: return bits;
    }
}

static void stop(int signal) { siglongjmp(next_test, signal); }

static void run(const struct row *test, uint64_t (*images)[1024]) {
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_sec = SECONDS_ALLOWED}, NULL);
    hash = 0;
    for (int round = 0; round < ROUNDS; round++) {
        memcpy(memory, images[round], sizeof memory);
        memcpy(other, images[round] + 512, sizeof other);
        memcpy(input, images[round] + 544 + 4 * test->number, sizeof input);
        memset(record, 0, sizeof record);
        test->run();
        for (int index = 0; index < 512; index++) mix(memory[index]), mix(record[index]);
        for (int index = 0; index < 32; index++) mix(other[index]);
    }
}

int main(void) {
    static uint64_t images[ROUNDS][1024];
    static char spare_stack[1 << 16];
    for (int index = 0; index < ROUNDS * 1024; index++) images[index / 1024][index % 1024] = any_word();
    sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);
    for (const int *signal = (int[]){SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT, SIGVTALRM, 0}; *signal; signal++)
        sigaction(*signal, &(struct sigaction){.sa_handler = stop, .sa_flags = SA_ONSTACK}, NULL);
    for (const struct row *volatile test = tests; test->run; test++) {
        if (sigsetjmp(next_test, 1)) {
            printf("%ld crashed\n", test->number);
        } else {
            run(test, images);
            printf("%ld %016lx\n", test->number, hash);
        }
    }
}
