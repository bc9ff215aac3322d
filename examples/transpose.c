// Transposes an 8 by 8 matrix of bits, by swapping blocks of 1, 2 and 4 rows across the diagonal.
#include <stdint.h>

static uint64_t swap(uint64_t bits, uint64_t mask, int distance) {
    uint64_t difference = (bits ^ bits >> distance) & mask;
    return bits ^ difference ^ difference << distance;
}

uint64_t transpose(uint64_t bits) {
    bits = swap(bits, 0x00aa00aa00aa00aa, 7);
    bits = swap(bits, 0x0000cccc0000cccc, 14);
    return swap(bits, 0x00000000f0f0f0f0, 28);
}
