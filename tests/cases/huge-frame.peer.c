#include <sys/mman.h>
#include <ucontext.h>

static long (*task)(void), result;

static void run(void) { result = task(); }

long on_huge_stack(long (*function)(void)) {
    static ucontext_t caller, callee;
    size_t size = 6ul << 30;
    void *stack = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (stack == MAP_FAILED) return -1;
    task = function;
    getcontext(&callee);
    callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    callee.uc_link = &caller;
    makecontext(&callee, run, 0);
    swapcontext(&caller, &callee);
    return result;
}
