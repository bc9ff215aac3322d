// The three links of a chain from `catch` to `throw`. Each compiler builds them once, under the name in LINKS.
#include "links.h"

namespace {
struct Guard {
    long *count;
    ~Guard() { ++*count; }
};

[[gnu::noinline]] void fail(long *count) throw(Failure) {
    Guard guard{count};
    throw Failure{5};
}

// Overwrites the registers that the catcher counts on.
void relay(Step *next, long *count) {
    Guard guard{count};
    __asm__ volatile("li 28, 0; xxlxor 30, 30, 30; vspltisb 30, 0" : : : "r28", "fr30", "v30");
    try {
        next(count);
    } catch (double) {
        *count = -100;
    }
}

long handle(Relay *through, Step *last) {
    typedef int Lanes __attribute__((vector_size(16)));
    register long word __asm__("r28") = 100;
    register double real __asm__("fr30") = 1000;
    register Lanes lanes __asm__("v30") = {0, 10000};
    long count = 0;
    __asm__ volatile("" : "+r"(word), "+f"(real), "+v"(lanes));
    try {
        through(last, &count);
    } catch (const Failure &failure) {
        count += 10 * failure.code;
    }
    __asm__ volatile("" : "+r"(word), "+f"(real), "+v"(lanes));
    return count + word + real + lanes[1];
}
}

extern "C" const Links LINKS = {handle, relay, fail};
