//===- PlanKernelOps.td - Loops, indices and memory --------*- tablegen -*-===//
//
// Beside these, a kernel holds only `arith` on integers, `scf.if` and
// `scf.for`. Included by PlanOps.td.
//
//===----------------------------------------------------------------------===//

defvar Plan_Indices = (ins AffineMapAttr:$map, Variadic<Index>:$mapOperands);

def Plan_IntegerRef : ConfinedType<Plan_RefType, [
    CPred<"::llvm::cast<RefType>($_self).getSize() == 1">,
    CPred<"::llvm::cast<RefType>($_self).getElementType().isInteger()">],
    "a reference to one integer", "::forsyde::plan::RefType">;

class Plan_IndexedOp<string mnemonic, list<Trait> traits = [Pure]>
    : Plan_Op<mnemonic, traits # [Plan_Indexed]> {
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

def Plan_ForallOp : Plan_IndexedOp<"forall", [
    NoTerminator, OpAsmOpInterface, RecursiveMemoryEffects, SingleBlock]> {
  let summary = "run a region for each item of an array";
  let description = [{
    The items form an array of `shape`, whose first axis is the ticks if it is
    `?`. The regions' arguments are an item's coordinates. The root of a kernel
    runs the items of a launch, in the order of the kernel's schedule. Any other
    runs its items in any order, and all of them before the next op begins.

    With a `box`, it runs only a tile of the array. `within` has the first
    coordinate on each axis, then the coordinate after the last, and `box`
    bounds their distances. What lies beyond the array is left out.

    The `general` region is right for any one item. The `main` region is a
    faster way to run a `group` of items, whose first it gets. A target takes it
    where it can, which is only if:

    - all of them lie at least `before` from the start and `after` from the end
      of each axis;
    - unless it is a group of one lane's ticks, it starts a multiple of its
      width from the start of the box or the block, in which `slack` more items
      follow;
    - its `wide` copies are aligned as they say;
    - each of the dynamic `pitches` is a multiple of a GPU's vector of bytes.

    `box` and `group` may be shorter than `shape`. Their last entry then counts
    through all the remaining axes, row-major. If `group` does not divide `box`,
    `main` itself leaves out the items beyond the box. `unroll` is a hint that
    the loop is worth unrolling, and `patch` is the group that it was laid out
    for.

    In a tile, `main` may hold further loops that fill the tile's memory. All
    its items must reach such a loop alike, and it runs once for them all.

    ```mlir
    plan.forall ?x100 attributes {before = array<i64: 0, 1>,
                                  after = array<i64: 0, 1>} {
    ^bb0(%tick: index, %i: index):
      // With a test for each edge.
    } main {
    ^bb0(%tick: index, %i: index):
      // Without.
    }
    ```
  }];
  let arguments = (ins ForSyDe_ExtentsAttr:$shape,
                       OptionalAttr<Plan_ExtentsAttr>:$box,
                       OptionalAttr<AffineMapAttr>:$map,
                       Variadic<Index>:$mapOperands,
                       OptionalAttr<DenseI64ArrayAttr>:$before,
                       OptionalAttr<DenseI64ArrayAttr>:$after,
                       OptionalAttr<Plan_ExtentsAttr>:$group,
                       OptionalAttr<Plan_ExtentsAttr>:$patch,
                       Plan_CountAttr<0>:$slack, UnitAttr:$unroll,
                       OptionalAttr<ForSyDe_ShapeAttr>:$pitches);
  let regions = (region SizedRegion<1>:$general, MaxSizedRegion<1>:$main);
  let assemblyFormat = [{
    custom<Axes>($shape)
    (`box` $box^ `within` custom<Indices>($map, $mapOperands))?
    (`group` $group^)? (`unroll` $unroll^)? attr-dict-with-keyword $general
    (`main` $main^)?
  }];
  let builders = [OpBuilder<(ins "::forsyde::ShapeRef":$shape)>];
  let hasVerifier = 0;
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    bool isRoot() { return ::llvm::isa<KernelOp>((*this)->getParentOp()); }
    bool hasTicks() { return getShape()[0] == kTicks; }
    bool hasMain() { return !getMain().empty(); }
    /// The block that runs most items: `main` if there is one.
    ::mlir::Block &getMainBlock() {
      return (hasMain() ? getMain() : getGeneral()).front();
    }
    /// The block of `main`, which starts as a copy of `general`.
    ::mlir::Block &getOrCreateMain();
    void dropMain();

    /// The items of a loop in a tile, whose number is never dynamic.
    ::llvm::SmallVector<int64_t> getBoxOrShape() {
      return getBox() ? ::llvm::to_vector(*getBox()) : toNumbers(getShape());
    }
    /// The items from one step of `axis` to the next.
    Extent getStride(size_t axis) {
      return ::llvm::product_of(getShape().drop_front(axis + 1));
    }
    /// The entries of `before`, `after` and `group`, present or not.
    int64_t getBefore(size_t axis) {
      return getBefore() ? (*getBefore())[axis] : 0;
    }
    int64_t getAfter(size_t axis) {
      return getAfter() ? (*getAfter())[axis] : 0;
    }
    int64_t getGroup(size_t axis) {
      return getGroup() && axis < getGroup()->size() ? (*getGroup())[axis] : 1;
    }
    int64_t getGroupSize() {
      return getGroup() ? ::llvm::product_of(*getGroup()) : 1;
    }
    /// The last axis on which `main` keeps away from an edge, or else 0.
    size_t getLastEdgeAxis();
    void getAsmBlockArgumentNames(::mlir::Region &region,
                                  ::mlir::OpAsmSetValueNameFn setName);
  }];
}

