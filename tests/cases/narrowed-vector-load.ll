; LLVM narrows a load of bytes to the lanes that are used, so the bits beyond a vector in memory may be set.

@ones = global [2 x i8] c"\FE\FF"

define internal i64 @sum0() noinline {
  %lanes = load <1 x i1>, ptr @ones, align 1
  %wide = zext <1 x i1> %lanes to <1 x i64>
  %sum = call i64 @llvm.vector.reduce.add(<1 x i64> %wide)
  ret i64 %sum
}

define internal i64 @sum1() noinline {
  %lanes = load <2 x i1>, ptr @ones, align 1
  %wide = zext <2 x i1> %lanes to <2 x i64>
  %sum = call i64 @llvm.vector.reduce.add(<2 x i64> %wide)
  ret i64 %sum
}

define internal i64 @sum2() noinline {
  %lanes = load <3 x i1>, ptr @ones, align 1
  %wide = zext <3 x i1> %lanes to <3 x i64>
  %sum = call i64 @llvm.vector.reduce.add(<3 x i64> %wide)
  ret i64 %sum
}

define internal i64 @sum3() noinline {
  %lanes = load <9 x i1>, ptr @ones, align 1
  %wide = zext <9 x i1> %lanes to <9 x i64>
  %sum = call i64 @llvm.vector.reduce.add(<9 x i64> %wide)
  ret i64 %sum
}

define internal i64 @sum4() noinline {
  %lanes = load <1 x i2>, ptr @ones, align 1
  %wide = zext <1 x i2> %lanes to <1 x i64>
  %sum = call i64 @llvm.vector.reduce.add(<1 x i64> %wide)
  ret i64 %sum
}

define internal i64 @sum5() noinline {
  %lanes = load <1 x i7>, ptr @ones, align 1
  %wide = zext <1 x i7> %lanes to <1 x i64>
  %sum = call i64 @llvm.vector.reduce.add(<1 x i64> %wide)
  ret i64 %sum
}

define internal i64 @sum6() noinline {
  %lanes = load <3 x i3>, ptr @ones, align 1
  %wide = zext <3 x i3> %lanes to <3 x i64>
  %sum = call i64 @llvm.vector.reduce.add(<3 x i64> %wide)
  ret i64 %sum
}

define signext i32 @main() {
  %sum0 = call i64 @sum0()
  %error0 = xor i64 %sum0, 0
  %errors0 = or i64 %error0, 0
  %sum1 = call i64 @sum1()
  %error1 = xor i64 %sum1, 1
  %errors1 = or i64 %error1, %errors0
  %sum2 = call i64 @sum2()
  %error2 = xor i64 %sum2, 2
  %errors2 = or i64 %error2, %errors1
  %sum3 = call i64 @sum3()
  %error3 = xor i64 %sum3, 8
  %errors3 = or i64 %error3, %errors2
  %sum4 = call i64 @sum4()
  %error4 = xor i64 %sum4, 2
  %errors4 = or i64 %error4, %errors3
  %sum5 = call i64 @sum5()
  %error5 = xor i64 %sum5, 126
  %errors5 = or i64 %error5, %errors4
  %sum6 = call i64 @sum6()
  %error6 = xor i64 %sum6, 20
  %errors6 = or i64 %error6, %errors5
  %wrong = icmp ne i64 %errors6, 0
  %status = zext i1 %wrong to i32
  ret i32 %status
}
