; The intrinsics that clang 23 is the first to emit. Its vectorizer makes the masked divisions of ordinary loops.
target triple = "powerpc64le-unknown-linux-gnu"

declare void @exit(i32)
declare <16 x i8> @llvm.ppc.bcdshift(<16 x i8>, i32, i32)
declare <16 x i8> @llvm.ppc.bcdshiftround(<16 x i8>, i32, i32)
declare <16 x i8> @llvm.ppc.bcdtruncate(<16 x i8>, i32, i32)
declare <16 x i8> @llvm.ppc.bcdunsignedshift(<16 x i8>, i32)
declare <16 x i8> @llvm.ppc.bcdunsignedtruncate(<16 x i8>, i32)
declare <4 x i32> @llvm.masked.sdiv.v4i32(<4 x i32>, <4 x i32>, <4 x i1>)
declare <4 x i32> @llvm.masked.srem.v4i32(<4 x i32>, <4 x i32>, <4 x i1>)
declare <4 x i32> @llvm.masked.udiv.v4i32(<4 x i32>, <4 x i32>, <4 x i1>)
declare <4 x i32> @llvm.masked.urem.v4i32(<4 x i32>, <4 x i32>, <4 x i1>)
declare <4 x i32> @llvm.pdep.v4i32(<4 x i32>, <4 x i32>)
declare <4 x i32> @llvm.pext.v4i32(<4 x i32>, <4 x i32>)
declare i71 @llvm.pdep.i71(i71, i71)
declare i71 @llvm.pext.i71(i71, i71)

define void @expect(i32 %status, i128 %actual, i128 %expected) {
  %same = icmp eq i128 %actual, %expected
  br i1 %same, label %right, label %wrong
wrong:
  call void @exit(i32 %status)
  unreachable
right:
  ret void
}

