; One use of each kind of record that the bitcode reader knows.
source_filename = "features.c"
target datalayout = "e-m:e-Fn32-i64:64-i128:128-n32:64-S128-v256:256:256-v512:512:512"
target triple = "powerpc64le-unknown-linux-gnu"

module asm "nop"

%pair = type { i32, ptr }
%packed = type <{ i8, i64 }>

$group = comdat largest

@plain = global i32 -7, section "numbers", comdat($group), align 16, !dbg !10
@text = private unnamed_addr constant [3 x i8] c"hi\00"
@shorts = internal constant [2 x i16] [i16 1, i16 -1]
@wide = weak_odr hidden global i200 -2, code_model "large"
@floats = linkonce protected global { half, x86_fp80, fp128, ppc_fp128 } { half 0xH3C00, x86_fp80 0xK4000C000000000000001, fp128 0xL00000000000000013FFF000000000000, ppc_fp128 0xM3FF00000000000000000000000000001 }
@local = thread_local(initialexec) local_unnamed_addr externally_initialized global %pair { i32 1, ptr @local }, partition "part"
@missing = extern_weak addrspace(1) global %packed, no_sanitize_address
@ranged = global ptr getelementptr inbounds inrange(-8, 16) (i8, ptr @plain, i64 4)
@distance = global i32 trunc (i64 sub (i64 ptrtoint (ptr @plain to i64), i64 ptrtoaddr (ptr @text to i64)) to i32)
@targets = global [3 x ptr] [ptr blockaddress(@flow, %exit), ptr dso_local_equivalent @flow, ptr no_cfi @flow]

@other = weak alias i32, ptr @plain

@chosen = ifunc void (), ptr @resolver

declare i32 @personality(...)

declare signext range(i8 -1, 2) i8 @described(ptr byval(%pair) align 8, ptr initializes((0, 4), (8, 12)) captures(address, ret: provenance), float nofpclass(nan pinf), i128 range(i128 -1, 5), i64) #0

declare i32 @llvm.ctlz.i32(i32, i1 immarg)

define ptr @resolver() prefix i32 1 prologue i8 2 {
  ret ptr null
}

define internal fastcc float @arithmetic(i32 %x, float %y, <4 x i32> %v, %pair %s) gc "shadow-stack" {
  %a = add nuw nsw i32 %x, -1
  %b = lshr exact i32 %a, 1
  %c = or disjoint i32 %b, 64
  %d = trunc nuw i32 %c to i8
  %e = zext nneg i8 %d to i128
  %f = icmp samesign ult i128 %e, 18446744073709551616
  %g = fneg nnan float %y
  %h = frem reassoc nsz float %g, 1.5
  %i = fpext ninf float %h to double
  %j = fcmp fast une double %i, 0.0
  %k = select arcp i1 %j, float %h, float undef
  %l = freeze float %k
  %m = insertelement <4 x i32> %v, i32 %x, i64 1
  %n = shufflevector <4 x i32> %m, <4 x i32> <i32 1, i32 2, i32 3, i32 4>, <2 x i32> <i32 7, i32 poison>
  %o = extractelement <2 x i32> %n, i32 0
  %p = insertvalue %pair %s, i32 %o, 0
  %q = extractvalue %pair %p, 1
  %r = getelementptr nusw nuw %pair, ptr %q, <4 x i32> %v, i32 1
  %t = tail call i32 @llvm.ctlz.i32(i32 %x, i1 true), !range !20
  ret float %l
}

define void @memory(ptr %p, ...) {
  %slot = alloca %packed, i64 3, align 4294967296
  %a = load atomic volatile i32, ptr %p syncscope("singlethread") acquire, align 4
  store atomic i32 %a, ptr %slot syncscope("agent") release, align 4
  store volatile ptr getelementptr (i8, ptr @text, i64 1), ptr %p, align 2, !custom !20
  %b = atomicrmw volatile umin ptr %p, i32 %a acq_rel, align 8
  %c = cmpxchg weak ptr %p, i32 %a, i32 %b seq_cst monotonic, align 4
  fence seq_cst
  %d = va_arg ptr %p, double
  notail call coldcc void (i32, ...) %p(i32 zeroext 1, double %d) [ "deopt"(i32 %a), "other"() ]
  unreachable
}

define i32 @flow(i32 %x, ptr %p) personality ptr @personality {
entry:
  br label %definition

use:
  %early = add i32 %late, %late
  switch i32 %early, label %exit [
    i32 0, label %definition
    i32 -5, label %call
  ], !prof !21

definition:
  %count = phi i32 [ %x, %entry ], [ %early, %use ]
  %late = mul i32 %count, 3
  br i1 poison, label %use, label %jump

jump:
  indirectbr ptr %p, [label %exit]

call:
  invoke void %p() to label %assembly unwind label %pad

assembly:
  callbr void asm sideeffect "b $0", "!i"() to label %exit [label %jump]

pad:
  %caught = landingpad { ptr, i32 } cleanup catch ptr @plain filter [0 x ptr] zeroinitializer
  resume { ptr, i32 } %caught

exit:
  ret i32 0
}

