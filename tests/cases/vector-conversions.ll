; Vector conversions, rotates and saturating arithmetic keep their lanes in order.
; The exit status is the 1-based number of the first wrong result.

define internal void @floats(<3 x float> %a) noinline {
  %floor = call <3 x float> @llvm.floor.v3f32(<3 x float> %a)
  %floor.ok = fcmp oeq <3 x float> %floor, <float -3.000000e+00, float 1.000000e+02, float 7.000000e+00>
  %floor.all = call i1 @llvm.vector.reduce.and.v3i1(<3 x i1> %floor.ok)
  call void @check(i1 %floor.all)
  %round = call <3 x float> @llvm.round.v3f32(<3 x float> %a)
  %round.ok = fcmp oeq <3 x float> %round, <float -3.000000e+00, float 1.010000e+02, float 7.000000e+00>
  %round.all = call i1 @llvm.vector.reduce.and.v3i1(<3 x i1> %round.ok)
  call void @check(i1 %round.all)
  %double = fpext <3 x float> %a to <3 x double>
  %double.ok = fcmp oeq <3 x double> %double, <double -2.500000e+00, double 1.007500e+02, double 7.000000e+00>
  %double.all = call i1 @llvm.vector.reduce.and.v3i1(<3 x i1> %double.ok)
  call void @check(i1 %double.all)
  %single = fptrunc <3 x double> %double to <3 x float>
  %single.ok = fcmp oeq <3 x float> %single, <float -2.500000e+00, float 1.007500e+02, float 7.000000e+00>
  %single.all = call i1 @llvm.vector.reduce.and.v3i1(<3 x i1> %single.ok)
  call void @check(i1 %single.all)
  %bytes = fptosi <3 x float> %a to <3 x i8>
  %bytes.ok = icmp eq <3 x i8> %bytes, <i8 -2, i8 100, i8 7>
  %bytes.all = call i1 @llvm.vector.reduce.and.v3i1(<3 x i1> %bytes.ok)
  call void @check(i1 %bytes.all)
  %back = sitofp <3 x i8> %bytes to <3 x double>
  %back.ok = fcmp oeq <3 x double> %back, <double -2.000000e+00, double 1.000000e+02, double 7.000000e+00>
  %back.all = call i1 @llvm.vector.reduce.and.v3i1(<3 x i1> %back.ok)
  call void @check(i1 %back.all)
  ret void
}

define internal void @integers(<5 x i16> %a, <5 x i16> %b) noinline {
  %sadd.sat = call <5 x i16> @llvm.sadd.sat.v5i16(<5 x i16> %a, <5 x i16> %b)
  %sadd.sat.ok = icmp eq <5 x i16> %sadd.sat, <i16 -32768, i16 99, i16 17, i16 7, i16 32767>
  %sadd.sat.all = call i1 @llvm.vector.reduce.and.v5i1(<5 x i1> %sadd.sat.ok)
  call void @check(i1 %sadd.sat.all)
  %usub.sat = call <5 x i16> @llvm.usub.sat.v5i16(<5 x i16> %a, <5 x i16> %b)
  %usub.sat.ok = icmp eq <5 x i16> %usub.sat, <i16 0, i16 93, i16 0, i16 -9, i16 32766>
  %usub.sat.all = call i1 @llvm.vector.reduce.and.v5i1(<5 x i1> %usub.sat.ok)
  call void @check(i1 %usub.sat.all)
  %ctlz = call <5 x i16> @llvm.ctlz.v5i16(<5 x i16> %a, i1 false)
  %ctlz.ok = icmp eq <5 x i16> %ctlz, <i16 0, i16 9, i16 16, i16 0, i16 1>
  %ctlz.all = call i1 @llvm.vector.reduce.and.v5i1(<5 x i1> %ctlz.ok)
  call void @check(i1 %ctlz.all)
  %cttz = call <5 x i16> @llvm.cttz.v5i16(<5 x i16> %a, i1 false)
  %cttz.ok = icmp eq <5 x i16> %cttz, <i16 8, i16 5, i16 16, i16 0, i16 0>
  %cttz.all = call i1 @llvm.vector.reduce.and.v5i1(<5 x i1> %cttz.ok)
  call void @check(i1 %cttz.all)
  %fshr = call <5 x i16> @llvm.fshr.v5i16(<5 x i16> %a, <5 x i16> %a, <5 x i16> %b)
  %fshr.ok = icmp eq <5 x i16> %fshr, <i16 -32703, i16 12, i16 0, i16 -1, i16 -16385>
  %fshr.all = call i1 @llvm.vector.reduce.and.v5i1(<5 x i1> %fshr.ok)
  call void @check(i1 %fshr.all)
  %wide = sext <5 x i16> %a to <5 x i64>
  %wide.ok = icmp eq <5 x i64> %wide, <i64 -32000, i64 96, i64 0, i64 -1, i64 32767>
  %wide.all = call i1 @llvm.vector.reduce.and.v5i1(<5 x i1> %wide.ok)
  call void @check(i1 %wide.all)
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
  call void @floats(<3 x float> <float -2.5, float 100.75, float 7.0>)
  call void @integers(<5 x i16> <i16 -32000, i16 96, i16 0, i16 -1, i16 32767>, <5 x i16> <i16 -999, i16 3, i16 17, i16 8, i16 1>)
  ret i32 0
}