define i32 @main() "target-cpu"="pwr9" {
  %slot = alloca i128, align 16

  store volatile <4 x i32> <i32 -100, i32 5, i32 100, i32 -2147483648>, ptr %slot
  %in1 = load volatile <4 x i32>, ptr %slot
  %out1 = call <4 x i32> @llvm.masked.udiv.v4i32(<4 x i32> %in1, <4 x i32> <i32 7, i32 0, i32 -9, i32 -1>, <4 x i1> <i1 1, i1 0, i1 1, i1 0>)
  %kept1 = select <4 x i1> <i1 1, i1 0, i1 1, i1 0>, <4 x i32> %out1, <4 x i32> zeroinitializer
  %bits1 = bitcast <4 x i32> %kept1 to i128
  call void @expect(i32 1, i128 %bits1, i128 u0x24924916)

  store volatile <4 x i32> <i32 -100, i32 5, i32 100, i32 -2147483648>, ptr %slot
  %in2 = load volatile <4 x i32>, ptr %slot
  %out2 = call <4 x i32> @llvm.masked.sdiv.v4i32(<4 x i32> %in2, <4 x i32> <i32 7, i32 0, i32 -9, i32 -1>, <4 x i1> <i1 1, i1 0, i1 1, i1 0>)
  %kept2 = select <4 x i1> <i1 1, i1 0, i1 1, i1 0>, <4 x i32> %out2, <4 x i32> zeroinitializer
  %bits2 = bitcast <4 x i32> %kept2 to i128
  call void @expect(i32 2, i128 %bits2, i128 u0xfffffff500000000fffffff2)

  store volatile <4 x i32> <i32 -100, i32 5, i32 100, i32 -2147483648>, ptr %slot
  %in3 = load volatile <4 x i32>, ptr %slot
  %out3 = call <4 x i32> @llvm.masked.urem.v4i32(<4 x i32> %in3, <4 x i32> <i32 7, i32 0, i32 -9, i32 -1>, <4 x i1> <i1 1, i1 0, i1 1, i1 0>)
  %kept3 = select <4 x i1> <i1 1, i1 0, i1 1, i1 0>, <4 x i32> %out3, <4 x i32> zeroinitializer
  %bits3 = bitcast <4 x i32> %kept3 to i128
  call void @expect(i32 3, i128 %bits3, i128 u0x640000000000000002)

  store volatile <4 x i32> <i32 -100, i32 5, i32 100, i32 -2147483648>, ptr %slot
  %in4 = load volatile <4 x i32>, ptr %slot
  %out4 = call <4 x i32> @llvm.masked.srem.v4i32(<4 x i32> %in4, <4 x i32> <i32 7, i32 0, i32 -9, i32 -1>, <4 x i1> <i1 1, i1 0, i1 1, i1 0>)
  %kept4 = select <4 x i1> <i1 1, i1 0, i1 1, i1 0>, <4 x i32> %out4, <4 x i32> zeroinitializer
  %bits4 = bitcast <4 x i32> %kept4 to i128
  call void @expect(i32 4, i128 %bits4, i128 u0x100000000fffffffe)

  store volatile i71 u0x5123456789abcdef01, ptr %slot
  %in5 = load volatile i71, ptr %slot
  %out5 = call i71 @llvm.pdep.i71(i71 %in5, i71 u0x7f00f0f0ff00ff0f0f)
  %bits5 = zext i71 %out5 to i128
  call void @expect(i32 5, i128 %bits5, i128 u0x900a0b0cd00ef0001)

  store volatile <4 x i32> <i32 305419896, i32 305419896, i32 305419896, i32 305419896>, ptr %slot
  %in6 = load volatile <4 x i32>, ptr %slot
  %out6 = call <4 x i32> @llvm.pdep.v4i32(<4 x i32> %in6, <4 x i32> <i32 0, i32 -1, i32 4080, i32 -65536>)
  %bits6 = bitcast <4 x i32> %out6 to i128
  call void @expect(i32 6, i128 %bits6, i128 u0x56780000000007801234567800000000)

  store volatile i71 u0x5123456789abcdef01, ptr %slot
  %in7 = load volatile i71, ptr %slot
  %out7 = call i71 @llvm.pext.i71(i71 %in7, i71 u0x7f00f0f0ff00ff0f0f)
  %bits7 = zext i71 %out7 to i128
  call void @expect(i32 7, i128 %bits7, i128 u0x514689cdf1)

  store volatile <4 x i32> <i32 305419896, i32 305419896, i32 305419896, i32 305419896>, ptr %slot
  %in8 = load volatile <4 x i32>, ptr %slot
  %out8 = call <4 x i32> @llvm.pext.v4i32(<4 x i32> %in8, <4 x i32> <i32 0, i32 -1, i32 4080, i32 -65536>)
  %bits8 = bitcast <4 x i32> %out8 to i128
  call void @expect(i32 8, i128 %bits8, i128 u0x1234000000671234567800000000)

  store volatile <16 x i8> bitcast (i128 u0x1256c to <16 x i8>), ptr %slot
  %in9 = load volatile <16 x i8>, ptr %slot
  %out9 = call <16 x i8> @llvm.ppc.bcdshift(<16 x i8> %in9, i32 2, i32 1)
  %bits9 = bitcast <16 x i8> %out9 to i128
  call void @expect(i32 9, i128 %bits9, i128 u0x125600f)

  store volatile <16 x i8> bitcast (i128 u0x1256c to <16 x i8>), ptr %slot
  %in10 = load volatile <16 x i8>, ptr %slot
  %out10 = call <16 x i8> @llvm.ppc.bcdshiftround(<16 x i8> %in10, i32 -2, i32 0)
  %bits10 = bitcast <16 x i8> %out10 to i128
  call void @expect(i32 10, i128 %bits10, i128 u0x13c)

  store volatile <16 x i8> bitcast (i128 u0x1256d to <16 x i8>), ptr %slot
  %in11 = load volatile <16 x i8>, ptr %slot
  %out11 = call <16 x i8> @llvm.ppc.bcdtruncate(<16 x i8> %in11, i32 3, i32 0)
  %bits11 = bitcast <16 x i8> %out11 to i128
  call void @expect(i32 11, i128 %bits11, i128 u0x256d)

  store volatile <16 x i8> bitcast (i128 u0x1256 to <16 x i8>), ptr %slot
  %in12 = load volatile <16 x i8>, ptr %slot
  %out12 = call <16 x i8> @llvm.ppc.bcdunsignedshift(<16 x i8> %in12, i32 -1)
  %bits12 = bitcast <16 x i8> %out12 to i128
  call void @expect(i32 12, i128 %bits12, i128 u0x125)

  store volatile <16 x i8> bitcast (i128 u0x1256 to <16 x i8>), ptr %slot
  %in13 = load volatile <16 x i8>, ptr %slot
  %out13 = call <16 x i8> @llvm.ppc.bcdunsignedtruncate(<16 x i8> %in13, i32 2)
  %bits13 = bitcast <16 x i8> %out13 to i128
  call void @expect(i32 13, i128 %bits13, i128 u0x56)
  ret i32 0
}
