; Vectors that do not round up to one register travel lane by lane, as llc passes them. The peer sees plain scalars.
target triple = "powerpc64le-unknown-linux-gnu"

declare i64 @weigh_bytes(<3 x i8>)
declare double @weigh_doubles(<3 x double>)
declare <6 x i32> @count_to_six()

define i32 @main() {
  %bytes = call i64 @weigh_bytes(<3 x i8> <i8 1, i8 2, i8 3>)
  %doubles = call double @weigh_doubles(<3 x double> <double 1.0, double 2.0, double 3.0>)
  %six = call <6 x i32> @count_to_six()
  %sum = call i32 @llvm.vector.reduce.add(<6 x i32> %six)
  %a = icmp ne i64 %bytes, 123
  %b = fcmp une double %doubles, 123.0
  %c = icmp ne i32 %sum, 21
  %ab = or i1 %a, %b
  %wrong = or i1 %ab, %c
  %status = zext i1 %wrong to i32
  ret i32 %status
}
