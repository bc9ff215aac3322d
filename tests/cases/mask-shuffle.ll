; A shuffle of a mask may give a number of lanes that fills no register at the mask's lane width.

define internal i64 @three_of_seven(<7 x i1> %mask) noinline {
  %picked = shufflevector <7 x i1> %mask, <7 x i1> poison, <3 x i32> <i32 5, i32 4, i32 1>
  %weighted = select <3 x i1> %picked, <3 x i64> <i64 1, i64 2, i64 4>, <3 x i64> zeroinitializer
  %sum = call i64 @llvm.vector.reduce.add(<3 x i64> %weighted)
  ret i64 %sum
}

define internal i5 @five_of_two(<2 x i1> %mask) noinline {
  %picked = shufflevector <2 x i1> %mask, <2 x i1> poison, <5 x i32> <i32 1, i32 0, i32 0, i32 1, i32 1>
  %bits = bitcast <5 x i1> %picked to i5
  ret i5 %bits
}

define signext i32 @main() {
  %three = call i64 @three_of_seven(<7 x i1> <i1 0, i1 1, i1 0, i1 0, i1 1, i1 0, i1 1>)
  %five = call i5 @five_of_two(<2 x i1> <i1 1, i1 0>)
  %three.wrong = icmp ne i64 %three, 6
  %five.wrong = icmp ne i5 %five, 6
  %wrong = or i1 %three.wrong, %five.wrong
  %status = zext i1 %wrong to i32
  ret i32 %status
}
