#include <setjmp.h>
#include <signal.h>
#include <unwind.h>

long enter(void *function, long n, volatile long *fast, volatile long *slow);

static sigjmp_buf recovery;

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *unused) {
    if (_Unwind_GetRegionStart(context) == (_Unwind_Ptr)enter) siglongjmp(recovery, 1);
    return _URC_NO_REASON;
}

__attribute__((used, noipa)) static void walk(void) {
    _Unwind_Backtrace(visit, 0);
    siglongjmp(recovery, 2);
}

// An emulator's signal frames may have no unwind table. This stands in for one, with the faulting address in r11.
void interrupted(void);
__asm__(".text\ninterrupted:\n.cfi_startproc\n.cfi_signal_frame\n.cfi_return_column 11\n"
        "mflr 0\nstdu 1,-1024(1)\nstd 0,32(1)\nstd 11,40(1)\n"
        ".cfi_def_cfa_offset 1024\n.cfi_offset 65,-992\n.cfi_offset 11,-984\n"
        "bl walk\nnop\n.cfi_endproc");

static void on_fault(int signal, siginfo_t *info, void *context) {
    enum { PC = 32 };
    unsigned long *registers = ((ucontext_t *)context)->uc_mcontext.gp_regs;
    registers[11] = registers[PC];
    registers[PC] = (unsigned long)interrupted;
}

int unwinds(void *function, long n, volatile long *fast, volatile long *slow) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, 0);
    switch (sigsetjmp(recovery, 1)) {
    case 0: enter(function, n, fast, slow); return 0;
    case 1: return 1;
    default: return 0;
    }
}
