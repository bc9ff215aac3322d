; Values in several parts that cross edges: an invoke's result into a phi, a wide switch, and loops within expansions.
; The exit status is the number of the first wrong result.

@table = internal global [4 x i32] [i32 1, i32 2, i32 3, i32 4]

declare i32 @__gcc_personality_v0(...)

define internal { i128, <2 x i1> } @pair(i128 %x) noinline {
  %first = insertvalue { i128, <2 x i1> } { i128 0, <2 x i1> <i1 false, i1 true> }, i128 %x, 0
  ret { i128, <2 x i1> } %first
}

define internal i1 @through_invoke(i1 %calls, i128 %x) noinline personality ptr @__gcc_personality_v0 {
entry:
  br i1 %calls, label %call, label %join
call:
  %result = invoke { i128, <2 x i1> } @pair(i128 %x) to label %join unwind label %pad
pad:
  %exception = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %exception
join:
  %both = phi { i128, <2 x i1> } [ %result, %call ], [ zeroinitializer, %entry ]
  %wide = extractvalue { i128, <2 x i1> } %both, 0
  %mask = extractvalue { i128, <2 x i1> } %both, 1
  switch i128 %wide, label %wrong [ i128 5, label %wrong
                                    i128 u0x10000000000000005, label %right ]
right:
  %lane = extractelement <2 x i1> %mask, i32 1
  ret i1 %lane
wrong:
  ret i1 false
}

define internal i1 @with_regions(<4 x i32> %wanted, i256 %x) noinline {
  %mask = icmp ne <4 x i32> %wanted, zeroinitializer
  %lanes = call <4 x i32> @llvm.masked.load.v4i32.p0(ptr align 4 @table, <4 x i1> %mask, <4 x i32> splat (i32 100))
  %slot = alloca i256
  %sum = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %lanes)
  %divisor = zext i32 %sum to i256
  %quotient = udiv i256 %x, %divisor
  store volatile i256 %quotient, ptr %slot
  %stored = load volatile i256, ptr %slot
  %ok = icmp eq i256 %stored, u0x100000000000000000000000000000000
  ret i1 %ok
}

define internal i1 @variadic(i32 %count, ...) noinline {
  %list = alloca ptr
  call void @llvm.va_start.p0(ptr %list)
  %number = va_arg ptr %list, i64
  %address = va_arg ptr %list, ptr
  %same = icmp eq i64 %number, ptrtoint (ptr getelementptr (i32, ptr @table, i64 2) to i64)
  %loaded = load i32, ptr %address
  %is.second = icmp eq i32 %loaded, 2
  %ok = and i1 %same, %is.second
  ret i1 %ok
}

; Lanes keep their order where the swaps of POWER8's loads and stores are left out.
define internal void @add_in_place(ptr %to) noinline {
  %old = load <4 x i32>, ptr %to
  %symmetric = add <4 x i32> %old, <i32 10, i32 20, i32 10, i32 20>
  store <4 x i32> %symmetric, ptr %to
  %again = load <4 x i32>, ptr %to
  %lopsided = add <4 x i32> %again, <i32 0, i32 0, i32 100, i32 0>
  store <4 x i32> %lopsided, ptr %to
  ret void
}

define signext i32 @main() {
  %ok.1 = call i1 @through_invoke(i1 true, i128 u0x10000000000000005)
  %ok.2 = call i1 @with_regions(<4 x i32> <i32 1, i32 0, i32 0, i32 1>, i256 u0xCD00000000000000000000000000000007)
  %third = getelementptr i32, ptr @table, i64 2
  %ok.3 = call i1 (i32, ...) @variadic(i32 2, ptr %third, ptr getelementptr (i8, ptr @table, i64 4))
  call void @add_in_place(ptr @table)
  %sum = load i32, ptr %third
  %ok.4 = icmp eq i32 %sum, 113
  %status.4 = select i1 %ok.4, i32 0, i32 4
  %status.3 = select i1 %ok.3, i32 %status.4, i32 3
  %status.2 = select i1 %ok.2, i32 %status.3, i32 2
  %status = select i1 %ok.1, i32 %status.2, i32 1
  ret i32 %status
}
