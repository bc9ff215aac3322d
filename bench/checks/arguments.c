/* Checks of unrelated arguments, each with an early return. */
#include "driver.h"

OUT_OF_LINE static int refuse(int code) {
    note(code);
    return -code;
}

OUT_OF_LINE int transfer(int file, uint32_t length, uint32_t mode, uint32_t offset) {
    if (file < 0) return refuse(1);
    if (length > 5000) return refuse(2) - 1;
    if (mode == 0) return refuse(3) - 2;
    if (offset & 7) return refuse(4) * 3;
    return file + length * mode + offset;
}

int main(void) {
    for (int round = 0; round < ROUNDS; round++) {
        uint32_t seed = mostly(0, draw());
        checksum += transfer(3 - (seed & 4), 100 + (seed & 8192), 1 - (seed >> 4 & 1), 64 + (seed >> 6 & 1));
    }
    return finish();
}
