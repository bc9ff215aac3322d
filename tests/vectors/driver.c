// Calls each probe on seeded operands, and prints its name and a hash of all that it wrote.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { ROUNDS = 48, OPERANDS = 4, BYTES = 256 };

// `kinds` has a letter for the lanes of the result, and then for those of each operand: see `lane_size`.
extern const struct probe {
  const char *name, *kinds;
  void (*run)(void *operands, void *result);
} probes[];

static _Alignas(128) unsigned char operands[OPERANDS][BYTES], result[BYTES];
static uint64_t state;

static uint64_t next(void) {
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (state ^ state >> 29) * 0xbf58476d1ce4e5b9u ^ state >> 32;
}

static unsigned below(unsigned limit) { return (next() >> 32) % limit; }

// Integers are b, s, w, l and o; floats are h, f, d and q.
static int lane_size(char kind) {
  return kind == 'b' ? 1 : strchr("sh", kind) ? 2 : strchr("wf", kind) ? 4 : strchr("ld", kind) ? 8 : 16;
}

static double any_float(void) {
  static const double special[] = {0.0, -0.0, 1, -1, 0.5, -2.5, INFINITY, -INFINITY, NAN,
                                   1e-40, -1e-40, 1e-310, -1e-310, 65520, 3e-8};
  if (below(4) == 0) return special[below(sizeof special / sizeof *special)];
  int exponent = below(2) ? (int)below(16) - 64 : (int)below(100) - 90;
  return ldexp((int64_t)next(), exponent);
}

static void fill_lane(unsigned char *lane, char kind) {
  int size = lane_size(kind);
  if (kind == 'f') memcpy(lane, &(float){any_float()}, size);
  else if (kind == 'd') memcpy(lane, &(double){any_float()}, size);
  else if (kind == 'q') memcpy(lane, &(_Float128){any_float()}, size), lane[0] = lane[13] & 1 ? next() : 0;
  else {
    unsigned __int128 bits = next(), sign = (unsigned __int128)1 << (8 * size - 1);
    bits = bits << 64 | next();
    unsigned __int128 digits = ~(unsigned __int128)0 / 15 * 7;
    // The last is a positive packed decimal number.
    unsigned __int128 choices[] = {0, -1, sign, sign - 1, bits % 20, bits >> bits % 127, (bits & digits) << 4 | 12};
    unsigned choice = below(14);
    memcpy(lane, choice < 7 ? &choices[choice] : &bits, size);
  }
}

// The sign and payload of a NaN are not defined.
static void unify_nan(unsigned char *lane, char kind) {
  int size = lane_size(kind), exponent = kind == 'h' ? 5 : kind == 'f' ? 8 : kind == 'd' ? 11 : 15;
  unsigned __int128 bits = 0;
  memcpy(&bits, lane, size);
  if (bits << (129 - 8 * size) > ~(unsigned __int128)0 << (128 - exponent)) memset(lane, 0xff, size);
}

// Chosen once for each kind, since filling takes longer than the probes do.
static unsigned char *lanes_of(char kind) {
  static unsigned char pools[26][ROUNDS * OPERANDS * BYTES], is_filled[26];
  unsigned char *pool = pools[kind - 'a'];
  int size = lane_size(kind);
  if (is_filled[kind - 'a']) return pool;
  is_filled[kind - 'a'] = 1;
  state = kind;
  for (int at = 0; at < ROUNDS * OPERANDS * BYTES; at += size) {
    // Some lanes equal those of the operand before, and in some rounds all do.
    int round = at / (OPERANDS * BYTES);
    if (at / BYTES % OPERANDS && (round % 16 == 0 || below(8) == 0)) memcpy(pool + at, pool + at - BYTES, size);
    else fill_lane(pool + at, kind);
  }
  return pool;
}

int main(void) {
  for (const struct probe *probe = probes; probe->name; probe++) {
    uint64_t hash = 0, word;
    char kind = probe->kinds[0];
    for (int round = 0; round < ROUNDS; round++) {
      for (int index = 0; probe->kinds[index + 1]; index++)
        memcpy(operands[index], lanes_of(probe->kinds[index + 1]) + (round * OPERANDS + index) * BYTES, BYTES);
      memcpy(result, lanes_of('b') + round * BYTES, BYTES);
#ifdef __powerpc__
      __asm__ volatile("mtfsf 255,%0; mtvscr %1" ::"d"(0.0), "v"((__vector int){0}) : "memory");
#endif
      probe->run(operands, result);
      if (strchr("hfdq", kind))
        for (int at = 0; at < BYTES / 2; at += lane_size(kind)) unify_nan(result + at, kind);
      for (int at = 0; at < BYTES; at += 8) {
        memcpy(&word, result + at, 8);
        hash = (hash ^ hash >> 31 ^ word) * 0x9e3779b97f4a7c15u;
      }
    }
    printf("%s: %016lx\n", probe->name, hash);
  }
}
