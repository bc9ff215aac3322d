/* What the programs with chains of biased checks share. */
#include <stdint.h>
#include <stdio.h>

#define OUT_OF_LINE __attribute__((noinline))

enum { ROUNDS = 200000 };

static uint64_t state = 1, checksum;

static inline uint32_t draw(void) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return state >> 32;
}

/* `rare` about once in 1,024 calls, and otherwise `usual`. It has no branch of its own. */
OUT_OF_LINE static uint32_t mostly(uint32_t usual, uint32_t rare) {
    uint32_t is_rare = (uint32_t)((int32_t)((draw() & 1023) - 1) >> 31);
    __asm__("" : "+r"(is_rare));
    return usual ^ ((usual ^ rare) & is_rare);
}

OUT_OF_LINE static void note(uint32_t event) { checksum = checksum * 31 + event; }

static inline int finish(void) { return printf("%016llx\n", (unsigned long long)checksum) < 0; }