define i32 @debugged(i32 %x) !dbg !5 {
  %slot = alloca i32, align 4, !DIAssignID !14
    #dbg_assign(i32 poison, !8, !DIExpression(), !14, ptr %slot, !DIExpression(), !9)
    #dbg_declare(ptr %slot, !8, !DIExpression(), !9)
    #dbg_value(i32 %x, !8, !DIExpression(), !9)
    #dbg_value(!DIArgList(i32 %sum, i32 1), !8, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_minus, DW_OP_stack_value), !9)
    #dbg_label(!13, !9)
  %sum = add i32 %x, 1, !dbg !9
  ret i32 %sum, !dbg !9
}

attributes #0 = { nounwind allockind("alloc,zeroed") allocsize(4) memory(read, argmem: readwrite) uwtable(sync) "key"="value" "flag" }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!rare = !{!30, !31, !32, !33, !34, !35, !36, !37, !38, !39, !40, !41, !42, !43, !44}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, producer: "hand", isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, enums: !{!15}, globals: !{!10}, splitDebugInlining: false)
!1 = !DIFile(filename: "features.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!4 = !DISubroutineType(types: !{null, !3})
!5 = distinct !DISubprogram(name: "debugged", scope: !1, file: !1, line: 3, type: !4, scopeLine: 4, spFlags: DISPFlagDefinition, unit: !0)
!6 = !DICompositeType(tag: DW_TAG_array_type, baseType: !3, size: 64, elements: !{!DISubrange(count: 2, lowerBound: -1)})
!7 = distinct !DILexicalBlock(scope: !5, file: !1, line: 5, column: 2)
!8 = !DILocalVariable(name: "x", scope: !7, file: !1, line: 3, type: !3)
!9 = !DILocation(line: 6, column: 7, scope: !7)
!10 = !DIGlobalVariableExpression(var: !11, expr: !DIExpression())
!11 = distinct !DIGlobalVariable(name: "plain", scope: !0, file: !1, line: 1, type: !12, isLocal: false, isDefinition: true)
!12 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !6, size: 64, dwarfAddressSpace: 0)
!13 = !DILabel(scope: !7, name: "here", file: !1, line: 6)
!14 = distinct !DIAssignID()
!15 = !DICompositeType(tag: DW_TAG_enumeration_type, baseType: !3, size: 32, elements: !{!DIEnumerator(name: "low", value: -1), !DIEnumerator(name: "huge", value: 36893488147419103232, isUnsigned: true)})
!20 = !{i32 0, i32 33}
!21 = !{!"branch_weights", i32 1, i32 2, i32 3}
!30 = !DINamespace(name: "space", scope: null, exportSymbols: true)
!31 = !DIModule(scope: null, name: "module", configMacros: "-DX", includePath: "/", apinotes: "notes", file: !1, line: 2, isDecl: true)
!32 = !DIMacroFile(line: 1, file: !1, nodes: !{!33})
!33 = !DIMacro(type: DW_MACINFO_define, line: 2, name: "X", value: "1")
!34 = !DIImportedEntity(tag: DW_TAG_imported_module, name: "alias", scope: !1, entity: !30, file: !1, line: 3)
!35 = !DITemplateValueParameter(name: "N", type: !3, defaulted: true, value: i32 4)
!36 = !DITemplateTypeParameter(name: "T", type: !3)
!37 = !DIStringType(name: "chars", stringLengthExpression: !DIExpression(DW_OP_deref), size: 8, align: 8)
!38 = !DICommonBlock(scope: !5, declaration: !11, name: "common", file: !1, line: 4)
!39 = !DIGenericSubrange(count: !DIExpression(DW_OP_deref), lowerBound: 1, stride: 2)
!40 = !DISubrangeType(name: "few", file: !1, line: 5, size: 32, baseType: !3, lowerBound: i64 -1, upperBound: i64 9)
!41 = !DIFixedPointType(name: "third", size: 32, encoding: DW_ATE_signed_fixed, kind: Rational, numerator: 1, denominator: 3)
!42 = !DIObjCProperty(name: "property", file: !1, line: 6, attributes: 7, type: !3)
!43 = !DILexicalBlockFile(scope: !7, file: !1, discriminator: 2)
!44 = !GenericDINode(tag: DW_TAG_entry_point, header: "header")
