//===- PlanKernelOps.td - What a kernel's item does --------*- tablegen -*-===//
//
// Beside these, a kernel holds only `arith` on integers, `scf.if` and
// `scf.for`. Included by PlanOps.td.
//
//===----------------------------------------------------------------------===//

def Plan_PieceOp : Plan_Op<"piece", [Pure]> {
  let summary = "the item's own piece of a buffer";
  let description = [{
    The buffer is an array of such pieces, one an item; this is the one `shift`
    items from the present one. These ops are a kernel's regular footprint,
    which a target may move in wide accesses or through shared memory. An item
    never reads its piece of a written buffer before it has filled it.
  }];
  let arguments = (ins Plan_RefType:$buffer,
                       DefaultValuedAttr<I64Attr, "0">:$shift);
  let results = (outs Plan_RefType:$result);
  let assemblyFormat = [{
    $buffer (`shift` $shift^)? attr-dict `:` type($buffer) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Plan_SliceOp : Plan_Op<"slice", [Pure]> {
  let summary = "the elements that start at an offset";
  let description = [{
    A buffer's tokens lie back to back, so an offset may lead past the first.
  }];
  let arguments = (ins Plan_RefType:$source, Index:$offset);
  let results = (outs Plan_RefType:$result);
  let assemblyFormat = [{
    $source `[` $offset `]` attr-dict `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Plan_LocalOp : Plan_Op<"local"> {
  let summary = "uninitialised memory, private to the item";
  let results = (outs Res<Plan_RefType, "", [MemAlloc]>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def Plan_CarryOp : Plan_Op<"carry", [HasParent<"KernelOp">,
                                     AllTypesMatch<["state", "next"]>]> {
  let summary = "private memory that a lane keeps from tick to tick";
  let description = [{
    Starts the block as the lane's piece of `state`, and ends in its piece of
    `next`. Only in a kernel that takes its ticks in order.
  }];
  let arguments = (ins Plan_RefType:$state, Plan_RefType:$next);
  let results = (outs Plan_RefType:$result);
  let assemblyFormat = [{
    $state `to` $next attr-dict `:` type($state) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Plan_CopyOp : Plan_Op<"copy", [AllTypesMatch<["source", "target"]>]> {
  let summary = "copy elements between references that do not overlap";
  let arguments = (ins Arg<Plan_RefType, "", [MemRead]>:$source,
                       Arg<Plan_RefType, "", [MemWrite]>:$target);
  let assemblyFormat = "$source `to` $target attr-dict `:` type($source)";
}

def Plan_ZeroOp : Plan_Op<"zero"> {
  let summary = "fill a reference with zero bytes";
  let arguments = (ins Arg<Plan_RefType, "", [MemWrite]>:$target);
  let assemblyFormat = "$target attr-dict `:` type($target)";
}

def Plan_LoadOp : Plan_Op<"load"> {
  let summary = "read an integer element as an index";
  let arguments = (ins Arg<Plan_RefType, "", [MemRead]>:$source);
  let results = (outs Index:$result);
  let assemblyFormat = "$source attr-dict `:` type($source)";
  let hasVerifier = 1;
}

def Plan_StoreOp : Plan_Op<"store"> {
  let summary = "write an index as an integer element";
  let arguments = (ins Index:$value, Arg<Plan_RefType, "", [MemWrite]>:$target);
  let assemblyFormat = "$value `to` $target attr-dict `:` type($target)";
  let hasVerifier = 1;
}

def Plan_CallOp : Plan_UserOp<"call", [AttrSizedOperandSegments]> {
  let summary = "call an `llvm.func` with a pointer for each reference";
  let description = [{
    The function reads `inputs` and fills `outputs`, which overlap nothing.
  }];
  let arguments = (ins FlatSymbolRefAttr:$callee,
                       Variadic<Plan_RefType>:$inputs,
                       Variadic<Plan_RefType>:$outputs);
  let assemblyFormat = [{
    $callee `(` $inputs `)` `->` `(` $outputs `)` attr-dict
    `:` functional-type($inputs, $outputs)
  }];
}
