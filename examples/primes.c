/* Counts the primes below a million. scripts/example compiles this with brisel and runs it. */
#include <stdbool.h>
#include <stdio.h>

enum { LIMIT = 1000000 };
static bool composite[LIMIT];

int main(void) {
    int count = 0, last = 0;
    for (long n = 2; n < LIMIT; n++) {
        if (composite[n]) continue;
        count++;
        last = n;
        for (long multiple = n * n; multiple < LIMIT; multiple += n) composite[multiple] = true;
    }
    printf("%d primes below %d; the last is %d\n", count, LIMIT, last);
    return 0;
}