def Plan_ChunksOp : Plan_Op<"chunks", [
    HasParent<"KernelOp">, NoTerminator, RecursiveMemoryEffects, SingleBlock]> {
  let summary = "cut a launch into tiles that run through lanes and ticks";
  let description = [{
    The items of a block are ticks by lanes of `shape`, and are numbered
    row-major. The range of a launch is cut at the multiples of `size`. The
    region gets the first number of each part and the one after its last.

    On a GPU, `tiles` workgroups may share each part. The region then runs once
    for each of them, and gets its number as a third argument.
  }];
  let arguments = (ins ForSyDe_ExtentsAttr:$shape, Plan_CountAttr<1>:$size,
                       Plan_CountAttr<1>:$tiles);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    custom<Axes>($shape) attr-dict-with-keyword $region
  }];
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Loops within functions
//===----------------------------------------------------------------------===//

def Plan_NestOp : Plan_Op<"nest", [
    IsolatedFromAbove, NoTerminator, SingleBlock, Symbol]> {
  let summary = "a function whose counted loops are exposed";
  let description = [{
    The region takes the function's inputs and then its outputs. It holds the
    loops, a `plan.local` for each variable that outlives a stretch of code, and
    a call for each such stretch. A view of an input is all that a call needs of
    it, so the input's elements need not lie together anywhere.

    The indices of a view may also have a `plan.load` of an input that is one of
    the lane's own coordinates. A call may take a whole input whose number is in `lookups`. Its
    function then reaches each element by one `llvm.getelementptr` of its own,
    so a `plan.lazy` can stand in for that input.

    A `forsyde.call` names the nest that may stand in for it as `plan.nest`.

    ```mlir
    plan.nest @sum_nest {
    ^bb0(%x: !plan.ref<64xf32>, %y: !plan.ref<f32>):
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c64 = arith.constant 64 : index
      plan.call @clear() -> (%y) : () -> !plan.ref<f32>
      scf.for %k = %c0 to %c64 step %c1 {
        %one = plan.view %x[%k] : <64xf32> -> <f32>
        plan.call @accumulate(%one) -> (%y)
            : (!plan.ref<f32>) -> !plan.ref<f32>
      }
    }
    ```
  }];
  let arguments = (ins SymbolNameAttr:$sym_name,
                       DefaultValuedAttr<DenseI64ArrayAttr, "{}">:$lookups);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$sym_name attr-dict-with-keyword $region";
  let hasRegionVerifier = 1;
}

