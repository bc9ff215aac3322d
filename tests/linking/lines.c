// The test looks for these line numbers.
void sink(int);

static inline void inner(int x) {
    sink(x + 1);
    sink(0);
}

int outer(int x) {
    inner(x);
    return 3;
}
