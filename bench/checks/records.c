/* A loop in `main` that checks the fields of records, and counts each kind of fault. */
#include "driver.h"

enum { COUNT = 4000 };

struct record {
    uint16_t kind, size;
    uint32_t owner, parent;
    int32_t balance;
    uint32_t spare;
} records[COUNT];

uint32_t faults[5];

int main(void) {
    for (int i = 0; i < COUNT; i++)
        records[i] = (struct record){mostly(2, 9), mostly(40, 999), mostly(i + 1, 0), mostly(0, i + 1), mostly(i, -5), 0};
    for (int round = 0; round < ROUNDS / COUNT; round++) {
        uint32_t limit = 500 + draw() % 100;
        for (const struct record *r = records; r < records + COUNT; r++) {
            if (r->kind != 2) faults[0]++;
            if (r->size > limit) faults[1]++;
            if (r->owner == 0) faults[2]++;
            if (r->owner == r->parent) faults[3]++;
            if (r->balance < 0) faults[4]++;
        }
        for (int kind = 0; kind < 5; kind++) note(faults[kind]);
    }
    return finish();
}
