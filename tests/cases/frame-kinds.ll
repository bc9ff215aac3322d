; Guards against a frame that loses a callee-saved register or cannot be unwound, for each way of building one.
target datalayout = "e-m:e-Fn32-i64:64-i128:128-n32:64-S128-v256:256:256-v512:512:512"
target triple = "powerpc64le-unknown-linux-gnu"

; Calls the function with callee-saved registers of each kind in use. Returns its result, or -1 if one changed.
declare i64 @call_checked(ptr, i64)
; Returns 1 if unwinding gets to call_checked with its registers, else 0.
declare i64 @unwinds(ptr)
declare i64 @total(i64, i64, i64, i64, double, <4 x i32>)

@kinds = constant [9 x ptr] [ptr @plain, ptr @large, ptr @realigned, ptr @dynamic, ptr @probed, ptr @bare,
                             ptr @bare_large, ptr @bare_dynamic, ptr @bare_realigned]
@integers = global [2 x i64] [i64 1, i64 2]
@real = global double 8.0
@lanes = global <4 x i32> <i32 16, i32 0, i32 0, i32 32>

define i64 @plain(i64 %n) uwtable {
  %memory = alloca i64
  %a = load volatile i64, ptr @integers
  %b = load volatile i64, ptr getelementptr (i64, ptr @integers, i64 1)
  %x = load volatile double, ptr @real
  %v = load volatile <4 x i32>, ptr @lanes
  %unwound = call i64 @unwinds(ptr %memory)
  %sum = call i64 @total(i64 %n, i64 %a, i64 %b, i64 %unwound, double %x, <4 x i32> %v)
  ret i64 %sum
}

define i64 @large(i64 %n) uwtable {
  %memory = alloca [70000 x i8]
  %a = load volatile i64, ptr @integers
  %b = load volatile i64, ptr getelementptr (i64, ptr @integers, i64 1)
  %x = load volatile double, ptr @real
  %v = load volatile <4 x i32>, ptr @lanes
  %unwound = call i64 @unwinds(ptr %memory)
  %sum = call i64 @total(i64 %n, i64 %a, i64 %b, i64 %unwound, double %x, <4 x i32> %v)
  ret i64 %sum
}

define i64 @realigned(i64 %n) uwtable {
  %memory = alloca i64, align 256
  %a = load volatile i64, ptr @integers
  %b = load volatile i64, ptr getelementptr (i64, ptr @integers, i64 1)
  %x = load volatile double, ptr @real
  %v = load volatile <4 x i32>, ptr @lanes
  %unwound = call i64 @unwinds(ptr %memory)
  %sum = call i64 @total(i64 %n, i64 %a, i64 %b, i64 %unwound, double %x, <4 x i32> %v)
  ret i64 %sum
}

define i64 @dynamic(i64 %n) uwtable {
  %memory = alloca i8, i64 %n, align 64
  %a = load volatile i64, ptr @integers
  %b = load volatile i64, ptr getelementptr (i64, ptr @integers, i64 1)
  %x = load volatile double, ptr @real
  %v = load volatile <4 x i32>, ptr @lanes
  %unwound = call i64 @unwinds(ptr %memory)
  %sum = call i64 @total(i64 %n, i64 %a, i64 %b, i64 %unwound, double %x, <4 x i32> %v)
  ret i64 %sum
}

define i64 @probed(i64 %n) uwtable "probe-stack"="inline-asm" "stack-probe-size"="1000" {
  %memory = alloca [9000 x i8]
  %a = load volatile i64, ptr @integers
  %b = load volatile i64, ptr getelementptr (i64, ptr @integers, i64 1)
  %x = load volatile double, ptr @real
  %v = load volatile <4 x i32>, ptr @lanes
  %unwound = call i64 @unwinds(ptr %memory)
  %sum = call i64 @total(i64 %n, i64 %a, i64 %b, i64 %unwound, double %x, <4 x i32> %v)
  ret i64 %sum
}

define i64 @bare(i64 %n) uwtable noredzone {
  %memory = alloca i64
  %a = load volatile i64, ptr @integers
  %b = load volatile i64, ptr getelementptr (i64, ptr @integers, i64 1)
  %x = load volatile double, ptr @real
  %v = load volatile <4 x i32>, ptr @lanes
  %unwound = call i64 @unwinds(ptr %memory)
  %sum = call i64 @total(i64 %n, i64 %a, i64 %b, i64 %unwound, double %x, <4 x i32> %v)
  ret i64 %sum
}

define i64 @bare_large(i64 %n) uwtable noredzone {
  %memory = alloca [70000 x i8]
  %a = load volatile i64, ptr @integers
  %b = load volatile i64, ptr getelementptr (i64, ptr @integers, i64 1)
  %x = load volatile double, ptr @real
  %v = load volatile <4 x i32>, ptr @lanes
  %unwound = call i64 @unwinds(ptr %memory)
  %sum = call i64 @total(i64 %n, i64 %a, i64 %b, i64 %unwound, double %x, <4 x i32> %v)
  ret i64 %sum
}

define i64 @bare_dynamic(i64 %n) uwtable noredzone "probe-stack"="inline-asm" {
  %memory = alloca i8, i64 %n
  %a = load volatile i64, ptr @integers
  %b = load volatile i64, ptr getelementptr (i64, ptr @integers, i64 1)
  %x = load volatile double, ptr @real
  %v = load volatile <4 x i32>, ptr @lanes
  %unwound = call i64 @unwinds(ptr %memory)
  %sum = call i64 @total(i64 %n, i64 %a, i64 %b, i64 %unwound, double %x, <4 x i32> %v)
  ret i64 %sum
}

define i64 @bare_realigned(i64 %n) uwtable noredzone {
  %memory = alloca i64, align 256
  %a = load volatile i64, ptr @integers
  %b = load volatile i64, ptr getelementptr (i64, ptr @integers, i64 1)
  %x = load volatile double, ptr @real
  %v = load volatile <4 x i32>, ptr @lanes
  %unwound = call i64 @unwinds(ptr %memory)
  %sum = call i64 @total(i64 %n, i64 %a, i64 %b, i64 %unwound, double %x, <4 x i32> %v)
  ret i64 %sum
}

define signext i32 @main() {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %more]
  %slot = getelementptr ptr, ptr @kinds, i32 %i
  %kind = load volatile ptr, ptr %slot
  %got = call i64 @call_checked(ptr %kind, i64 9000)
  %next = add i32 %i, 1
  %right = icmp eq i64 %got, 9060
  br i1 %right, label %more, label %done
more:
  %last = icmp eq i32 %next, 9
  br i1 %last, label %done, label %loop
done:
  %status = phi i32 [%next, %loop], [0, %more]
  ret i32 %status
}
