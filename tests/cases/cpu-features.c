// `__builtin_cpu_supports` and `__builtin_cpu_is` agree with the kernel, in the resolver of an ifunc too.
#include <string.h>
#include <sys/auxv.h>

static int with_vsx(void) { return 1; }
static int without_vsx(void) { return 0; }
static void *choose(void) { return __builtin_cpu_supports("vsx") ? with_vsx : without_vsx; }
int has_vsx(void) __attribute__((ifunc("choose")));

int main(void) {
    unsigned long first = getauxval(AT_HWCAP), second = getauxval(AT_HWCAP2);
    const char *platform = (const char *)getauxval(AT_PLATFORM);
    if (!has_vsx()) return 1;
    if (!__builtin_cpu_supports("altivec") != !(first & PPC_FEATURE_HAS_ALTIVEC)) return 2;
    if (!__builtin_cpu_supports("efpdouble") != !(first & PPC_FEATURE_HAS_EFP_DOUBLE)) return 3;
    if (!__builtin_cpu_supports("arch_2_07") != !(second & PPC_FEATURE2_ARCH_2_07)) return 4;
    if (!__builtin_cpu_supports("arch_3_00") != !(second & PPC_FEATURE2_ARCH_3_00)) return 5;
    return !__builtin_cpu_is("power8") != !(platform && strcmp(platform, "power8") == 0) ? 6 : 0;
}
