/* The step of an interpreter: a test of its tag, of its stack and of a pending signal. */
#include "driver.h"

struct machine {
    uint32_t tag, depth, pending, room;
    uint64_t sum;
};

OUT_OF_LINE void step(struct machine *m, uint32_t operand) {
    uint32_t tag = m->tag, depth = m->depth;
    m->sum += operand;
    if (tag != 3) note(tag);
    if (depth >= m->room) note(depth);
    if (m->pending) note(7);
    if (operand == 0) note(8);
}

int main(void) {
    struct machine m = {.room = 64};
    for (int round = 0; round < ROUNDS; round++) {
        uint32_t seed = mostly(0, draw());
        m.tag = 3 + (seed & 1), m.depth = 10 + (seed & 64), m.pending = seed & 4;
        step(&m, 1 - (seed >> 9 & 1));
    }
    checksum += m.sum;
    return finish();
}
