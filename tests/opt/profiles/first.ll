; ModuleID = 'scan.c'
source_filename = "scan.c"
target datalayout = "e-m:e-Fn32-i64:64-i128:128-n32:64-S128-v256:256:256-v512:512:512"
target triple = "powerpc64le-unknown-linux-gnu"

@keys = dso_local local_unnamed_addr global [100000 x i32] zeroinitializer, align 4
@kept = dso_local local_unnamed_addr global [100000 x i32] zeroinitializer, align 4
@left = dso_local local_unnamed_addr global [100001 x i32] zeroinitializer, align 4
@right = dso_local local_unnamed_addr global [100001 x i32] zeroinitializer, align 4
@merged = dso_local local_unnamed_addr global [100000 x i32] zeroinitializer, align 4
@.str = private unnamed_addr constant [9 x i8] c"%lu %lx\0A\00", align 1

; Function Attrs: nofree noinline norecurse nosync nounwind memory(readwrite, argmem: none, inaccessiblemem: none, target_mem0: none, target_mem1: none) uwtable
define dso_local i64 @filter(i32 noundef zeroext %0) local_unnamed_addr #0 !dbg !12 {
  br label %3, !dbg !15

2:                                                ; preds = %13
  ret i64 %14, !dbg !16

3:                                                ; preds = %1, %13
  %4 = phi i64 [ 0, %1 ], [ %15, %13 ]
  %5 = phi i64 [ 0, %1 ], [ %14, %13 ]
  %6 = getelementptr inbounds nuw i32, ptr @keys, i64 %4, !dbg !17
  %7 = load i32, ptr %6, align 4, !dbg !17, !tbaa !8
  %8 = icmp ult i32 %7, %0, !dbg !18
  br i1 %8, label %9, label %13, !dbg !19

9:                                                ; preds = %3
  %10 = trunc nuw nsw i64 %4 to i32, !dbg !20
  %11 = add i64 %5, 1, !dbg !21
  %12 = getelementptr inbounds nuw i32, ptr @kept, i64 %5, !dbg !22
  store i32 %10, ptr %12, align 4, !dbg !23, !tbaa !8
  br label %13, !dbg !22

13:                                               ; preds = %3, %9
  %14 = phi i64 [ %11, %9 ], [ %5, %3 ], !dbg !24
  %15 = add nuw nsw i64 %4, 1, !dbg !25
  %16 = icmp eq i64 %15, 100000, !dbg !26
  br i1 %16, label %2, label %3, !dbg !27, !llvm.loop !28
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: readwrite)
declare void @llvm.lifetime.start.p0(ptr captures(none)) #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: readwrite)
declare void @llvm.lifetime.end.p0(ptr captures(none)) #1

; Function Attrs: nofree noinline norecurse nosync nounwind memory(readwrite, argmem: none, inaccessiblemem: none, target_mem0: none, target_mem1: none) uwtable
define dso_local void @merge() local_unnamed_addr #0 !dbg !33 {
  br label %2, !dbg !34

1:                                                ; preds = %2
  ret void, !dbg !35

2:                                                ; preds = %0, %2
  %3 = phi i64 [ 0, %0 ], [ %18, %2 ]
  %4 = phi i64 [ 0, %0 ], [ %15, %2 ]
  %5 = phi i64 [ 0, %0 ], [ %12, %2 ]
  %6 = getelementptr inbounds nuw i32, ptr @left, i64 %5, !dbg !36
  %7 = load i32, ptr %6, align 4, !dbg !36, !tbaa !8
  %8 = getelementptr inbounds nuw i32, ptr @right, i64 %4, !dbg !37
  %9 = load i32, ptr %8, align 4, !dbg !37, !tbaa !8
  %10 = icmp ule i32 %7, %9, !dbg !38
  %11 = zext i1 %10 to i64, !dbg !39
  %12 = add i64 %5, %11, !dbg !39
  %13 = xor i1 %10, true, !dbg !39
  %14 = zext i1 %13 to i64, !dbg !39
  %15 = add i64 %4, %14, !dbg !39
  %16 = tail call i32 @llvm.umin.i32(i32 %7, i32 %9), !dbg !39
  %17 = getelementptr inbounds nuw i32, ptr @merged, i64 %3, !dbg !40
  store i32 %16, ptr %17, align 4, !dbg !41, !tbaa !8
  %18 = add nuw nsw i64 %3, 1, !dbg !42
  %19 = icmp eq i64 %18, 100000, !dbg !43
  br i1 %19, label %1, label %2, !dbg !44, !llvm.loop !45
}

