// RUN: forsyde-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{a signal cannot carry 'bf16'}}
!t = !forsyde.signal<bf16>

// -----

// expected-error @below {{a signal cannot carry 'si32'}}
!t = !forsyde.signal<si32>

// -----

// expected-error @below {{tokens are flat: expected a single size}}
!t = !forsyde.signal<2x3xf32>

// -----

// expected-error @below {{a token of 4611686018427387904 elements is larger than the limit of 1 TiB}}
!t = !forsyde.signal<4611686018427387904xf32>

// -----

// expected-error @below {{record 'R' has field 'x' outside its 4 bytes}}
!t = !forsyde.record<"R", size 4, align 4, [<"x" : f32 at 1>]>

// -----

// expected-error @below {{record 'R' has field 'x' outside its 4 bytes}}
!t = !forsyde.record<"R", size 4, align 4, [<"x" : tensor<4294967296x4294967296xi8> at 0>]>

// -----

// expected-error @below {{record 'R' has two fields named 'x'}}
!t = !forsyde.record<"R", size 2, align 1, [<"x" : i8 at 0>, <"x" : i8 at 1>]>

// -----

// expected-error @below {{record 'R' cannot hold 'index' in field 'x'}}
!t = !forsyde.record<"R", size 8, align 8, [<"x" : index at 0>]>

// -----

// expected-error @below {{record 'R' must have an alignment that is a power of two and divides its size}}
!t = !forsyde.record<"R", size 6, align 4, []>

// -----

// expected-error @below {{record 'R' must have a size between 1 byte and 1 TiB}}
!t = !forsyde.record<"R", size 0, align 1, []>

// -----

// expected-error @below {{a port needs a name}}
#p = #forsyde.port<"">

// -----

// expected-error @below {{which does not name a C type}}
#p = #forsyde.port<"x" c_type "int; int">

// -----

// expected-error @below {{the model was saved in format version 2, but this compiler reads version 1}}
module attributes {forsyde.version = 2} {}

// -----

// expected-error @below {{forsyde.version must be an integer on a module}}
module attributes {forsyde.version = "1"} {}

// -----

// expected-error @below {{network 'plain' has 'f32' at port 'in0', but needs a signal}}
forsyde.network @plain(%x: f32) {
  forsyde.output
}

// -----

