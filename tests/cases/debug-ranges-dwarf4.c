// Guards against failing on a DWARF 4 unit of one function, in which an inlined call's code is in several pieces.
// flags: -gdwarf-4 -gline-tables-only
static volatile int cell;

static inline int bump(int by) {
    if (__builtin_expect(cell > 100, 0)) cell = by * cell, cell = 0;
    return cell += by;
}

int main(void) {
    int first = bump(2);
    cell = 5;
    return first + bump(3) - 10;
}
