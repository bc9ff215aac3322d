; Scalable vectors, a target's own types and signed pointers.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32"
target triple = "aarch64-unknown-linux-gnu"

%pair = type { <vscale x 4 x i32>, <vscale x 4 x i32> }

@tagged = global i32 0, sanitize_memtag, align 16
@signed = global ptr ptrauth (ptr @count, i32 0, i64 1234, ptr @signed)

declare aarch64_vector_pcs void @neon()
declare swifttailcc void @swift(ptr swiftself, ptr swiftasync)

define aarch64_sve_vector_pcs <vscale x 4 x i32> @lanes(ptr %p, <vscale x 4 x i1> %on, i32 %x, i1 %c) vscale_range(1,16) {
  %slot = alloca %pair
  %both = call { <vscale x 4 x i32>, <vscale x 4 x i32> } @llvm.aarch64.sve.ld2.sret.nxv4i32(<vscale x 4 x i1> %on, ptr %p)
  %first = extractvalue { <vscale x 4 x i32>, <vscale x 4 x i32> } %both, 0
  %made = insertvalue %pair zeroinitializer, <vscale x 4 x i32> %first, 1
  store %pair %made, ptr %slot
  %one = insertelement <vscale x 4 x i32> poison, i32 %x, i64 0
  %all = shufflevector <vscale x 4 x i32> %one, <vscale x 4 x i32> poison, <vscale x 4 x i32> zeroinitializer
  %none = shufflevector <vscale x 4 x i32> %one, <vscale x 4 x i32> poison, <vscale x 4 x i32> poison
  %next = getelementptr inbounds nuw <vscale x 4 x i32>, ptr %p, i32 %x
  %loaded = load <vscale x 4 x i32>, ptr %next
  %steps = call <vscale x 4 x i32> @llvm.stepvector.nxv4i32()
  %each = getelementptr i32, ptr %p, <vscale x 4 x i32> %steps
  %less = icmp samesign ult <vscale x 4 x i32> %loaded, splat (i32 7)
  %bits = bitcast <vscale x 4 x i32> %loaded to <vscale x 2 x double>
  %sum = call i32 @llvm.vector.reduce.add.nxv4i32(<vscale x 4 x i32> %loaded)
  %some = select <vscale x 4 x i1> %less, <vscale x 4 x i32> %all, <vscale x 4 x i32> %first
  %r = select i1 %c, <vscale x 4 x i32> %some, <vscale x 4 x i32> zeroinitializer
  ret <vscale x 4 x i32> %r
}

define target("aarch64.svcount") @count(ptr %f, i1 %c) "aarch64_pstate_sm_enabled" {
  %slot = alloca target("aarch64.svcount")
  %all = call target("aarch64.svcount") @llvm.aarch64.sve.ptrue.c8()
  store target("aarch64.svcount") %all, ptr %slot
  call void %f() [ "ptrauth"(i32 0, i64 42) ]
  %r = select i1 %c, target("aarch64.svcount") %all, target("aarch64.svcount") zeroinitializer
  ret target("aarch64.svcount") %r
}
