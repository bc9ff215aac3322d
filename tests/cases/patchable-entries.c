// Each patchable function has its `nop`s and is listed.
enum { NOP = 0x60000000 };
extern unsigned *__start___patchable_function_entries[], *__stop___patchable_function_entries[];

__attribute__((patchable_function_entry(3, 1), noinline)) int around(int x) { return x + 1; }
__attribute__((patchable_function_entry(1), noinline)) int after(int x) { return x + 2; }

int main(void) {
  unsigned **list = __start___patchable_function_entries;
  if (__stop___patchable_function_entries - list != 2) return 1;
  if (list[0] + 1 != (unsigned *)around || list[1] != (unsigned *)after) return 2;
  if (list[0][0] != NOP || list[0][2] != NOP || list[0][3] == NOP || list[1][0] != NOP || list[1][1] == NOP) return 3;
  return around(list[1][0]) - after(list[1][0]) != -1;
}
