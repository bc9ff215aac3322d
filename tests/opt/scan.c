// Two hot loops whose conditions are both true half the time: one at random, one in long runs.
// The argument says how often to repeat them.
#include <stdio.h>
#include <stdlib.h>

enum { N = 100000 };
unsigned keys[N], kept[N], left[N + 1], right[N + 1], merged[N];

__attribute__((noinline)) unsigned long filter(unsigned limit) {
  unsigned long count = 0;
  for (unsigned long i = 0; i < N; i++)
    if (keys[i] < limit) kept[count++] = i;
  return count;
}

__attribute__((noinline)) void merge(void) {
  for (unsigned long i = 0, j = 0, k = 0; k < N; k++)
    merged[k] = left[i] <= right[j] ? left[i++] : right[j++];
}

int main(int argc, char **argv) {
  unsigned long state = 1, lengths[2] = {0, 0};
  for (unsigned i = 0; i < N; i++) {
    state = state * 6364136223846793005 + 1442695040888963407;
    keys[i] = state >> 48;
    unsigned side = i / 500 % 2;
    (side ? right : left)[lengths[side]++] = i;
  }
  left[lengths[0]] = right[lengths[1]] = N;
  unsigned long count = 0, sum = 0;
  for (int rounds = argc > 1 ? atoi(argv[1]) : 1; rounds > 0; rounds--) {
    merge();
    count = filter(keys[7] % 16 + 32768);
  }
  for (unsigned i = 0; i < N; i++) sum = sum * 31 + merged[i] + kept[i];
  printf("%lu %lx\n", count, sum);
}
