; Every kind of global, type and constant.
source_filename = "dir/a \22b\22.c"
target datalayout = "e-m:e-Fn32-i64:64-i128:128-n32:64-S128-v256:256:256-v512:512:512"
target triple = "powerpc64le-unknown-linux-gnu"
module asm "nop"
module asm ".text\0A\0Anop"

%outer = type { %inner, [2 x %"odd name"], %0 }
%inner = type <{ i8, i32 }>
%"odd name" = type {}
%0 = type { i1 }
%hidden = type opaque

$group = comdat largest
$own = comdat any

@0 = private unnamed_addr constant [6 x i8] c"a\00\22\\;}", align 1
@forward = global ptr @later
@own = linkonce_odr hidden global %outer zeroinitializer, section "a;b", partition "p", comdat, align 16, !custom !0
@member = weak_odr protected global %inner <{ i8 -1, i32 u0xFFFF0000 }>, comdat($group)
@"1" = external global %hidden
@"with space" = extern_weak dllimport global i8
@tls = internal thread_local global i32 0
@fast_tls = dso_local thread_local(localexec) local_unnamed_addr global i32 1, code_model "large"
@far = addrspace(3) externally_initialized global i16 undef, no_sanitize_address #0
@common = common global [0 x i64] zeroinitializer
@numbers = constant [3 x i16] [i16 1, i16 -2, i16 65535]
@mixed = constant [3 x i64] [i64 1, i64 ptrtoint (ptr @0 to i64), i64 poison]
@wide = constant { i128, i200, i65 } { i128 -170141183460469231731687303715884105728, i200 10000000000000000000000000000000000000001, i65 -1 }
@vectors = constant { <2 x i1>, <4 x float>, <2 x ptr> } { <2 x i1> <i1 true, i1 false>, <4 x float> splat (float 1.5), <2 x ptr> <ptr null, ptr @0> }
@floats = constant [5 x float] [float -0.0, float 0x3FB99999A0000000, float 0x7FF0000020000000, float 0x36A0000000000000, float 1.0e+10]
@doubles = constant [3 x double] [double 0.1, double 0xFFF0000000000000, double 1.000000e+300]
@others = constant { half, half, bfloat, x86_fp80, fp128, ppc_fp128 } { half 0xH3C01, half 2.0, bfloat 0xR3F80, x86_fp80 0xK3FFF8000000000000001, fp128 0xL00000000000000013FFF000000000000, ppc_fp128 0xM3FF00000000000003C90000000000000 }
@offset = constant ptr getelementptr inbounds nuw inrange(-8, 16) (%outer, ptr @own, i64 0, i32 0, i32 1)
@distance = constant i32 trunc (i64 sub nsw (i64 ptrtoint (ptr dso_local_equivalent @later to i64), i64 ptrtoint (ptr @distance to i64)) to i32)
@cast = constant ptr addrspacecast (ptr addrspace(3) @far to ptr)
@labels = constant [2 x ptr] [ptr blockaddress(@later, %named), ptr blockaddress(@later, %2)]
@unchecked = constant ptr no_cfi @later
@signed = constant ptr ptrauth (ptr @later, i32 1, i64 7)

@alias = weak alias i16, getelementptr (i8, ptr @numbers, i64 2)
@chosen = ifunc void (), ptr @resolver

declare !custom !0 extern_weak zeroext i8 @declared(ptr byval(%inner) align 4, ...) unnamed_addr #1
declare cc 200 void @1(target("spirv.Image", void, 1, 0), <vscale x 4 x i32>, ptr byref(i8) captures(none) dereferenceable(8))

define ptr @resolver() addrspace(0) alignstack(32) section "s" comdat($group) align 64 gc "shadow-stack" prefix { i32 } { i32 1 } prologue i8 2 !custom !{!"in place"} {
  ret ptr blockaddress(@later, %named)
}

define void @later(ptr %0) {
  indirectbr ptr %0, [label %named, label %2]
named:
  ret void
2:
  unreachable
}

attributes #0 = { "bss-section"="b" }
attributes #1 = { nounwind alignstack=16 memory(argmem: read) uwtable(sync) "key"="va\22lue" "bare" }

!named = !{!0, !1}
!\31odd\20name = !{}
!0 = !{i32 1, !"text", null, ptr @later, !{!1}}
!1 = distinct !{!1, double 2.5}
