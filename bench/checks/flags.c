/* Bits of one word, each guarding a call: the case that LLVM's pass was made for. */
#include "driver.h"

OUT_OF_LINE void dispatch(uint32_t flags) {
    if (flags & 1) note(1);
    if (flags & 2) note(2);
    if (flags & 16) note(3);
    if (flags & 4) note(4);
    if (flags & 256) note(5);
}

int main(void) {
    for (int round = 0; round < ROUNDS; round++) dispatch(mostly(7, draw()));
    return finish();
}
