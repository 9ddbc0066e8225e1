//===- PlanTeamOps.td - Items that are whole tiles ---------*- tablegen -*-===//
//
// In a kernel with a `team`, an item is a tile of data. A GPU gives it a block
// of threads, and a CPU one thread with loops. Outside `plan.spread`, such an
// item writes nothing. Included by PlanOps.td.
//
//===----------------------------------------------------------------------===//

def Plan_SharedOp : Plan_Op<"shared"> {
  let summary = "uninitialised memory that all of an item's team can reach";
  let results = (outs Res<Plan_RefType, "", [MemAlloc]>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def Plan_SpreadOp : Plan_Op<"spread", [NoTerminator, RecursiveMemoryEffects,
                                       SingleBlock]> {
  let summary = "run a region at each point of a box, in any order";
  let description = [{
    The region's arguments are the point's row and column. All points are done
    before the next op begins, and none reads what another writes.

    The rest are hints. Points in one `patch` read much the same, so one thread
    had better take them all. `unroll` says that the region is short. `aligned`
    lists references that are likely to start at a multiple of 16 bytes.

    ```mlir
    plan.spread [1, 1024] patch [1, 1] {
    ^bb0(%row: index, %column: index):
      %element = plan.slice %tile[%column] : <1024xf32> -> <f32>
      plan.zero %element : <f32>
    }
    ```
  }];
  let arguments = (ins
      ConfinedAttr<DenseI64ArrayAttr,
                   [DenseArrayCount<2>,
                    DenseArrayStrictlyPositive<DenseI64ArrayAttr>]>:$box,
      ConfinedAttr<DenseI64ArrayAttr,
                   [DenseArrayCount<2>,
                    DenseArrayStrictlyPositive<DenseI64ArrayAttr>]>:$patch,
      UnitAttr:$unroll, Variadic<Plan_RefType>:$aligned);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $box `patch` $patch (`unroll` $unroll^)?
    (`aligned` `(` $aligned^ `:` type($aligned) `)`)? attr-dict-with-keyword
    $region
  }];
  let hasVerifier = 1;
}

def Plan_EitherOp : Plan_Op<"either", [NoRegionArguments, NoTerminator,
                                       RecursiveMemoryEffects, SingleBlock]> {
  let summary = "one job in two forms: for many threads, and for a single one";
  let description = [{
    A target takes the same region of every such op, so one may leave in shared
    memory what the same region of the next expects.

    ```mlir
    plan.either {
      // A tree, level by level.
    } alone {
      // One loop.
    }
    ```
  }];
  let regions = (region SizedRegion<1>:$together, SizedRegion<1>:$alone);
  let assemblyFormat = "attr-dict-with-keyword $together `alone` $alone";
}

def Plan_PublishOp : Plan_Op<"publish"> {
  let summary = "hand a value to later items of an `ordered` kernel";
  let description = [{
    `slot` has an `i64` for every four bytes of `value`, and was zero when the
    launch began. Each word carries its own mark, so no fence is needed.
  }];
  let arguments = (ins Plan_RefType:$value, Plan_RefType:$slot);
  let assemblyFormat = [{
    $value `to` $slot attr-dict `:` type($value) `,` type($slot)
  }];
  let hasVerifier = 1;
}

def Plan_AwaitOp : Plan_Op<"await"> {
  let summary = "wait for what an earlier item of the tick publishes";
  let arguments = (ins Plan_RefType:$slot, Plan_RefType:$value);
  let assemblyFormat = [{
    $slot `to` $value attr-dict `:` type($slot) `,` type($value)
  }];
  let hasVerifier = 1;
}

def Plan_UpdateOp : Plan_Op<"update", [AllTypesMatch<["value", "target"]>]> {
  let summary = "combine an integer with one that other items update too";
  let description = [{
    `sparse` is a hint that few values meet in each target.
  }];
  let arguments = (ins Plan_UpdateAttr:$kind, Plan_RefType:$value,
                       Plan_RefType:$target, UnitAttr:$sparse);
  let assemblyFormat = [{
    $kind $value `into` $target (`sparse` $sparse^)? attr-dict `:` type($value)
  }];
  let hasVerifier = 1;
}
