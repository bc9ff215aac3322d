// Stands in for the libraries of profiling and coverage, and prints a digest of what the program tells them.
#include <stdio.h>

extern unsigned char __start___llvm_prf_cnts[] __attribute__((weak)), __stop___llvm_prf_cnts[] __attribute__((weak));
static unsigned char *counters = __start___llvm_prf_cnts, *counters_end = __stop___llvm_prf_cnts;
static unsigned long digest;
int __llvm_profile_runtime;

static void note(unsigned long event) { digest = digest * 31 + event; }

void __llvm_profile_instrument_target(long target, void *data, int site) { note(site); }
void __llvm_profile_instrument_memop(long size, void *data, int site) { note(size); }
void __sanitizer_cov_8bit_counters_init(unsigned char *start, unsigned char *end) { counters = start, counters_end = end; }
void __cyg_profile_func_enter(void *function, void *caller) { note(1); }
void __cyg_profile_func_exit(void *function, void *caller) { note(2); }

// A sum, since the order of the counters is the back end's choice.
__attribute__((destructor)) static void report(void) {
    for (unsigned char *counter = counters; counter < counters_end; counter++) digest += *counter * *counter;
    printf("digest %lu\n", digest);
}
