; Debug records are the first to name the constants and the instructions that legalization expands.
target triple = "powerpc64le-unknown-linux-gnu"

@a = external global i8
@b = external global i8

declare void @use(i64, i64, <2 x ptr>, <2 x ptr>)

define void @f(i64 %x, i64 %y) !dbg !3 {
    #dbg_value(i128 18446744073709551616, !5, !DIExpression(), !6)
    #dbg_value(<2 x ptr> <ptr @b, ptr @a>, !5, !DIExpression(), !6)
    #dbg_value(i64 sub (i64 ptrtoint (ptr @b to i64), i64 ptrtoint (ptr @a to i64)), !5, !DIExpression(), !6)
    #dbg_value(!DIArgList(i64 %second), !5, !DIExpression(DW_OP_LLVM_arg, 0), !6)
  %first = udiv i64 %x, 7, !dbg !6
  %second = udiv i64 %y, 11, !dbg !6
  call void @use(i64 %first, i64 %second, <2 x ptr> <ptr @a, ptr @b>, <2 x ptr> <ptr @b, ptr @a>), !dbg !6
  ret void, !dbg !6
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{null})
!5 = !DILocalVariable(name: "v", scope: !3, file: !1, line: 1, type: !DIBasicType(size: 128, encoding: DW_ATE_signed))
!6 = !DILocation(line: 1, scope: !3)
