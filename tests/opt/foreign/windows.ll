; Windows' exceptions, linkage and 32-bit calls.
target datalayout = "e-m:x-p:32:32-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32-a:0:32-S32"
target triple = "i686-pc-windows-msvc"

$"?shared@@YAXXZ" = comdat largest

@imported = external dllimport global i32

declare i32 @__CxxFrameHandler3(...)
declare x86_stdcallcc void @"\01_throws@0"()
declare x86_thiscallcc void @by_value(ptr, ptr inalloca(<{ i32, i8 }>))

define weak_odr dllexport i32 @"?shared@@YAXXZ"(i1 %c, i32 %x) comdat personality ptr @__CxxFrameHandler3 {
entry:
  %caught = alloca ptr
  %arguments = alloca inalloca <{ i32, i8 }>
  call x86_thiscallcc void @by_value(ptr null, ptr inalloca(<{ i32, i8 }>) %arguments)
  invoke x86_stdcallcc void @"\01_throws@0"() to label %done unwind label %clean
clean:
  %cleaning = cleanuppad within none [i32 1]
  call x86_stdcallcc void @"\01_throws@0"() [ "funclet"(token %cleaning) ]
  cleanupret from %cleaning unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %typed, label %any] unwind to caller
typed:
  %first = catchpad within %switch [ptr @imported, i32 8, ptr %caught]
  %y = select i1 %c, i32 %x, i32 3
  invoke x86_stdcallcc void @"\01_throws@0"() [ "funclet"(token %first) ] to label %handled unwind label %inner
handled:
  catchret from %first to label %done
inner:
  %nested = cleanuppad within %first []
  cleanupret from %nested unwind to caller
any:
  %second = catchpad within %switch [ptr null, i32 64, ptr null]
  catchret from %second to label %done
done:
  %r = phi i32 [ 0, %entry ], [ %y, %handled ], [ 2, %any ]
  ret i32 %r
}

!llvm.linker.options = !{!0}
!0 = !{!"/DEFAULTLIB:libcmt.lib"}