// expected-error @below {{network 'twins' has two ports named 'in0'}}
forsyde.network @twins(%x: !forsyde.signal<i8>,
    %y: !forsyde.signal<i8> {forsyde.port = #forsyde.port<"in0">}) {
  forsyde.output
}

// -----

// expected-error @below {{network 'shape' gives port 'x' the shape [2, 2], but its tokens have 6 elements}}
forsyde.network @shape(
    %x: !forsyde.signal<6xi8> {forsyde.port = #forsyde.port<"x" shape [2, 2]>}) {
  forsyde.output
}

// -----

// expected-error @below {{network 'silent' has 0 output signals, but needs 1}}
forsyde.network @silent() -> !forsyde.signal<i8> {
  forsyde.output
}

// -----

forsyde.network @foreign() {
  // expected-error @below {{'arith.constant' is not a process, so it cannot be part of a network}}
  %c = arith.constant 0 : i32
  forsyde.output
}

// -----

!s = !forsyde.signal<i32>

forsyde.network @cycle() {
  // expected-error @below {{zipSY 'a' is on a cycle without a delay: a -> b -> c -> a}}
  %a = forsyde.zipSY "a" (%c) : (!s) -> !s
  %c = forsyde.zipSY "c" (%b) : (!s) -> !s
  %b = forsyde.zipSY "b" (%a) : (!s) -> !s
  forsyde.output
}

// -----

!s = !forsyde.signal<i32>

forsyde.network @history_is_no_delay() {
  // expected-error @below {{parallelmapSY 'p' is on a cycle without a delay: p -> p}}
  %p = forsyde.parallelmapSY "p" [1] (%p) [#forsyde.history<1>] : (!s) -> !s {
  ^bb0(%t: i32):
    forsyde.yield %t : i32
  }
  forsyde.output
}

// -----

!s = !forsyde.signal<i32>

forsyde.network @parameters() {
  %a = forsyde.parameter <"p"> initial dense<0> : tensor<1xi32> : !s
  // expected-error @below {{parameter 'p' is defined twice}}
  %b = forsyde.parameter <"p"> initial dense<0> : tensor<1xi32> : !s
  forsyde.output
}

// -----

forsyde.network @missing() {
  // expected-error @below {{instance 'i' refers to 'nothing', which is not a network}}
  forsyde.instance "i" @nothing() : () -> ()
  forsyde.output
}

// -----

!s = !forsyde.signal<i32>
!f = !forsyde.signal<f32>

forsyde.network private @inner(%x: !f) {
  forsyde.output
}

forsyde.network @instance_type(%x: !s) {
  // expected-error @below {{instance 'i' has '!forsyde.signal<i32>' as input 0, but needs '!forsyde.signal<f32>'}}
  forsyde.instance "i" @inner(%x) : (!s) -> ()
  forsyde.output
}

// -----

!s = !forsyde.signal<i32>

forsyde.network @argument(%x: !s) {
  // expected-error @below {{mapSY 'm' has 'f32' as region argument 0, but needs 'i32'}}
  forsyde.mapSY "m" (%x) : (!s) -> () {
  ^bb0(%t: f32):
    forsyde.yield
  }
  forsyde.output
}

// -----

!s = !forsyde.signal<i32>

forsyde.network @yield() {
  // expected-error @below {{mapSY 'm' has 0 yielded tokens, but needs 1}}
  %y = forsyde.mapSY "m" () : () -> !s {
    forsyde.yield
  }
  forsyde.output
}

// -----

!s = !forsyde.signal<i32>

forsyde.network @inline(%x: !s) {
  forsyde.mapSY "m" (%x) : (!s) -> () {
  ^bb0(%t: i32):
  // expected-error @below {{'arith.addi' cannot be inside process 'm'; move it to a function and call that}}
    %r = arith.addi %t, %t : i32
    forsyde.yield
  }
  forsyde.output
}

// -----

!s = !forsyde.signal<i32>

forsyde.network @callee(%x: !s) {
  forsyde.mapSY "m" (%x) : (!s) -> () {
  ^bb0(%t: i32):
  // expected-error @below {{call of 'f' in 'm' finds no function of that name}}
    forsyde.call @f(%t) : (i32) -> ()
    forsyde.yield
  }
  forsyde.output
}

// -----

!s = !forsyde.signal<i32>

forsyde.network @purity(%x: !s) {
  forsyde.mapSY "m" (%x) : (!s) -> () {
  ^bb0(%t: i32):
  // expected-error @below {{expected 'portable', 'host' or 'effects'}}
    forsyde.call pure @f(%t) : (i32) -> ()
    forsyde.yield
  }
  forsyde.output
}

// -----

!s = !forsyde.signal<i32>

forsyde.network @token(%x: !s) {
  forsyde.mapSY "m" (%x) : (!s) -> () {
  ^bb0(%t: i32):
  // expected-error @below {{call of 'f' in 'm' uses 'tensor<1xi32>', but a token is one element}}
    %r = forsyde.call @f() : () -> tensor<1xi32>
    forsyde.yield
  }
  forsyde.output
}

// -----

!s = !forsyde.signal<i32>
llvm.func @f(i32)

forsyde.network @pointers(%x: !s) {
  forsyde.mapSY "m" (%x) : (!s) -> () {
  ^bb0(%t: i32):
  // expected-error @below {{call of 'f' in 'm' needs an llvm.func that takes 1 pointer}}
    forsyde.call @f(%t) : (i32) -> ()
    forsyde.yield
  }
  forsyde.output
}

// -----

!s = !forsyde.signal<i32>
func.func private @f(i32, memref<3xi32>)

forsyde.network @values(%x: !s) {
  forsyde.mapSY "m" (%x) : (!s) -> () {
  ^bb0(%t: i32):
  // expected-error @below {{call of 'f' in 'm' does not fit the function's type '(i32, memref<3xi32>) -> ()'}}
    %r = forsyde.call @f(%t) : (i32) -> tensor<2xi32>
    forsyde.yield
  }
  forsyde.output
}

// -----

!s6 = !forsyde.signal<6xi32>

forsyde.network @rank(%x: !s6) {
  // expected-error @below {{parallelmapSY 'p' needs one to eight axes of lanes}}
  forsyde.parallelmapSY "p" [1, 1, 1, 1, 1, 1, 1, 2, 3] (%x) [#forsyde.lane] : (!s6) -> () {
  ^bb0(%t: i32):
    forsyde.yield
  }
  forsyde.output
}

// -----

!s6 = !forsyde.signal<6xi32>

forsyde.network @negative(%x: !s6) {
  // expected-error @below {{parallelmapSY 'p' has a negative number of lanes}}
  forsyde.parallelmapSY "p" [-2, -3] (%x) [#forsyde.lane] : (!s6) -> () {
  ^bb0(%t: i32):
    forsyde.yield
  }
  forsyde.output
}

// -----

!s6 = !forsyde.signal<6xi32>

forsyde.network @overflow(%x: !s6) {
  // expected-error @below {{parallelmapSY 'p' has more lanes than 64 bits can count}}
  forsyde.parallelmapSY "p" [4294967296, 4294967296] (%x) [#forsyde.whole] : (!s6) -> () {
  ^bb0(%t: i32):
    forsyde.yield
  }
  forsyde.output
}

// -----

!s6 = !forsyde.signal<6xi32>

forsyde.network @accesses(%x: !s6) {
  // expected-error @below {{parallelmapSY 'p' needs one access for each of its 1 input}}
  forsyde.parallelmapSY "p" [6] (%x) [] : (!s6) -> () {
  ^bb0(%t: i32):
    forsyde.yield
  }
  forsyde.output
}

// -----

!s6 = !forsyde.signal<6xi32>

forsyde.network @uneven(%x: !s6) {
  // expected-error @below {{parallelmapSY 'p' reads input 0 in 4 lanes, which do not divide its 6 elements}}
  forsyde.parallelmapSY "p" [4] (%x) [#forsyde.lane] : (!s6) -> () {
  ^bb0(%t: i32):
    forsyde.yield
  }
  forsyde.output
}

// -----

!s6 = !forsyde.signal<6xi32>

forsyde.network @no_lanes(%x: !s6) {
  // expected-error @below {{parallelmapSY 'p' reads input 0 in 0 lanes, which do not divide its 6 elements}}
  forsyde.parallelmapSY "p" [0] (%x) [#forsyde.lane] : (!s6) -> () {
  ^bb0(%t: i32):
    forsyde.yield
  }
  forsyde.output
}

// -----

!s6 = !forsyde.signal<6xi32>

forsyde.network @piece(%x: !s6) {
  // expected-error @below {{parallelmapSY 'p' has 'i32' as region argument 0, but needs 'tensor<2xi32>'}}
  forsyde.parallelmapSY "p" [3] (%x) [#forsyde.lane] : (!s6) -> () {
  ^bb0(%t: i32):
    forsyde.yield
  }
  forsyde.output
}

// -----

!s6 = !forsyde.signal<6xi32>

forsyde.network @axes_shape(%x: !s6) {
  // expected-error @below {{parallelmapSY 'p' reads input 0 with axes [0] of [5], which do not describe its 6 elements}}
  forsyde.parallelmapSY "p" [5] (%x) [#forsyde.axes<[0] of [5]>] : (!s6) -> () {
  ^bb0(%t: i32):
    forsyde.yield
  }
  forsyde.output
}

// -----

!s6 = !forsyde.signal<6xi32>

forsyde.network @axes_axis(%x: !s6) {
  // expected-error @below {{parallelmapSY 'p' reads input 0 along lane axis 1, which does not exist}}
  forsyde.parallelmapSY "p" [6] (%x) [#forsyde.axes<[1] of [6]>] : (!s6) -> () {
  ^bb0(%t: i32):
    forsyde.yield
  }
  forsyde.output
}

// -----

!s6 = !forsyde.signal<6xi32>

forsyde.network @axes_extent(%x: !s6) {
  // expected-error @below {{parallelmapSY 'p' reads input 0 with 3 lanes along an axis of 2 elements}}
  forsyde.parallelmapSY "p" [3, 2] (%x) [#forsyde.axes<[0, 1] of [2, 3]>] : (!s6) -> () {
  ^bb0(%t: i32):
    forsyde.yield
  }
  forsyde.output
}

// -----

!s6 = !forsyde.signal<6xi32>

forsyde.network @window_rank(%x: !s6) {
  // expected-error @below {{parallelmapSY 'p' reads input 0 through a window that does not have 2 axes}}
  forsyde.parallelmapSY "p" [2, 3] (%x) [#forsyde.window<[-1] to [1] zero>] : (!s6) -> () {
  ^bb0(%t: i32):
    forsyde.yield
  }
  forsyde.output
}

// -----

!s6 = !forsyde.signal<6xi32>

forsyde.network @window_order(%x: !s6) {
  // expected-error @below {{parallelmapSY 'p' reads input 0 through a window from 1 to -1}}
  forsyde.parallelmapSY "p" [6] (%x) [#forsyde.window<[1] to [-1] zero>] : (!s6) -> () {
  ^bb0(%t: i32):
    forsyde.yield
  }
  forsyde.output
}

// -----

!s6 = !forsyde.signal<6xi32>

forsyde.network @no_history(%x: !s6) {
  // expected-error @below {{parallelmapSY 'p' reads input 0 with a history of less than one tick}}
  forsyde.parallelmapSY "p" [6] (%x) [#forsyde.history<0>] : (!s6) -> () {
  ^bb0(%t: i32):
    forsyde.yield
  }
  forsyde.output
}

// -----

!s6 = !forsyde.signal<6xi32>

forsyde.network @long_history(%x: !s6) {
  // expected-error @below {{parallelmapSY 'p' reads too much at once}}
  forsyde.parallelmapSY "p" [3] (%x) [#forsyde.history<9223372036854775807>] : (!s6) -> () {
  ^bb0(%t: i32):
    forsyde.yield
  }
  forsyde.output
}

// -----

!s6 = !forsyde.signal<6xi32>

forsyde.network @uneven_output() {
  // expected-error @below {{parallelmapSY 'p' writes output 0 in 4 lanes, which do not divide its 6 elements}}
  %y = forsyde.parallelmapSY "p" [4] () [] : () -> !s6 {
    forsyde.yield
  }
  forsyde.output
}

// -----

!s = !forsyde.signal<i32>
!s6 = !forsyde.signal<6xi32>

forsyde.network @zip_size(%x: !s) {
  // expected-error @below {{zipSY 'z' has 2 elements in its inputs, but needs 6}}
  %z = forsyde.zipSY "z" (%x, %x) : (!s, !s) -> !s6
  forsyde.output
}

// -----

forsyde.network @zip_nothing() {
  // expected-error @below {{zipSY 'z' needs at least one input}}
  %z = forsyde.zipSY "z" () : () -> !forsyde.signal<0xi32>
  forsyde.output
}

// -----

!s = !forsyde.signal<i32>
!f = !forsyde.signal<f32>

forsyde.network @unzip_element(%x: !s) {
  // expected-error @below {{unzipSY 'u' has elements of 'f32' at output 0, but needs 'i32'}}
  %u = forsyde.unzipSY "u" (%x) : (!s) -> !f
  forsyde.output
}

// -----

!s6 = !forsyde.signal<6xi32>

forsyde.network @initial() {
  // expected-error @below {{delaySY 'd' has a value of 'tensor<1xi32>', but needs 'tensor<6xi32>'}}
  %d = forsyde.delaySY "d" (%d) initial dense<0> : tensor<1xi32> : !s6
  forsyde.output
}

// -----

!f = !forsyde.signal<f32>

forsyde.network @constant() {
  // expected-error @below {{constantSY 'k' has a value of 'tensor<1xi32>', but needs 'tensor<1xf32>'}}
  %k = forsyde.constantSY "k" dense<0> : tensor<1xi32> : !f
  forsyde.output
}

// -----

!s6 = !forsyde.signal<6xi32>

forsyde.network @index_outputs() {
  // expected-error @below {{indexSY 'at' has 1 output, but needs 2}}
  %i = forsyde.indexSY "at" [2, 3] : !s6
  forsyde.output
}

// -----

forsyde.network @index_range() {
  // expected-error @below {{indexSY 'at' has coordinates that do not fit in i32}}
  %i = forsyde.indexSY "at" [2147483649] : !forsyde.signal<2147483649xi32>
  forsyde.output
}

// -----

!s6 = !forsyde.signal<6xi32>

forsyde.network @rows(%x: !s6) {
  // expected-error @below {{prefixSY 'p' cannot cut 6 elements into rows of 4}}
  %p = forsyde.prefixSY "p" rows_of 4 (%x) : (!s6) -> !s6 {
  ^bb0(%a: i32, %b: i32):
    forsyde.yield %a : i32
  }
  forsyde.output
}

// -----

!s = !forsyde.signal<i32>

forsyde.network @empty_rows(%x: !forsyde.signal<0xi32>) {
  // expected-error @below {{reduceSY 'r' has empty rows, which fold to no value}}
  %r = forsyde.reduceSY "r" rows_of 0 (%x) : (!forsyde.signal<0xi32>) -> !s {
  ^bb0(%a: i32, %b: i32):
    forsyde.yield %a : i32
  }
  forsyde.output
}

// -----

!s = !forsyde.signal<i32>
!s6 = !forsyde.signal<6xi32>

forsyde.network @reduce_output(%x: !s6) {
  // expected-error @below {{reduceSY 'r' has '!forsyde.signal<i32>' as output 0, but needs '!forsyde.signal<2xi32>'}}
  %r = forsyde.reduceSY "r" rows_of 3 (%x) : (!s6) -> !s {
  ^bb0(%a: i32, %b: i32):
    forsyde.yield %a : i32
  }
  forsyde.output
}

// -----

!s = !forsyde.signal<i32>
!f = !forsyde.signal<f32>

forsyde.network @indices(%x: !s, %i: !f) {
  // expected-error @below {{scatterSY 's' has indices of 'f32', but needs integers}}
  %s = forsyde.scatterSY "s" (%x, %i, %x) : (!s, !f, !s) -> !s {
  ^bb0(%a: i32, %b: i32):
    forsyde.yield %a : i32
  }
  forsyde.output
}

// -----

!s = !forsyde.signal<i32>
!s6 = !forsyde.signal<6xi32>

forsyde.network @scatter_values(%x: !s, %i: !s6) {
  // expected-error @below {{scatterSY 's' has the values '!forsyde.signal<i32>', but needs one 'i32' for each of its 6 indices}}
  %s = forsyde.scatterSY "s" (%x, %i, %x) : (!s, !s6, !s) -> !s {
  ^bb0(%a: i32, %b: i32):
    forsyde.yield %a : i32
  }
  forsyde.output
}

// -----

!s = !forsyde.signal<i32>
!f = !forsyde.signal<f32>

forsyde.network @count(%a: !f, %b: !s) {
  // expected-error @below {{iterateSY 'i' needs a count between 1 and 2147483647}}
  %y:2 = forsyde.iterateSY "i" count 0 (%a, %b) feeds [0, -1] : (!f, !s) -> (!f, !f) {
  ^bb0(%k: !s, %v: !f, %w: !s):
    forsyde.output %v, %v : !f, !f
  }
  forsyde.output
}

// -----

!s = !forsyde.signal<i32>
!f = !forsyde.signal<f32>

forsyde.network @feeds_size(%a: !f, %b: !s) {
  // expected-error @below {{iterateSY 'i' needs one entry in 'feeds' for each of its 2 outputs}}
  %y:2 = forsyde.iterateSY "i" count 1 (%a, %b) feeds [0] : (!f, !s) -> (!f, !f) {
  ^bb0(%k: !s, %v: !f, %w: !s):
    forsyde.output %v, %v : !f, !f
  }
  forsyde.output
}

// -----

!s = !forsyde.signal<i32>
!f = !forsyde.signal<f32>

forsyde.network @feeds_range(%a: !f, %b: !s) {
  // expected-error @below {{iterateSY 'i' feeds input 2, which it does not have}}
  %y:2 = forsyde.iterateSY "i" count 1 (%a, %b) feeds [2, -1] : (!f, !s) -> (!f, !f) {
  ^bb0(%k: !s, %v: !f, %w: !s):
    forsyde.output %v, %v : !f, !f
  }
  forsyde.output
}

// -----

!s = !forsyde.signal<i32>
!f = !forsyde.signal<f32>

forsyde.network @feeds_twice(%a: !f, %b: !s) {
  // expected-error @below {{iterateSY 'i' feeds input 0 twice}}
  %y:2 = forsyde.iterateSY "i" count 1 (%a, %b) feeds [0, 0] : (!f, !s) -> (!f, !f) {
  ^bb0(%k: !s, %v: !f, %w: !s):
    forsyde.output %v, %v : !f, !f
  }
  forsyde.output
}

// -----

!s = !forsyde.signal<i32>
!f = !forsyde.signal<f32>

forsyde.network @feeds_type(%a: !f, %b: !s) {
  // expected-error @below {{iterateSY 'i' feeds '!forsyde.signal<f32>' to input 1, which is '!forsyde.signal<i32>'}}
  %y:2 = forsyde.iterateSY "i" count 1 (%a, %b) feeds [0, 1] : (!f, !s) -> (!f, !f) {
  ^bb0(%k: !s, %v: !f, %w: !s):
    forsyde.output %v, %v : !f, !f
  }
  forsyde.output
}

// -----

!s = !forsyde.signal<i32>
!f = !forsyde.signal<f32>

forsyde.network @stop(%a: !f, %b: !s) {
  // expected-error @below {{iterateSY 'i' needs an output of one integer for 'stop'}}
  %y:2 = forsyde.iterateSY "i" count 1 (%a, %b) feeds [0, -1] stop 1 : (!f, !s) -> (!f, !f) {
  ^bb0(%k: !s, %v: !f, %w: !s):
    forsyde.output %v, %v : !f, !f
  }
  forsyde.output
}

// -----

forsyde.network @no_iteration() {
  // expected-error @below {{iterateSY 'i' has 0 region arguments, but needs 1}}
  forsyde.iterateSY "i" count 1 () feeds [] : () -> () {
    forsyde.output
  }
  forsyde.output
}

// -----

!s = !forsyde.signal<i32>

forsyde.network @cycle_in_loop() {
  forsyde.iterateSY "i" count 1 () feeds [] : () -> () {
  ^bb0(%k: !s):
  // expected-error @below {{zipSY 'z' is on a cycle without a delay: z -> z}}
    %z = forsyde.zipSY "z" (%z) : (!s) -> !s
    forsyde.output
  }
  forsyde.output
}

// -----

forsyde.network @tick() {
  // expected-error @below {{tickSY 'now' has '!forsyde.signal<i32>' as output 0, but needs '!forsyde.signal<i64>'}}
  %now = forsyde.tickSY "now" : !forsyde.signal<i32>
  forsyde.output
}

// -----

!s6 = !forsyde.signal<6xi32>

forsyde.network @total(%x: !s6) {
  // expected-error @below {{accumulateSY 'p' has 1 region argument, but needs 2}}
  %p = forsyde.accumulateSY "p" (%x) : (!s6) -> !s6 {
  ^bb0(%a: i32):
    forsyde.yield %a : i32
  }
  forsyde.output
}

// -----

!s = !forsyde.signal<i32>

forsyde.network @no_rate(%x: !s) {
  // expected-error @below {{actorSDF 'a' has 0 in 'consumes', but needs 1 to 2^31 - 1 tokens}}
  forsyde.actorSDF "a" (%x) consumes [0] produces [] : (!s) -> () {
  ^bb0(%a: i32):
    forsyde.yield
  }
  forsyde.output
}

// -----

!s6 = !forsyde.signal<6xi32>

forsyde.network @long_stride(%x: !s6) {
  // expected-error @below {{reads input 0 with 3 lanes that lie 3 apart, along an axis of 6}}
  forsyde.parallelmapSY "p" [3] (%x) [#forsyde.window<[0] to [0] clamp stride [3] of [6]>] : (!s6) -> () {
  ^bb0(%a: i32):
    forsyde.yield
  }
  forsyde.output
}

// -----

!s6 = !forsyde.signal<6xi32>

forsyde.network @future(%x: !s6) {
  // expected-error @below {{reads input 0 through a window that reaches into later ticks}}
  forsyde.parallelmapSY "p" [6] (%x) [#forsyde.window<[0] to [1] past>] : (!s6) -> () {
  ^bb0(%a: tensor<2xi32>):
    forsyde.yield
  }
  forsyde.output
}

// -----

!s6 = !forsyde.signal<6xi32>

forsyde.network @fill(%x: !s6) {
  // expected-error @below {{reads input 0 with a fill, which must be one element}}
  forsyde.parallelmapSY "p" [6] (%x) [#forsyde.window<[0] to [1] wrap fill dense<7> : tensor<1xi32>>] : (!s6) -> () {
  ^bb0(%a: tensor<2xi32>):
    forsyde.yield
  }
  forsyde.output
}

// -----

!f = !forsyde.signal<f32>

forsyde.network @float_limit(%x: !f) {
  // expected-error @below {{iterateSY 'i' needs an input of one integer for 'limit'}}
  forsyde.iterateSY "i" count 9 limit 0 (%x) feeds [] : (!f) -> () {
  ^bb0(%k: !forsyde.signal<i32>, %n: !f):
    forsyde.output
  }
  forsyde.output
}
