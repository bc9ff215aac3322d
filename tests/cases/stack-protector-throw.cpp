// The unwinder trusts the saved return address, so a frame is checked before it throws, though it never returns.
#include <signal.h>
#include <string.h>
#include <unistd.h>

// flags: -fstack-protector-strong
static volatile int expecting;

static void on_abort(int) { _exit(expecting ? 0 : 2); }
static void *(*volatile fill)(void *, int, size_t) = memset;

struct Noted {
    ~Noted() { expecting = expecting; }
};

[[gnu::noinline]] static void overrun(size_t size) {
    char buffer[32];
    Noted noted;
    fill(buffer, 'x', size);
    throw 1;
}

int main() {
    signal(SIGABRT, on_abort);
    for (size_t size = 32; size <= 40; size += 8) {
        try {
            overrun(size);
        } catch (int) {
            expecting = 1;
            close(2);
        }
    }
    return 1;
}
