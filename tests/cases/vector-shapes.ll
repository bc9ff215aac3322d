; Vectors that are shorter or longer than a register, and masks that change their lane width.
; The exit status is the 1-based number of the first wrong result.

define internal void @short(<3 x i32> %a, <3 x i32> %b) noinline {
  %mul = mul <3 x i32> %a, %b
  %mul.ok = icmp eq <3 x i32> %mul, <i32 -15, i32 -140000, i32 81>
  %mul.all = call i1 @llvm.vector.reduce.and.v3i1(<3 x i1> %mul.ok)
  call void @check(i1 %mul.all)
  %sdiv = sdiv <3 x i32> %a, %b
  %sdiv.ok = icmp eq <3 x i32> %sdiv, <i32 -1, i32 -35000, i32 1>
  %sdiv.all = call i1 @llvm.vector.reduce.and.v3i1(<3 x i1> %sdiv.ok)
  call void @check(i1 %sdiv.all)
  %wide = sext <3 x i32> %a to <3 x i64>
  %wide.ok = icmp eq <3 x i64> %wide, <i64 -5, i64 70000, i64 9>
  %wide.all = call i1 @llvm.vector.reduce.and.v3i1(<3 x i1> %wide.ok)
  call void @check(i1 %wide.all)
  %narrow = trunc <3 x i32> %a to <3 x i8>
  %narrow.ok = icmp eq <3 x i8> %narrow, <i8 -5, i8 112, i8 9>
  %narrow.all = call i1 @llvm.vector.reduce.and.v3i1(<3 x i1> %narrow.ok)
  call void @check(i1 %narrow.all)
  %less = icmp slt <3 x i32> %a, %b
  %chosen = select <3 x i1> %less, <3 x i64> %wide, <3 x i64> splat (i64 1)
  %chosen.ok = icmp eq <3 x i64> %chosen, <i64 -5, i64 1, i64 1>
  %chosen.all = call i1 @llvm.vector.reduce.and.v3i1(<3 x i1> %chosen.ok)
  call void @check(i1 %chosen.all)
  %bits = bitcast <3 x i1> %less to i3
  %bits.ok = icmp eq i3 %bits, 1
  call void @check(i1 %bits.ok)
  %whole = bitcast <3 x i32> %a to i96
  %whole.ok = icmp eq i96 %whole, 166020997315391651835
  call void @check(i1 %whole.ok)
  %mixed = shufflevector <3 x i32> %a, <3 x i32> %b, <5 x i32> <i32 5, i32 0, i32 3, i32 1, i32 4>
  %mixed.ok = icmp eq <5 x i32> %mixed, <i32 9, i32 -5, i32 3, i32 70000, i32 -2>
  %mixed.all = call i1 @llvm.vector.reduce.and.v5i1(<5 x i1> %mixed.ok)
  call void @check(i1 %mixed.all)
  %sum = call i32 @llvm.vector.reduce.add.v5i32(<5 x i32> %mixed)
  %sum.ok = icmp eq i32 %sum, 70005
  call void @check(i1 %sum.ok)
  ret void
}

define internal void @bytes(<6 x i8> %a, <6 x i8> %b, i32 %i) noinline {
  %mul = mul <6 x i8> %a, %b
  %mul.ok = icmp eq <6 x i8> %mul, <i8 -9, i8 -16, i8 68, i8 24, i8 123, i8 24>
  %mul.all = call i1 @llvm.vector.reduce.and.v6i1(<6 x i1> %mul.ok)
  call void @check(i1 %mul.all)
  %uadd.sat = call <6 x i8> @llvm.uadd.sat.v6i8(<6 x i8> %a, <6 x i8> %b)
  %uadd.sat.ok = icmp eq <6 x i8> %uadd.sat, <i8 -1, i8 -6, i8 -93, i8 10, i8 -124, i8 10>
  %uadd.sat.all = call i1 @llvm.vector.reduce.and.v6i1(<6 x i1> %uadd.sat.ok)
  call void @check(i1 %uadd.sat.all)
  %ssub.sat = call <6 x i8> @llvm.ssub.sat.v6i8(<6 x i8> %a, <6 x i8> %b)
  %ssub.sat.ok = icmp eq <6 x i8> %ssub.sat, <i8 -10, i8 10, i8 -107, i8 -2, i8 122, i8 2>
  %ssub.sat.all = call i1 @llvm.vector.reduce.and.v6i1(<6 x i1> %ssub.sat.ok)
  call void @check(i1 %ssub.sat.all)
  %wide = zext <6 x i8> %a to <6 x i64>
  %wide.ok = icmp eq <6 x i64> %wide, <i64 255, i64 2, i64 156, i64 4, i64 127, i64 6>
  %wide.all = call i1 @llvm.vector.reduce.and.v6i1(<6 x i1> %wide.ok)
  call void @check(i1 %wide.all)
  %lane = extractelement <6 x i8> %a, i32 %i
  %lane.ok = icmp eq i8 %lane, 127
  call void @check(i1 %lane.ok)
  %changed = insertelement <6 x i8> %b, i8 %lane, i32 %i
  %changed.ok = icmp eq <6 x i8> %changed, <i8 9, i8 -8, i8 7, i8 6, i8 127, i8 4>
  %changed.all = call i1 @llvm.vector.reduce.and.v6i1(<6 x i1> %changed.ok)
  call void @check(i1 %changed.all)
  ret void
}

@checks = internal global i32 0

declare void @exit(i32 signext)

define internal void @check(i1 %ok) noinline {
  %before = load i32, ptr @checks
  %number = add i32 %before, 1
  store i32 %number, ptr @checks
  br i1 %ok, label %right, label %wrong
wrong:
  call void @exit(i32 signext %number)
  unreachable
right:
  ret void
}

define signext i32 @main() {
  call void @short(<3 x i32> <i32 -5, i32 70000, i32 9>, <3 x i32> <i32 3, i32 -2, i32 9>)
  call void @bytes(<6 x i8> <i8 -1, i8 2, i8 -100, i8 4, i8 127, i8 6>, <6 x i8> <i8 9, i8 -8, i8 7, i8 6, i8 5, i8 4>, i32 4)
  ret i32 0
}
