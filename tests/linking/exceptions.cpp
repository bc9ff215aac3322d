// Compiled twice, so that the inline functions are in both objects. With THROWER it throws, and otherwise it catches.
#include <cstdio>

struct Base { int code; };
struct Derived : Base {};

inline int destroyed;
struct Guard { ~Guard() { destroyed++; } };
void raise(int kind);

// Keeps values in callee-saved registers of every kind, which the unwinder has to restore.
__attribute__((noinline)) inline double guarded(int kind, double x, long n) {
    Guard guard;
    raise(kind);
    return x * n;
}
double through(int kind);

#ifdef THROWER
void raise(int kind) {
    if (kind == 1) throw 42;
    if (kind == 2) throw Derived{{7}};
    if (kind == 3) throw "text";
}

double through(int kind) {
    try {
        return guarded(kind, 1.5, 2) + guarded(0, 0.5, 2);
    } catch (int) {
        destroyed += 100;
        throw;
    }
}
#else
int main(int count, char **) {
    double half = count * 0.5;
    long big = count * 1000000007L;
    for (int kind = 0; kind < 4; kind++) {
        try {
            std::printf("returned %g", through(kind) + guarded(0, half, 2));
        } catch (int number) {
            std::printf("int %d", number);
        } catch (const Base &base) {
            std::printf("base %d", base.code);
        } catch (...) {
            std::printf("other");
        }
        std::printf(" %d %g %ld\n", destroyed, half += 1, big += kind);
    }
}
#endif
