// Stops the code in the section `subjects` at each of its instructions, as a signal would, and unwinds from there with
// the system's unwinder. Every register that a call keeps must come back. It prints how many stops it made.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unwind.h>

typedef long Subject(long);
struct Registers {
    long vectors[12][2], floats[18], words[18], conditions, stack;
} __attribute__((aligned(16)));

extern Subject *const all_subjects[];
extern unsigned __start_subjects[], __stop_subjects[], stop[], landing[];
// Calls the subject with `before` in the registers. Returns whether it was unwound.
int observe(long argument, Subject *subject, struct Registers *before, struct Registers *after);
unsigned *place;

__asm__(".macro move_all vector, float, word, base\n"
        "  .set n, 0; .rept 18\n"
        "    .if n < 12; li 0, 16 * n; \\vector 20 + n, \\base, 0; .endif\n"
        "    \\float 14 + n, 192 + 8 * n(\\base); \\word 14 + n, 336 + 8 * n(\\base)\n"
        "  .set n, n + 1; .endr\n"
        ".endm\n"
        ".pushsection .text\n"
        "observe: .cfi_startproc; .cfi_personality 0x1b, personality\n"
        "  mflr 0; std 0, 16(1); mfcr 0; stw 0, 8(1); stdu 1, -576(1); .cfi_def_cfa_offset 576; .cfi_offset 65, 16\n"
        "  std 2, 32(1); std 6, 40(1); addi 7, 1, 48; move_all stvx, stfd, std, 7\n"
        "  move_all lvx, lfd, ld, 5; ld 0, 480(5); mtcr 0; std 1, 488(5)\n"
        "  mr 12, 4; mtctr 12; bctrl; li 3, 0; b 1f\n"
        "landing: li 3, 1\n"
        "1: ld 2, 32(1); ld 6, 40(1); move_all stvx, stfd, std, 6\n"
        "  mfcr 0; rlwinm 0, 0, 0, 8, 19; std 0, 480(6); std 1, 488(6)\n"
        "  addi 7, 1, 48; move_all lvx, lfd, ld, 7\n"
        "  addi 1, 1, 576; lwz 0, 8(1); mtcr 0; ld 0, 16(1); mtlr 0; blr\n"
        ".cfi_endproc\n"
        // A frame like a signal's: it spares the red zone, holds the volatile registers, and has `place` in column 67.
        "stop: .cfi_startproc; .cfi_signal_frame; .cfi_return_column 67\n"
        "  stdu 1, -1024(1); .cfi_def_cfa_offset 1024\n"
        "  .irp r, 0, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12; std \\r, 48 + 8 * \\r(1); .cfi_rel_offset \\r, 48 + 8 * \\r; .endr\n"
        "  mflr 0; std 0, 32(1); .cfi_rel_offset 65, 32\n"
        "  bl 2f; 2: mflr 2; addis 2, 2, .TOC.-2b@ha; addi 2, 2, .TOC.-2b@l\n"
        "  addis 3, 2, place@toc@ha; ld 3, place@toc@l(3); std 3, 40(1); .cfi_rel_offset 67, 40\n"
        "  addi 3, 1, 160; li 4, 1024 - 288 - 160; bl unwind; nop\n"
        ".cfi_endproc\n"
        ".popsection");

static void fail(int signal) {
    fprintf(stderr, "wrong at subjects+%#lx (signal %d)\n", 4 * (place - __start_subjects), signal);
    _Exit(1);
}

void unwind(char *unprotected, size_t size) {
    static struct _Unwind_Exception exception;
    memset(unprotected, 0xee, size);
    _Unwind_RaiseException(&exception);
    fail(0);
}

int personality(int version, int actions, long class, void *exception, struct _Unwind_Context *context) {
    if (actions & _UA_SEARCH_PHASE) return _URC_HANDLER_FOUND;
    _Unwind_SetIP(context, (_Unwind_Ptr)landing);
    return _URC_INSTALL_CONTEXT;
}

long callee(long value, ...) { return value + 1; }

// The values are new each time, so that what an earlier run left on the stack does not pass for a saved register.
static int is_stopped(Subject *subject, long argument) {
    struct Registers before, after;
    for (int i = 0; i < sizeof before / sizeof(int); i++) ((int *)&before)[i] = rand();
    before.conditions &= 0xfff000;
    int stopped = observe(argument, subject, &before, &after);
    if (memcmp(&before, &after, sizeof before)) fail(0);
    return stopped;
}

static void replace(unsigned word) {
    *place = word;
    __builtin___clear_cache(place, place + 1);
}

int main(void) {
    const unsigned nop = 0x60000000, branch = 0x48000000, prefix = 1;
    char *page = (char *)((long)__start_subjects & -4096);
    if (mprotect(page, (char *)__stop_subjects - page, PROT_READ | PROT_WRITE | PROT_EXEC)) return 2;
    signal(SIGSEGV, fail);
    int instructions = 0, stops = 0;
    for (place = __start_subjects; place < __stop_subjects; place += *place >> 26 == prefix ? 2 : 1) {
        Subject *subject = 0;
        for (Subject *const *next = all_subjects; *next; next++)
            if ((unsigned *)*next <= place && *next > subject) subject = *next;
        unsigned word = *place, stopped = 0;
        replace(branch | (4 * (stop - place) & 0x3fffffc));
        for (long argument = 0; argument < 3 && subject; argument++) stopped |= is_stopped(subject, argument);
        replace(word);
        stops += stopped;
        instructions += stopped || word != 0 && word != nop;
    }
    printf("%d %d", stops, instructions);
}
