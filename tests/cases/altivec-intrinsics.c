// One of each shape of `llvm.ppc.*` intrinsic.
#include <altivec.h>
#define CHECK(condition) do { if (!(condition)) return __LINE__; } while (0)

volatile vector int a = {1, -2, 0x7fffffff, 4}, b = {1, 5, 1, -4};
volatile vector unsigned char order = {3, 2, 1, 0, 16, 17, 18, 19, 4, 5, 6, 7, 28, 29, 30, 31};
volatile vector double two = {2, 4};
volatile vector unsigned __int128 ones = {-1};
volatile unsigned long bits = 0x8000000000000001;
_Alignas(16) int memory[8] = {1, 2, 3, 4, 5, 6, 7, 8};
volatile int offset = 20;

int main(void) {
  vec_mtvscr((vector int){0});
  CHECK(vec_all_eq(vec_adds(a, b), ((vector int){2, 3, 0x7fffffff, 0})));
  CHECK(((vector int)vec_mfvscr())[0] == 1);
  CHECK(vec_any_eq(a, b) && !vec_all_eq(a, b) && vec_any_ne(a, b) && !vec_all_ne(a, b));
  CHECK(vec_all_eq(vec_perm(a, b, order), ((vector int){1 << 24, 1, -2, -4})));
  CHECK(vec_ctf(b, 1)[1] == 2.5f && vec_all_gt(two, ((vector double){1, 3})));
  CHECK(vec_nmsub(two, two, two)[1] == -12 && __builtin_ppc_fnmsub(two[0], two[1], 1) == -7);
  CHECK(vec_ld(offset, memory)[0] == 5 && vec_lde(offset, memory)[1] == 6);
  CHECK(vec_vsx_ld(offset - 16, memory)[3] == 5);
  vec_st(b, offset, memory);
  CHECK(memory[5] == 5 && memory[7] == -4);
  vec_vsx_st(a, offset - 16, memory);
  CHECK(memory[1] == 1 && memory[2] == -2);
  vec_dst(memory, 0, 1);
  vec_dssall();
  CHECK(vec_addc(ones, ones)[0] == 1);
  CHECK(vec_pmsum_be((vector unsigned)b, (vector unsigned)b)[0] == 16);
  CHECK(__builtin_bpermd(0x003f010101010101, bits) == 0xc0);
  CHECK(__builtin_divdeu(1, bits) == 1);
  __builtin_dcbf(memory);
  __builtin_ppc_lwsync();
  __builtin_ppc_sync();
  return 0;
}
