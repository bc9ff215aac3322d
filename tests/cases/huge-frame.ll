; Guards against offsets that are cut to 32 bits, and spills that lose a register, in a frame of more than 4 GiB.
target datalayout = "e-m:e-Fn32-i64:64-i128:128-n32:64-S128-v256:256:256-v512:512:512"
target triple = "powerpc64le-unknown-linux-gnu"

; Runs the function on a stack of 6 GiB, of which only the touched pages take memory. Returns its result.
declare i64 @on_huge_stack(ptr)

%Wide = type { [5000 x i64] }

@wide = global %Wide zeroinitializer
@real = global double 32.0

define internal i64 @peek(ptr %p, ptr byval(%Wide) align 8 %unused) noinline {
  %value = load volatile i64, ptr %p
  ret i64 %value
}

; The copy of @wide puts the spill slots out of reach of a 16-bit offset.
define internal i64 @huge() {
  %low = alloca [2400000000 x i8], align 8
  %high = alloca [2400000008 x i8], align 8
  %end = getelementptr i8, ptr %high, i64 2400000000
  store volatile i64 1, ptr %low
  store volatile i64 2, ptr %high
  store volatile i64 4, ptr %end
  %x = load volatile double, ptr @real
  %a = call i64 @peek(ptr %low, ptr byval(%Wide) align 8 @wide)
  call void asm sideeffect "", "~{r3},~{r4},~{r5},~{r6},~{r7},~{r8},~{r9},~{r10},~{r11},~{r12},~{r14},~{r15},~{r16},~{r17},~{r18},~{r19},~{r20},~{r21},~{r22},~{r23},~{r24},~{r25},~{r26},~{r27},~{r28},~{r29},~{r30},~{r31},~{f0},~{f1},~{f2},~{f3},~{f4},~{f5},~{f6},~{f7},~{f8},~{f9},~{f10},~{f11},~{f12},~{f13},~{f14},~{f15},~{f16},~{f17},~{f18},~{f19},~{f20},~{f21},~{f22},~{f23},~{f24},~{f25},~{f26},~{f27},~{f28},~{f29},~{f30},~{f31}"()
  %b = call i64 @peek(ptr %high, ptr byval(%Wide) align 8 @wide)
  %c = call i64 @peek(ptr %end, ptr byval(%Wide) align 8 @wide)
  %d = load volatile i64, ptr %end
  %e = fptosi double %x to i64
  %ab = add i64 %a, %b
  %cd = mul i64 %c, %d
  %abcd = add i64 %ab, %cd
  %sum = add i64 %abcd, %e
  ret i64 %sum
}

define signext i32 @main() {
  %sum = call i64 @on_huge_stack(ptr @huge)
  %wrong = icmp ne i64 %sum, 51
  %status = zext i1 %wrong to i32
  ret i32 %status
}
