// One of everything that a linker treats specially. main.c checks it from outside.
#include <stdio.h>
#include <string.h>

int counter = 40;
long zeros[1000];
const char *const words[] = {"zero", "one", "two"};
__attribute__((visibility("hidden"))) int hidden_count = 7;
__attribute__((common)) int shared_common;
extern int absent __attribute__((weak));
extern int absent_function(void) __attribute__((weak));

int has_absent(void) { return &absent != 0 || absent_function != 0; }

__attribute__((noinline)) int bump(int by) { return counter += by + hidden_count; }
int bump_alias(int) __attribute__((alias("bump")));
int (*address_of_bump(void))(int) { return bump; }

__attribute__((weak)) int overridden(void) { return 1; }
int call_overridden(void) { return overridden() * 10; }

static int doubled(int x) { return 2 * x + hidden_count; }
static int (*choose(void))(int) { return doubled; }
int chosen(int) __attribute__((ifunc("choose")));

char order[8];
__attribute__((constructor(300))) static void second(void) { strcat(order, "b"); }
__attribute__((constructor)) static void third(void) { strcat(order, "c"); }
__attribute__((constructor(200))) static void first(void) { strcat(order, "a"); }
__attribute__((destructor)) static void last(void) { puts("finished"); }

__attribute__((section("registry"), used, retain)) static int five = 5, six = 6;
__attribute__((visibility("hidden"))) extern int __start_registry[], __stop_registry[];
int sum_registry(void) {
    int sum = 0;
    for (int *entry = __start_registry; entry != __stop_registry; entry++) sum += *entry;
    return sum;
}

int dispatch(int which, int x) {
    switch (which) {
    case 0: return x + counter;
    case 1: return x * 3;
    case 2: return x ^ 9;
    case 3: return x - 4;
    case 4: return x << 2;
    case 5: return x / 7;
    case 6: return -x;
    case 7: return x & 12;
    default: return 0;
    }
}

// Runs a string of digits: 1 adds one, 2 doubles, 0 stops.
int interpret(const char *program) {
    static const int distances[] = {&&stop - &&stop, &&increment - &&stop, &&twice - &&stop};
    static void *const addresses[] = {&&stop, &&increment, &&twice};
    int value = 0;
    goto *addresses[*program++ - '0'];
increment:
    value++;
    goto *(&&stop + distances[*program++ - '0']);
twice:
    value *= 2;
    goto *addresses[*program++ - '0'];
stop:
    return value;
}

double scale(double x) { return x * 1.25 + 0.1; }

#define TLS(model) __thread __attribute__((tls_model(model)))
TLS("global-dynamic") long general = 100;
TLS("initial-exec") int initial[4] = {1, 2, 3, 4};
static TLS("local-dynamic") short local;
long step_thread(void) { return ++general + ++initial[2] + ++local; }

int unused_variable = 1;
int unused_function(void) { return unused_variable; }
