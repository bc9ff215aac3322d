// Guards against merging tails that only look alike (calls and addresses differ in their relocations, not in their
// bits), and against copied or threaded blocks whose labels are left behind.
#define OPAQUE __attribute__((noinline))

static volatile long first, second, trace;

OPAQUE void left(long x) { trace = trace * 10 + x; }
OPAQUE void right(long x) { trace = trace * 10 + x + 5; }

OPAQUE __attribute__((minsize)) long lookalikes(int which) {
    switch (which) {
    case 0: left(1); first = 7; break;
    case 1: right(1); first = 7; break;
    case 2: left(1); second = 7; break;
    case 3: right(2); left(1); first = 7; break;
    case 4: left(2); right(1); second = 7; break;
    case 5: break;
    default: __builtin_unreachable();
    }
    return trace;
}

OPAQUE long interpret(const volatile unsigned char *code) {
    static void *const steps[] = {&&stop, &&add, &&twice, &&skip, &&same_as_skip};
    long value = 0;
    goto *steps[*code++];
add: value += 3; goto *steps[*code++];
twice: value *= 2; goto *steps[*code++];
same_as_skip: goto skip;
skip: goto *steps[*code++];
stop: return value;
}

int main(void) {
    static const long traces[] = {1, 6, 1, 71, 26, 0}, firsts[] = {7, 7, 0, 7, 0, 0}, seconds[] = {0, 0, 7, 0, 7, 0};
    for (volatile int i = 0; i < 6; i++) {
        first = second = trace = 0;
        if (lookalikes(i) != traces[i] || first != firsts[i] || second != seconds[i]) return 1 + i;
    }
    static const unsigned char program[] = {1, 3, 2, 4, 1, 2, 0};
    return interpret(program) == 18 ? 0 : 10;
}
