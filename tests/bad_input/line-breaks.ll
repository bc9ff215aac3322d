; A symbol of each kind, binding and visibility, and each way to refer to one.
$"odd\0Ainline" = comdat any

@"odd\0Aweak" = weak global i64 1
@"odd\0Ahidden" = hidden global i64 2
@"odd\0Acommon" = common global i64 0
@"odd\0Athread" = thread_local global i64 3
@"odd\0Afixed" = external thread_local(initialexec) global i64
@"odd\0Aoptional" = extern_weak global i64
@"odd\0Anear" = external hidden global i64
@"odd\0Alinked" = global i64 4, section "odd\0Asection", !associated !{ptr @"odd\0Aweak"}
@"odd\0Atable" = global [7 x ptr] [ptr @"odd\0Aweak", ptr @"odd\0Acommon", ptr @"odd\0Aoptional", ptr @"odd\0Anear",
  ptr getelementptr (i8, ptr @"odd\0Ahidden", i64 4), ptr @"odd\0Aalias", ptr @"odd\0Aifunc"]
@"odd\0Adistance" = constant i64 sub (i64 ptrtoint (ptr @"odd\0Aweak" to i64), i64 ptrtoint (ptr @"odd\0Adistance" to i64))
@"odd\0Aalias" = alias i64 (), ptr @"odd\0Aprotected"
@"odd\0Aifunc" = ifunc i64 (), ptr @"odd\0Ainline"

declare void @"odd\0Aexternal"(ptr)
declare i32 @"odd\0Apersonality"(...)

define linkonce_odr ptr @"odd\0Ainline"() comdat {
  ret ptr @"odd\0Aprotected"
}

define protected i64 @"odd\0Aprotected"() personality ptr @"odd\0Apersonality" {
  %thread = call ptr @llvm.threadlocal.address(ptr @"odd\0Athread")
  invoke void @"odd\0Aexternal"(ptr %thread) to label %done unwind label %pad
done:
  %fixed = call ptr @llvm.threadlocal.address(ptr @"odd\0Afixed")
  %a = load i64, ptr %fixed
  %b = load i64, ptr @"odd\0Ahidden"
  %sum = add i64 %a, %b
  ret i64 %sum
pad:
  %caught = landingpad { ptr, i32 } catch ptr null
  %inline = call ptr @"odd\0Ainline"()
  ret i64 0
}
