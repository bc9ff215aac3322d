// Guards against a stack protector that misses an overrun, or that fires without one.
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// flags: -fstack-protector-strong
static volatile int expecting;

static void on_abort(int signal) { _exit(expecting ? 0 : 2); }

__attribute__((noinline)) static void fill(char *buffer, size_t size) { memset(buffer, 'x', size); }
static void (*volatile filler)(char *, size_t) = fill;

__attribute__((noinline)) static int use_buffer(size_t size) {
    char buffer[32];
    filler(buffer, size);
    if (size == 1) return 7;
    return buffer[3];
}

int main(void) {
    signal(SIGABRT, on_abort);
    if (use_buffer(1) != 7 || use_buffer(32) != 'x') return 3;
    expecting = 1;
    close(2);
    use_buffer(48);
    return 1;
}
