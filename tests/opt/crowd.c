// Calls `step` 1,000 times before a fork, 1,000 times in the child, and 1,000 times in each of four threads.
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>

int fork(void);
volatile int sink;

// The runtime must reach the C library's `open`, not this one.
__attribute__((noinline)) static void open(int i) { sink = i; }

__attribute__((noinline)) void step(int i) {
  if (i % 4 == 0) open(i);
}

static void *work(void *unused) {
  for (int i = 0; i < 1000; i++) step(i);
  return unused;
}

__attribute__((destructor)) static void last(void) { sink = 0; }

int main(void) {
  work(0);
  if (fork() == 0) {
    work(0);
    exit(0);
  }
  pthread_t threads[4];
  for (int i = 0; i < 4; i++) pthread_create(&threads[i], 0, work, 0);
  for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
  wait(0);
}