def Plan_OperandOp : Plan_IndexedOp<"operand", [
    NoTerminator, RecursiveMemoryEffects, SingleBlock]> {
  let summary = "read one element of an array that exists only as code";
  let description = [{
    The region gets coordinates in an array of `shape` and a reference, which it
    fills with that element. It may apply a border, look into a delay line or
    compute a producer. It depends on nothing else of the item, so a tile can
    run it once for each element that its items read. An axis `?` is the ticks,
    which may lie before the block. In a *stream*, an index before the start of
    the next axis counts back into earlier ticks.

    ```mlir
    plan.operand [%i + %j] of 114 to %element : <f32> {
    ^bb0(%u: index, %target: !plan.ref<f32>):
      %at = plan.border clamp [%u - 7, 100]
      %from = plan.view %x[0, %at] of [100] : <100xf32> -> <f32>
      plan.copy %from to %target : <f32>
    }
    ```
  }];
  let arguments = !con(Plan_Indices,
                       (ins ForSyDe_ExtentsAttr:$shape, Plan_RefType:$target));
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    custom<Indices>($map, $mapOperands) `of` custom<Axes>($shape)
    `to` $target `:` type($target) attr-dict-with-keyword $region
  }];
  let extraClassDeclaration = [{
    ::mlir::Block::BlockArgListType getCoordinates() {
      return getBody()->getArguments().drop_back();
    }
    bool isStream();
    /// How many ticks before the block it may read.
    int64_t getDepth();
  }];
}