; Function Attrs: nofree nounwind uwtable
define dso_local noundef signext i32 @main() local_unnamed_addr #2 !dbg !48 {
  %1 = alloca [2 x i64], align 8
  call void @llvm.lifetime.start.p0(ptr nonnull %1) #6, !dbg !49
  call void @llvm.memset.p0.i64(ptr noundef nonnull align 8 dereferenceable(16) %1, i8 0, i64 16, i1 false), !dbg !50
  br label %12, !dbg !51

2:                                                ; preds = %12
  %3 = getelementptr inbounds nuw i8, ptr %1, i64 8, !dbg !52
  %4 = load i64, ptr %3, align 8, !dbg !52, !tbaa !53
  %5 = getelementptr inbounds nuw i32, ptr @right, i64 %4, !dbg !55
  store i32 100000, ptr %5, align 4, !dbg !56, !tbaa !8
  %6 = load i64, ptr %1, align 8, !dbg !57, !tbaa !53
  %7 = getelementptr inbounds nuw i32, ptr @left, i64 %6, !dbg !58
  store i32 100000, ptr %7, align 4, !dbg !59, !tbaa !8
  tail call void @merge(), !dbg !60
  %8 = load i32, ptr getelementptr inbounds nuw (i8, ptr @keys, i64 28), align 4, !dbg !61, !tbaa !8
  %9 = and i32 %8, 15, !dbg !62
  %10 = or disjoint i32 %9, 32768, !dbg !63
  %11 = tail call i64 @filter(i32 noundef zeroext %10), !dbg !64
  br label %34, !dbg !65

12:                                               ; preds = %0, %12
  %13 = phi i64 [ 0, %0 ], [ %30, %12 ]
  %14 = phi i64 [ 1, %0 ], [ %16, %12 ]
  %15 = mul i64 %14, 6364136223846793005, !dbg !66
  %16 = add i64 %15, 1442695040888963407, !dbg !67
  %17 = lshr i64 %16, 48, !dbg !68
  %18 = trunc nuw nsw i64 %17 to i32, !dbg !69
  %19 = getelementptr inbounds nuw i32, ptr @keys, i64 %13, !dbg !70
  store i32 %18, ptr %19, align 4, !dbg !71, !tbaa !8
  %20 = trunc nuw nsw i64 %13 to i32, !dbg !72
  %21 = udiv i32 %20, 500, !dbg !72
  %22 = and i32 %21, 1, !dbg !73
  %23 = icmp eq i32 %22, 0, !dbg !74
  %24 = select i1 %23, ptr @left, ptr @right, !dbg !74
  %25 = zext nneg i32 %22 to i64, !dbg !75
  %26 = getelementptr inbounds nuw i64, ptr %1, i64 %25, !dbg !75
  %27 = load i64, ptr %26, align 8, !dbg !76, !tbaa !53
  %28 = add i64 %27, 1, !dbg !77
  store i64 %28, ptr %26, align 8, !dbg !78, !tbaa !53
  %29 = getelementptr inbounds nuw i32, ptr %24, i64 %27, !dbg !79
  store i32 %20, ptr %29, align 4, !dbg !80, !tbaa !8
  %30 = add nuw nsw i64 %13, 1, !dbg !81
  %31 = icmp eq i64 %30, 100000, !dbg !82
  br i1 %31, label %2, label %12, !dbg !83, !llvm.loop !84

32:                                               ; preds = %34
  %33 = tail call signext i32 (ptr, ...) @printf(ptr noundef nonnull dereferenceable(1) @.str, i64 noundef %11, i64 noundef %45), !dbg !87
  call void @llvm.lifetime.end.p0(ptr nonnull %1) #6, !dbg !88
  ret i32 0, !dbg !89

