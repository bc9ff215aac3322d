; `musttail` in every form, in chains of calls whose frames would overflow the stack.
target triple = "powerpc64le-unknown-linux-gnu"

%record = type { [12 x i64] }
%large = type { [100 x i64] }
%many = type { i64, i64, i64, i64, i64, i64 }

@mark = internal global i64 41
@next = global ptr @relay
@format = private constant [29 x i8] c"%d %g %d %d %d %d %d %d %g\0A\00\00"
@expected = private constant [23 x i8] c"1 2.5 3 4 5 6 7 8 9.5\0A\00"

declare i64 @labs(i64)
declare i32 @sprintf(ptr, ptr, ...)
declare i32 @strcmp(ptr, ptr)

; Through a pointer, by a direct jump to a function that does that, and at last into the C library.
define internal i64 @count(i64 %n) "disable-tail-calls"="true" {
  %less = sub i64 %n, 1
  %done = icmp eq i64 %less, 0
  br i1 %done, label %last, label %more
more:
  %next = load volatile ptr, ptr @next
  %deep = musttail call i64 %next(i64 %less)
  ret i64 %deep
last:
  %mark = load volatile i64, ptr @mark
  %negated = sub i64 0, %mark
  %result = musttail call i64 @labs(i64 %negated)
  ret i64 %result
}

define internal i64 @relay(i64 %n) {
  %result = musttail call i64 @count(i64 %n)
  ret i64 %result
}

; This one cannot be a jump: its caller counts on the TOC pointer.
define internal preserve_mostcc i64 @plain(i64 %n) {
  %result = tail call i64 @relay(i64 %n)
  ret i64 %result
}

; Arguments in memory change places, and the result is in memory too.
define internal %many @rotate(i64 %n, [7 x i64] %fill, i64 %a, i64 %b, <4 x i32> %v, i64 %c) {
  %less = sub i64 %n, 1
  %done = icmp eq i64 %n, 0
  br i1 %done, label %last, label %more
more:
  %deep = musttail call %many @rotate(i64 %less, [7 x i64] %fill, i64 %b, i64 %c, <4 x i32> %v, i64 %a)
  ret %many %deep
last:
  %first = insertvalue %many zeroinitializer, i64 %a, 0
  %second = insertvalue %many %first, i64 %c, 5
  ret %many %second
}

; A result in two registers, which has to be extended.
define internal signext i100 @swap(i64 %n, ptr byval(%record) %a, ptr byval(%record) %b) {
  %less = sub i64 %n, 1
  %done = icmp eq i64 %n, 0
  br i1 %done, label %last, label %more
more:
  %deep = musttail call signext i100 @swap(i64 %less, ptr byval(%record) %b, ptr byval(%record) %a)
  ret i100 %deep
last:
  %end = getelementptr i64, ptr %a, i64 11
  %low = load i64, ptr %a
  %high = load i64, ptr %end
  %sum = add i64 %low, %high
  %wide = sext i64 %sum to i100
  ret i100 %wide
}

define internal fastcc i64 @swap_large(i64 %n, ptr byval(%large) %a, ptr byval(%large) %b) {
  %less = sub i64 %n, 1
  %done = icmp eq i64 %n, 0
  br i1 %done, label %last, label %more
more:
  %deep = musttail call fastcc i64 @swap_large(i64 %less, ptr byval(%large) %b, ptr byval(%large) %a)
  ret i64 %deep
last:
  %end = getelementptr i64, ptr %a, i64 99
  %word = load i64, ptr %end
  ret i64 %word
}

; The unnamed arguments survive a call.
define internal i32 @thunk(ptr %buffer, ptr %format, ...) {
  %unused = call i64 @count(i64 1)
  %after = getelementptr i8, ptr %buffer, i64 1
  %length = musttail call i32 (ptr, ptr, ...) @sprintf(ptr %after, ptr %format, ...)
  ret i32 %length
}

define i32 @main() {
  %a = alloca %large
  %b = alloca %large
  %text = alloca [64 x i8]
  %counted = call preserve_mostcc i64 @plain(i64 1000000)
  %mark = load volatile i64, ptr @mark
  %ok1 = icmp eq i64 %counted, %mark

  %rotated = call %many @rotate(i64 1000000, [7 x i64] zeroinitializer, i64 1, i64 2, <4 x i32> zeroinitializer, i64 3)
  %front = extractvalue %many %rotated, 0
  %back = extractvalue %many %rotated, 5
  %ok2 = icmp eq i64 %front, 2
  %ok3 = icmp eq i64 %back, 1

  %a11 = getelementptr i64, ptr %a, i64 11
  %b11 = getelementptr i64, ptr %b, i64 11
  %a99 = getelementptr i64, ptr %a, i64 99
  %b99 = getelementptr i64, ptr %b, i64 99
  store i64 1, ptr %a
  store i64 2, ptr %a11
  store i64 3, ptr %a99
  store i64 -10, ptr %b
  store i64 -20, ptr %b11
  store i64 30, ptr %b99
  %swapped = call signext i100 @swap(i64 100001, ptr byval(%record) %a, ptr byval(%record) %b)
  %ok4 = icmp eq i100 %swapped, -30
  %word = call fastcc i64 @swap_large(i64 10001, ptr byval(%large) %a, ptr byval(%large) %b)
  %ok5 = icmp eq i64 %word, 30

  call i32 (ptr, ptr, ...) @thunk(ptr %text, ptr @format, i64 1, double 2.5, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, double 9.5)
  %printed = getelementptr i8, ptr %text, i64 1
  %order = call i32 @strcmp(ptr %printed, ptr @expected)
  %ok6 = icmp eq i32 %order, 0

  %all2 = and i1 %ok1, %ok2
  %all3 = and i1 %all2, %ok3
  %all4 = and i1 %all3, %ok4
  %all5 = and i1 %all4, %ok5
  %all6 = and i1 %all5, %ok6
  %status = select i1 %all6, i32 0, i32 1
  ret i32 %status
}