def Plan_LazyOp : Plan_Op<"lazy", [
    NoTerminator, RecursiveMemoryEffects, SingleBlock]> {
  let summary = "an input whose elements are made only when they are read";
  let description = [{
    The region gets the number of an element and a reference, which it fills
    with that element. Only a part of a `plan.nest` may take the result, for an
    input that it looks up. The region then runs once for each lookup.

    ```mlir
    %window = plan.lazy : <15xf32> {
    ^bb0(%number: index, %target: !plan.ref<f32>):
      %at = plan.border clamp [%i + %number - 7, 100]
      %from = plan.view %x[0, %at] of [100] : <100xf32> -> <f32>
      plan.copy %from to %target : <f32>
    }
    ```
  }];
  let results = (outs Plan_RefType:$result);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "attr-dict `:` type($result) $region";
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Indices
//===----------------------------------------------------------------------===//

def Plan_IndexOp : Plan_IndexedOp<"index"> {
  let summary = "an index as a value; of several, the least";
  let arguments = Plan_Indices;
  let results = (outs Index:$result);
  let assemblyFormat = "custom<Indices>($map, $mapOperands) attr-dict";
  let hasVerifier = 0;
}

def Plan_DivideOp : Plan_IndexedOp<"divide"> {
  let summary = "divide an index that is not negative by an extent";
  let description = [{
    ```mlir
    %row, %column = plan.divide [%lane, 640]
    ```
  }];
  let arguments = Plan_Indices;
  let results = (outs Index:$quotient, Index:$remainder);
  let assemblyFormat = "custom<Indices>($map, $mapOperands) attr-dict";
}

def Plan_BorderOp : Plan_IndexedOp<"border"> {
  let summary = "the coordinate that stands in for one beyond an edge";
  let description = [{
    The indices are the coordinate and the extent of its axis. Within the axis,
    the result is the coordinate. Only `clamp` takes the ticks as an extent.

    ```mlir
    %left = plan.border mirror [%j - 1, 640]
    ```
  }];
  let arguments = !con((ins Plan_BorderAttr:$kind), Plan_Indices);
  let results = (outs Index:$result);
  let assemblyFormat = "`` $kind custom<Indices>($map, $mapOperands) attr-dict";
}

def Plan_InsideOp : Plan_IndexedOp<"inside"> {
  let summary = "whether a coordinate lies between the edges";
  let description = [{
    The indices are as in `plan.border`. Nearly all items are expected to pass.
  }];
  let arguments = Plan_Indices;
  let results = (outs I1:$result);
  let assemblyFormat = "custom<Indices>($map, $mapOperands) attr-dict";
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

def Plan_ViewOp : Plan_IndexedOp<"view", [
    Pure, Plan_SameElements<["source", "result"], "RefType">]> {
  let summary = "the elements that start at some coordinates";
  let description = [{
    The source is seen as any number of rows of `shape`, as a buffer is tokens.
    The first index chooses the row. The elements exist, unless an
    `arith.select` passes the view over. An item writes all of a `filled` view
    before it reads any. `prefetch` is a hint to fetch it some items ahead. In a
    `main` region, an `aligned` view starts at a multiple of a GPU's vectors.

    ```mlir
    %above = plan.view %x[%tick, %i - 1, %j, 0] of [480, 640, 3]
        : <921600xui8> -> <3xui8>
    ```
  }];
  let arguments = !con((ins Plan_RefType:$source), Plan_Indices,
      (ins DefaultValuedAttr<ForSyDe_ExtentsAttr, "{}">:$shape, UnitAttr:$filled,
           UnitAttr:$prefetch, UnitAttr:$aligned));
  let results = (outs Plan_RefType:$result);
  let assemblyFormat = [{
    $source `` custom<Indices>($map, $mapOperands) (`of` custom<Shape>($shape)^)?
    (`filled` $filled^)? (`prefetch` $prefetch^)? (`aligned` $aligned^)?
    attr-dict `:` type($source) `->` type($result)
  }];
}

def Plan_CastOp : Plan_Op<"cast", [
    Pure,
    Plan_AllMatch<["source", "result"], "RefType", "getBytes()", "bytes">]> {
  let summary = "the same bytes as other elements";
  let arguments = (ins Plan_RefType:$source);
  let results = (outs Plan_RefType:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `->` type($result)";
}

def Plan_LocalOp : Plan_Op<"local"> {
  let summary = "uninitialised memory, private to the item";
  let description = [{
    With a `width`, it lies in whole vectors of so many bytes, and starts
    `phase` bytes into the first.
  }];
  let arguments = (ins Plan_CountAttr<0>:$width, Plan_CountAttr<0>:$phase);
  let results = (outs Res<Plan_RefType, "", [MemAlloc]>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def Plan_SharedOp : Plan_Op<"shared", [HasParent<"KernelOp">]> {
  let summary = "uninitialised memory that all items of a tile can reach";
  let description = [{
    On a GPU it lies in the workgroup's shared memory.
  }];
  let results = (outs Res<Plan_RefType, "", [MemAlloc]>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def Plan_CarryOp : Plan_IndexedOp<"carry", [
    AllTypesMatch<["state", "next"]>, AttrSizedOperandSegments,
    Plan_SameElements<["state", "result"], "RefType">]> {
  let summary = "private memory that a lane keeps from tick to tick";
  let description = [{
    The index is the item's own lane. The memory starts the block as that lane's
    piece of `state`, and ends in its piece of `next`. Only in a kernel that
    takes its ticks in order.

    In a kernel with `segments`, `from` and `into` hold a token for each border,
    and segment `s` ends in token `s + 1` of `into`.

    | Kernel | A segment starts from | Besides |
    |---|---|---|
    | That `warms_up` | the one piece in `from`, if there is any, or else the state before the first segment | that state becomes token 0 of `into` |
    | Any other | token `s` of `from` | the last segment also ends in `next` |
  }];
  let arguments = !con((ins Plan_RefType:$state, Plan_RefType:$next,
                            Optional<Plan_RefType>:$into,
                            Optional<Plan_RefType>:$from), Plan_Indices);
  let results = (outs Plan_RefType:$result);
  let assemblyFormat = [{
    $state `to` $next `` custom<Indices>($map, $mapOperands)
    (`from` `(` $from^ `:` type($from) `)`)?
    (`into` `(` $into^ `:` type($into) `)`)? attr-dict
    `:` type($state) `->` type($result)
  }];
}

def Plan_CopyOp : Plan_Op<"copy", [AllTypesMatch<["source", "target"]>]> {
  let summary = "copy elements between references that do not overlap";
  let description = [{
    A `wide` copy is between a view and a `plan.local` with a `width`. The view
    has the local's phase, so that a GPU moves it in whole vectors.
  }];
  let arguments = (ins Arg<Plan_RefType, "", [MemRead]>:$source,
                       Arg<Plan_RefType, "", [MemWrite]>:$target,
                       UnitAttr:$wide);
  let assemblyFormat = [{
    (`wide` $wide^)? $source `to` $target attr-dict `:` type($source)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// The two sides of a wide copy.
    LocalOp getLocal();
    ViewOp getView();
  }];
}

def Plan_ZeroOp : Plan_Op<"zero"> {
  let summary = "fill a reference with zero bytes";
  let arguments = (ins Arg<Plan_RefType, "", [MemWrite]>:$target);
  let assemblyFormat = "$target attr-dict `:` type($target)";
}

def Plan_LoadOp : Plan_Op<"load"> {
  let summary = "read an integer element as an index";
  let description = [{
    With a `limit`, it is known to be less than that and not negative.
  }];
  let arguments = (ins Arg<Plan_IntegerRef, "", [MemRead]>:$source,
                       Plan_CountAttr<0>:$limit);
  let results = (outs Index:$result);
  let assemblyFormat = "$source attr-dict `:` type($source)";
}

def Plan_StoreOp : Plan_Op<"store"> {
  let summary = "write an index as an integer element";
  let arguments = (ins Index:$value,
                       Arg<Plan_IntegerRef, "", [MemWrite]>:$target);
  let assemblyFormat = "$value `to` $target attr-dict `:` type($target)";
}

def Plan_CallOp : Plan_UserOp<"call", [AttrSizedOperandSegments]> {
  let summary = "call an `llvm.func` with a pointer for each reference";
  let description = [{
    The function reads `inputs` and fills `outputs`, which overlap nothing. A
    call from a `plan.nest` may instead update its outputs.
  }];
  let arguments = (ins FlatSymbolRefAttr:$callee,
                       Variadic<Plan_RefType>:$inputs,
                       Variadic<Plan_RefType>:$outputs);
  let assemblyFormat = [{
    $callee `(` $inputs `)` `->` `(` $outputs `)` attr-dict
    `:` functional-type($inputs, $outputs)
  }];
}

//===----------------------------------------------------------------------===//
// Between tiles
//===----------------------------------------------------------------------===//

def Plan_PublishOp : Plan_Op<"publish"> {
  let summary = "hand a value to later tiles of a `look_back` kernel";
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
  let summary = "wait for what an earlier tile of the tick publishes";
  let arguments = (ins Plan_RefType:$slot, Plan_RefType:$value);
  let assemblyFormat = [{
    $slot `to` $value attr-dict `:` type($slot) `,` type($value)
  }];
  let hasVerifier = 1;
}

def Plan_UpdateOp : Plan_Op<"update", [AllTypesMatch<["value", "target"]>]> {
  let summary = "combine an integer with one that other items update too";
  let description = [{
    Unless it is `sparse`, which says that few values meet in each target, a
    minimum or maximum loads the target first and skips a value that loses.
  }];
  let arguments = (ins Plan_UpdateAttr:$kind, Plan_IntegerRef:$value,
                       Plan_RefType:$target, UnitAttr:$sparse);
  let assemblyFormat = [{
    `` $kind $value `into` $target (`sparse` $sparse^)? attr-dict
    `:` type($value)
  }];
}
