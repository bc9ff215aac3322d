// With VARIABLES, thread-local variables for another object to use. Otherwise a use of each model, in two threads.
#ifdef VARIABLES
_Thread_local long general = 1, initial = 100;
#else
#include <pthread.h>
#include <stdio.h>

#define MODEL(name) _Thread_local __attribute__((tls_model(name)))
extern MODEL("global-dynamic") long general;
extern MODEL("initial-exec") long initial;
static MODEL("local-dynamic") long local = 10;
static MODEL("local-dynamic") char far[70000];
static MODEL("local-exec") long exec = 1000;

__attribute__((noinline)) void *step(void *by) {
    long sum = general + local + initial + exec + far[69999];
    general += (long)by, local += (long)by, initial += (long)by, exec += (long)by, far[69999 * (long)by]++;
    return (void *)sum;
}

int main(void) {
    pthread_t thread;
    void *first = step((void *)1), *other;
    pthread_create(&thread, 0, step, (void *)1);
    pthread_join(thread, &other);
    printf("%ld %ld %ld\n", (long)first, (long)other, (long)step(0));
}
#endif
