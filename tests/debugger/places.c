struct pair { long low, high; };
volatile long sink;
__thread int per_thread = 41;

__attribute__((noinline)) void stop(void *p) { __asm__ volatile("" : : "r"(p) : "memory"); }

__attribute__((noinline)) long places(long count, long given, double scale, long *base) {
    long lengths[count];
    struct pair split = {given * 3, 9};
    long *inner = base + count + 1;
    _Bool is_odd = count & 1;
    for (int i = 0; i < count; i++) lengths[i] = sink + i;
    per_thread++;
again:
    stop(lengths);
    if (sink == 99) goto again;
    return split.low + *inner + is_odd + given + scale + count;
}

__attribute__((noinline)) void shared(void) {
    { long first[4] = {sink, 2, 3, 4}; stop(first); }
    { long second[4] = {5, 6, sink, 8}; stop(second); }
    sink = 7;
}

// The multiplications start the longest chain, so they are scheduled before the lines above them.
__attribute__((noinline)) long scheduled(long a, long b, long *restrict out) {
    long x = a;
    out[0] = x;
    x = b;
    out[2] = x;
    x = a * b;
    out[4] = x * x * b;
    return a;
}

int main(void) {
    static long numbers[8] = {10, 11, 12, 13, 14};
    sink = 7;
    places(sink - 4, sink + 1, sink / 2.0, numbers);
    shared();
    scheduled(sink, sink + 4, numbers);
    stop(numbers);
}
