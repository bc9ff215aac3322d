// Calls marked `nomerge` keep return addresses of their own, though their blocks end alike.
static void *seen[2];
static volatile int next;

__attribute__((noinline, nomerge)) static void note(void) { seen[next++] = __builtin_return_address(0); }

__attribute__((noinline)) static void either(int first) {
    if (first) note();
    else note();
    next += 0;
}

int main(void) {
    either(next == 0);
    either(next == 0);
    return seen[0] == seen[1];
}
