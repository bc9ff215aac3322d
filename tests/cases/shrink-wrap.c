// Guards against a path that skips the prologue but not the epilogue, or the reverse, and against unwind tables that
// are wrong on either kind of path: a fault anywhere must unwind to the caller.
#define OPAQUE __attribute__((noinline))

static volatile long cell = 5, calls;

OPAQUE long helper(long x) { return calls++, x + 1; }

OPAQUE long early_return(long n, volatile long *fast, volatile long *slow) {
    if (n < 2) return *fast;
    long kept = helper(n);
    return helper(*slow) + kept + n;
}

OPAQUE long rejoins(long n, volatile long *fast, volatile long *slow) {
    if (n >= 2) n += helper(n) + helper(*slow);
    else n -= *fast;
    for (int i = 0; i < cell; i++) n += cell;
    return n - 25;
}

OPAQUE long in_loop(long n, volatile long *fast, volatile long *slow) {
    long sum = *fast;
    if (n < 2) return sum;
    for (long i = 0; i < n; i++)
        if (i & cell) sum += helper(*slow);
    return sum;
}

OPAQUE long by_table(long n, volatile long *fast, volatile long *slow) {
    switch (n) {
    case 0: return *fast + 1;
    case 1: return *fast;
    case 2: return cell * 3;
    case 3: return helper(*slow) + n + *fast;
    case 4: return cell ^ 9;
    default: return -cell;
    }
}

typedef long shape(long, volatile long *, volatile long *);

OPAQUE long enter(shape *function, long n, volatile long *fast, volatile long *slow) {
    return function(n, fast, slow) + cell - 5;
}

// Whether the call faults, and unwinding from there gets to `enter`.
int unwinds(shape *function, long n, volatile long *fast, volatile long *slow);

int main(void) {
    static shape *volatile shapes[] = {early_return, rejoins, in_loop, by_table};
    static const long fast[] = {5, -4, 5, 5}, slow[] = {13, 13, 11, 14};
    for (int i = 0; i < 4; i++) {
        if (enter(shapes[i], 1, &cell, &cell) != fast[i]) return 10 + i;
        if (enter(shapes[i], 3, &cell, &cell) != slow[i]) return 20 + i;
        if (!unwinds(shapes[i], 1, 0, &cell)) return 30 + i;
        if (!unwinds(shapes[i], 3, &cell, 0)) return 40 + i;
    }
    return 0;
}
