#include <unwind.h>

typedef int lanes __attribute__((vector_size(16)));

long total(long n, long a, long b, long unwound, double x, lanes v) { return n + a + b + unwound + x + v[0] + v[3]; }

#define GPRS(each) each(14) each(15) each(27) each(28) each(29) each(30)
#define FPRS(each) each(14) each(30) each(31)
#define VRS(each) each(20) each(30) each(31)
#define SET_GPR(n) register long r##n __asm__("r" #n) = 100 + n; __asm__ volatile("" : "+r"(r##n));
#define SET_FPR(n) register double f##n __asm__("fr" #n) = n; __asm__ volatile("" : "+d"(f##n));
#define SET_VR(n) register lanes v##n __asm__("v" #n) = {n, 1, 2, -n}; __asm__ volatile("" : "+v"(v##n));
#define CHECK_GPR(n) __asm__ volatile("" : "+r"(r##n)); kept &= r##n == 100 + n;
#define CHECK_FPR(n) __asm__ volatile("" : "+d"(f##n)); kept &= f##n == n;
#define CHECK_VR(n) __asm__ volatile("" : "+v"(v##n)); kept &= v##n[0] == n && v##n[3] == -n;
#define CHECK_UNWOUND(n) *found &= _Unwind_GetGR(context, n) == 100 + n;

// r31 is in use as the frame pointer.
__attribute__((noipa, optimize("no-omit-frame-pointer"))) long call_checked(long (*function)(long), long n) {
    GPRS(SET_GPR) FPRS(SET_FPR) VRS(SET_VR)
    long result = function(n);
    int kept = 1;
    GPRS(CHECK_GPR) FPRS(CHECK_FPR) VRS(CHECK_VR)
    return kept ? result : -1;
}

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *result) {
    long *found = result;
    if (_Unwind_GetRegionStart(context) != (_Unwind_Ptr)call_checked) return _URC_NO_REASON;
    *found = 1;
    GPRS(CHECK_UNWOUND)
    return _URC_END_OF_STACK;
}

long unwinds(char *memory) {
    long found = 0;
    *memory = 1;
    _Unwind_Backtrace(visit, &found);
    return found;
}
