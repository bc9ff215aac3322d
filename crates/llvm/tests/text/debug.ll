; Debug records, and the forms that the fields of debug metadata take.
target datalayout = "e-m:e-Fn32-i64:64-i128:128-n32:64-S128-v256:256:256-v512:512:512"

@g = global i32 0, !dbg !20

define i32 @f(i32 %a) !dbg !4 {
  %slot = alloca i32, align 4, !DIAssignID !11
    #dbg_assign(i1 poison, !8, !DIExpression(), !11, ptr %slot, !DIExpression(), !9)
    #dbg_value(i32 %b, !8, !DIExpression(DW_OP_plus_uconst, 3, DW_OP_stack_value, DW_OP_LLVM_fragment, 0, 16), !9)
    #dbg_value(!DIArgList(i32 %a, i32 7), !8, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !9)
    #dbg_declare(!{}, !8, !DIExpression(), !9)
    #dbg_label(!10, !9)
  %b = add i32 %a, 1, !dbg !DILocation(line: 3, scope: !4, isImplicitCode: true)
  ret i32 %b, !dbg !9
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!other = !{!23, !24, !25}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, producer: "p", isOptimized: true, flags: "-O2", runtimeVersion: 0, emissionKind: FullDebug, enums: !{!12}, globals: !{!20}, macros: !{!22}, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "a.c", directory: "", checksumkind: CSK_MD5, checksum: "000102030405060708090a0b0c0d0e0f")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!4 = distinct !DISubprogram(name: "f", scope: !1, file: !1, line: 1, type: !5, flags: DIFlagPrototyped | DIFlagPublic, spFlags: DISPFlagDefinition | DISPFlagOptimized, thisAdjustment: -8, unit: !0)
!5 = !DISubroutineType(cc: DW_CC_LLVM_PreserveMost, types: !{!7, null})
!7 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!8 = !DILocalVariable(name: "a", arg: 1, scope: !4, file: !1, line: 1, type: !7)
!9 = !DILocation(line: 2, column: 3, scope: !4)
!10 = !DILabel(scope: !4, name: "l", file: !1, line: 2)
!11 = distinct !DIAssignID()
!12 = !DICompositeType(tag: DW_TAG_enumeration_type, baseType: !7, size: 32, elements: !{!13, !14, !15, !16})
!13 = !DIEnumerator(name: "negative", value: -1)
!14 = !DIEnumerator(name: "large", value: 18446744073709551615, isUnsigned: true)
!15 = !DIEnumerator(name: "signed", value: 18446744073709551615)
!16 = !DIEnumerator(name: "huge", value: -170141183460469231731687303715884105728)
!17 = !DICompositeType(tag: DW_TAG_array_type, baseType: !18, elements: !{!DISubrange(count: -1, lowerBound: -2)})
!18 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: null, size: 64)
!20 = !DIGlobalVariableExpression(var: !21, expr: !DIExpression())
!21 = distinct !DIGlobalVariable(name: "g", scope: !0, type: !17, isLocal: false, isDefinition: true)
!22 = !DIMacro(type: DW_MACINFO_define, line: 1, name: "M", value: "1")
!23 = !DITemplateValueParameter(tag: DW_TAG_GNU_template_template_param, name: "T", value: !"vector")
!24 = !DIDerivedType(tag: DW_TAG_member, baseType: !7, size: 3, offset: 1, flags: DIFlagBitField, extraData: i64 0)
!25 = !GenericDINode(tag: DW_TAG_entry_point, header: "h", operands: {!7, null})