34:                                               ; preds = %2, %34
  %35 = phi i64 [ 0, %2 ], [ %46, %34 ]
  %36 = phi i64 [ 0, %2 ], [ %45, %34 ]
  %37 = mul i64 %36, 31, !dbg !90
  %38 = getelementptr inbounds nuw i32, ptr @merged, i64 %35, !dbg !91
  %39 = load i32, ptr %38, align 4, !dbg !91, !tbaa !8
  %40 = zext i32 %39 to i64, !dbg !91
  %41 = add i64 %37, %40, !dbg !92
  %42 = getelementptr inbounds nuw i32, ptr @kept, i64 %35, !dbg !93
  %43 = load i32, ptr %42, align 4, !dbg !93, !tbaa !8
  %44 = zext i32 %43 to i64, !dbg !93
  %45 = add i64 %41, %44, !dbg !94
  %46 = add nuw nsw i64 %35, 1, !dbg !95
  %47 = icmp eq i64 %46, 100000, !dbg !96
  br i1 %47, label %32, label %34, !dbg !97, !llvm.loop !98
}

; Function Attrs: mustprogress nocallback nofree nounwind willreturn memory(argmem: write)
declare void @llvm.memset.p0.i64(ptr writeonly captures(none), i8, i64, i1 immarg) #3

; Function Attrs: nofree nounwind
declare !dbg !101 noundef signext i32 @printf(ptr noundef readonly captures(none), ...) local_unnamed_addr #4

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare i32 @llvm.umin.i32(i32, i32) #5

