/* Checks within checks, with one that is not biased among them. */
#include "driver.h"

OUT_OF_LINE void render(uint32_t style, uint32_t width, uint32_t parity) {
    if (style & 1) {
        note(1);
        if (style & 2) note(2);
        if (width < 100) note(3);
    }
    if (parity & 1) note(4);
    if (style & 8) {
        note(5);
    } else {
        note(width);
        note(6);
    }
}

int main(void) {
    for (int round = 0; round < ROUNDS; round++) {
        uint32_t seed = mostly(0, draw());
        render(11 ^ (seed & 11), 80 + (seed & 64), draw());
    }
    return finish();
}
