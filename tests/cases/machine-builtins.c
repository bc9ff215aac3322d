// flags: -ftrap-function=trapped -fpatchable-function-entry=2,0,patches -mlongcall
// Builtins and options that reach into the machine, and the calling conventions that clang accepts.
#include <stdlib.h>
#include <string.h>

#define OPAQUE __attribute__((noinline))

register char *thread __asm__("r13");
extern void *__start_patches[], *__stop_patches[];
static int is_trap_expected;

void trapped(void) { exit(!is_trap_expected); }

OPAQUE static void move_thread(long distance) { thread += distance; }
OPAQUE static void *caller_stack(void) { return __builtin_dwarf_cfa(); }

// A collector finds its callers' registers in its own frame.
OPAQUE static int is_on_stack(long complement) {
    __builtin_unwind_init();
    int found = 0;
    for (volatile long *word = __builtin_frame_address(0); word < (long *)__builtin_dwarf_cfa(); word++) {
        found |= ~*word == complement;
    }
    return found;
}

OPAQUE __attribute__((swiftcall)) long swift(long x, __attribute__((swift_context)) long *context,
                                             __attribute__((swift_error_result)) long **error) {
    *error = context;
    return x + *context;
}

int main(int count, char **words) {
    char *before = thread;
    move_thread(16);
    char *moved = thread;
    move_thread(-16);
    if (moved != before + 16 || thread != before) return 1;
    if (caller_stack() != __builtin_frame_address(0)) return 2;
    register long kept __asm__("r20") = 0x1234567;
    __asm__ volatile("" : "+r"(kept));
    if (!is_on_stack(~0x1234567L)) return 3;
    __asm__ volatile("" : : "r"(kept));
    long context = 5, *error = 0;
    if (swift(count, &context, &error) != 6 || error != &context) return 4;
    if (__stop_patches - __start_patches < 5 || strlen(words[0]) == 0) return 5;
    is_trap_expected = 1;
    __builtin_trap();
}