attributes #0 = { nofree noinline norecurse nosync nounwind memory(readwrite, argmem: none, inaccessiblemem: none, target_mem0: none, target_mem1: none) uwtable "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="ppc64le" "target-features"="+64bit-support,+allow-unaligned-fp-access,+altivec,+bpermd,+cmpb,+crbits,+crypto,+direct-move,+extdiv,+fcpsgn,+fpcvt,+fprnd,+fpu,+fre,+fres,+frsqrte,+frsqrtes,+fsqrt,+fuse-addi-load,+fuse-addis-load,+fusion,+hard-float,+htm,+icbt,+isa-v206-instructions,+isa-v207-instructions,+isel,+ldbrx,+lfiwax,+mfocrf,+partword-atomics,+popcntd,+power8-altivec,+power8-vector,+predictable-select-expensive,+quadword-atomics,+recipprec,+stfiwx,+two-const-nr,+vsx" }
attributes #1 = { mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }
attributes #2 = { nofree nounwind uwtable "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="ppc64le" "target-features"="+64bit-support,+allow-unaligned-fp-access,+altivec,+bpermd,+cmpb,+crbits,+crypto,+direct-move,+extdiv,+fcpsgn,+fpcvt,+fprnd,+fpu,+fre,+fres,+frsqrte,+frsqrtes,+fsqrt,+fuse-addi-load,+fuse-addis-load,+fusion,+hard-float,+htm,+icbt,+isa-v206-instructions,+isa-v207-instructions,+isel,+ldbrx,+lfiwax,+mfocrf,+partword-atomics,+popcntd,+power8-altivec,+power8-vector,+predictable-select-expensive,+quadword-atomics,+recipprec,+stfiwx,+two-const-nr,+vsx" }
attributes #3 = { mustprogress nocallback nofree nounwind willreturn memory(argmem: write) }
attributes #4 = { nofree nounwind "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="ppc64le" "target-features"="+64bit-support,+allow-unaligned-fp-access,+altivec,+bpermd,+cmpb,+crbits,+crypto,+direct-move,+extdiv,+fcpsgn,+fpcvt,+fprnd,+fpu,+fre,+fres,+frsqrte,+frsqrtes,+fsqrt,+fuse-addi-load,+fuse-addis-load,+fusion,+hard-float,+htm,+icbt,+isa-v206-instructions,+isa-v207-instructions,+isel,+ldbrx,+lfiwax,+mfocrf,+partword-atomics,+popcntd,+power8-altivec,+power8-vector,+predictable-select-expensive,+quadword-atomics,+recipprec,+stfiwx,+two-const-nr,+vsx" }
attributes #5 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #6 = { nounwind }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7}
!llvm.errno.tbaa = !{!8}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, isOptimized: true, runtimeVersion: 0, emissionKind: LineTablesOnly, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "scan.c", directory: ".", checksumkind: CSK_MD5, checksum: "6248fc371b6c4e13fed8d3e883b17146")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 8, !"PIC Level", i32 2}
!6 = !{i32 7, !"PIE Level", i32 2}
!7 = !{i32 7, !"uwtable", i32 2}
!8 = !{!9, !9, i64 0}
!9 = !{!"int", !10, i64 0}
!10 = !{!"omnipotent char", !11, i64 0}
!11 = !{!"Simple C/C++ TBAA"}
!12 = distinct !DISubprogram(name: "filter", scope: !1, file: !1, line: 7, type: !13, scopeLine: 7, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, keyInstructions: true)
!13 = !DISubroutineType(types: !14)
!14 = !{}
!15 = !DILocation(line: 9, column: 3, scope: !12, atomGroup: 25, atomRank: 1)
!16 = !DILocation(line: 11, column: 3, scope: !12, atomGroup: 11, atomRank: 1)
!17 = !DILocation(line: 10, column: 9, scope: !12)
!18 = !DILocation(line: 10, column: 17, scope: !12, atomGroup: 5, atomRank: 2)
!19 = !DILocation(line: 10, column: 17, scope: !12, atomGroup: 5, atomRank: 1)
!20 = !DILocation(line: 10, column: 42, scope: !12, atomGroup: 6, atomRank: 2)
!21 = !DILocation(line: 10, column: 36, scope: !12, atomGroup: 7, atomRank: 2)
!22 = !DILocation(line: 10, column: 26, scope: !12)
!23 = !DILocation(line: 10, column: 40, scope: !12, atomGroup: 6, atomRank: 1)
!24 = !DILocation(line: 0, scope: !12)
!25 = !DILocation(line: 9, column: 37, scope: !12, atomGroup: 8, atomRank: 2)
!26 = !DILocation(line: 9, column: 31, scope: !12, atomGroup: 3, atomRank: 1)
!27 = !DILocation(line: 9, column: 3, scope: !12, atomGroup: 4, atomRank: 1)
!28 = distinct !{!28, !29, !30, !31, !32}
!29 = !DILocation(line: 9, column: 3, scope: !12)
!30 = !DILocation(line: 10, column: 42, scope: !12)
!31 = !{!"llvm.loop.mustprogress"}
!32 = !{!"llvm.loop.unroll.disable"}
!33 = distinct !DISubprogram(name: "merge", scope: !1, file: !1, line: 14, type: !13, scopeLine: 14, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, keyInstructions: true)
!34 = !DILocation(line: 15, column: 3, scope: !33, atomGroup: 27, atomRank: 1)
!35 = !DILocation(line: 17, column: 1, scope: !33, atomGroup: 12, atomRank: 1)
!36 = !DILocation(line: 16, column: 17, scope: !33)
!37 = !DILocation(line: 16, column: 28, scope: !33)
!38 = !DILocation(line: 16, column: 25, scope: !33, atomGroup: 7, atomRank: 2)
!39 = !DILocation(line: 16, column: 17, scope: !33, atomGroup: 7, atomRank: 1)
!40 = !DILocation(line: 16, column: 5, scope: !33)
!41 = !DILocation(line: 16, column: 15, scope: !33, atomGroup: 6, atomRank: 1)
!42 = !DILocation(line: 15, column: 51, scope: !33, atomGroup: 10, atomRank: 2)
!43 = !DILocation(line: 15, column: 45, scope: !33, atomGroup: 4, atomRank: 1)
!44 = !DILocation(line: 15, column: 3, scope: !33, atomGroup: 5, atomRank: 1)
!45 = distinct !{!45, !46, !47, !31, !32}
!46 = !DILocation(line: 15, column: 3, scope: !33)
!47 = !DILocation(line: 16, column: 60, scope: !33)
!48 = distinct !DISubprogram(name: "main", scope: !1, file: !1, line: 19, type: !13, scopeLine: 19, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, keyInstructions: true)
!49 = !DILocation(line: 20, column: 3, scope: !48)
!50 = !DILocation(line: 20, column: 28, scope: !48, atomGroup: 2, atomRank: 1)
!51 = !DILocation(line: 21, column: 3, scope: !48, atomGroup: 29, atomRank: 1)
!52 = !DILocation(line: 27, column: 28, scope: !48)
!53 = !{!54, !54, i64 0}
!54 = !{!"long", !10, i64 0}
!55 = !DILocation(line: 27, column: 22, scope: !48)
!56 = !DILocation(line: 27, column: 40, scope: !48, atomGroup: 14, atomRank: 1)
!57 = !DILocation(line: 27, column: 8, scope: !48)
!58 = !DILocation(line: 27, column: 3, scope: !48)
!59 = !DILocation(line: 27, column: 20, scope: !48, atomGroup: 13, atomRank: 1)
!60 = !DILocation(line: 28, column: 3, scope: !48)
!61 = !DILocation(line: 29, column: 32, scope: !48)
!62 = !DILocation(line: 29, column: 40, scope: !48)
!63 = !DILocation(line: 29, column: 45, scope: !48)
!64 = !DILocation(line: 29, column: 25, scope: !48, atomGroup: 15, atomRank: 2)
!65 = !DILocation(line: 30, column: 3, scope: !48, atomGroup: 31, atomRank: 1)
!66 = !DILocation(line: 22, column: 19, scope: !48)
!67 = !DILocation(line: 22, column: 41, scope: !48, atomGroup: 6, atomRank: 2)
!68 = !DILocation(line: 23, column: 21, scope: !48, atomGroup: 7, atomRank: 3)
!69 = !DILocation(line: 23, column: 15, scope: !48, atomGroup: 7, atomRank: 2)
!70 = !DILocation(line: 23, column: 5, scope: !48)
!71 = !DILocation(line: 23, column: 13, scope: !48, atomGroup: 7, atomRank: 1)
!72 = !DILocation(line: 24, column: 23, scope: !48)
!73 = !DILocation(line: 24, column: 29, scope: !48, atomGroup: 8, atomRank: 2)
!74 = !DILocation(line: 25, column: 6, scope: !48)
!75 = !DILocation(line: 25, column: 27, scope: !48)
!76 = !DILocation(line: 25, column: 40, scope: !48)
!77 = !DILocation(line: 25, column: 40, scope: !48, atomGroup: 10, atomRank: 2)
!78 = !DILocation(line: 25, column: 40, scope: !48, atomGroup: 10, atomRank: 1)
!79 = !DILocation(line: 25, column: 5, scope: !48)
!80 = !DILocation(line: 25, column: 44, scope: !48, atomGroup: 9, atomRank: 1)
!81 = !DILocation(line: 21, column: 32, scope: !48, atomGroup: 11, atomRank: 2)
!82 = !DILocation(line: 21, column: 26, scope: !48, atomGroup: 4, atomRank: 1)
!83 = !DILocation(line: 21, column: 3, scope: !48, atomGroup: 5, atomRank: 1)
!84 = distinct !{!84, !85, !86, !31, !32}
!85 = !DILocation(line: 21, column: 3, scope: !48)
!86 = !DILocation(line: 26, column: 3, scope: !48)
!87 = !DILocation(line: 31, column: 3, scope: !48)
!88 = !DILocation(line: 32, column: 1, scope: !48)
!89 = !DILocation(line: 32, column: 1, scope: !48, atomGroup: 23, atomRank: 1)
!90 = !DILocation(line: 30, column: 46, scope: !48)
!91 = !DILocation(line: 30, column: 53, scope: !48)
!92 = !DILocation(line: 30, column: 51, scope: !48)
!93 = !DILocation(line: 30, column: 65, scope: !48)
!94 = !DILocation(line: 30, column: 63, scope: !48, atomGroup: 20, atomRank: 2)
!95 = !DILocation(line: 30, column: 32, scope: !48, atomGroup: 21, atomRank: 2)
!96 = !DILocation(line: 30, column: 26, scope: !48, atomGroup: 18, atomRank: 1)
!97 = !DILocation(line: 30, column: 3, scope: !48, atomGroup: 19, atomRank: 1)
!98 = distinct !{!98, !99, !100, !31, !32}
!99 = !DILocation(line: 30, column: 3, scope: !48)
!100 = !DILocation(line: 30, column: 71, scope: !48)
!101 = !DISubprogram(name: "printf", scope: !102, file: !102, line: 356, type: !13, flags: DIFlagPrototyped, spFlags: DISPFlagOptimized)
!102 = !DIFile(filename: "stdio.h", directory: "", checksumkind: CSK_MD5, checksum: "b5a90985555f47bfb88eff5a8f0f5b72")
